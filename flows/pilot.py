"""A trial of one category on its first few videos. It stores what it makes, and publishes nothing."""

from functools import partial

from prefect import flow

from sonoforge.flows.build import screen_questions, source_steps
from sonoforge.flows.ending import run_gate, with_batch_files
from sonoforge.flows.per_source import work_on_sources
from sonoforge.flows.runtime import current_progress
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.work import Stage
from sonoforge.tasks.models.toolkit import open_toolkit
from sonoforge.tasks.operations.planning.trial import pilot_report, pilot_rows, trial_ledger
from sonoforge.tasks.release.publishing.call_rates import learn_rates
from sonoforge.tasks.release.publishing.publisher import summary
from sonoforge.tasks.screening.conclusion import conclude
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.secret import load_secret


@flow(name="sonoforge-pilot", persist_result=False)
def pilot(folder: str, category: str, retry_failed: bool = False) -> BuildResult:
    """The caller holds the project's lock."""
    project = Project.open(folder, retry_failed)
    with open_toolkit(project, current_progress()) as kit:
        works = work_on_sources(kit, source_steps(kit), pilot_rows(project, category))
        # The ids that it shows are keyed, and must be those of the build that follows.
        load_secret(project.root)
        ledger = trial_ledger(project, works)
        screen_questions(kit, ledger)
        screening = run_gate(kit, partial(conclude, kit, ledger.candidates))
        learn_rates(kit, ledger, is_sample=True)
        result = with_batch_files(kit, summary(kit, ledger, screening, None, Stage.PUBLISH))
        return result.model_copy(update={"pilot": pilot_report(project, category, ledger)})
