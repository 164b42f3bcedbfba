"""The repair of a release: (draft >) match > screen <> refine > publish."""

from functools import partial

from prefect import flow

from sonoforge.flows.build import source_steps
from sonoforge.flows.ending import run_gate, with_batch_files
from sonoforge.flows.per_source import work_on_sources
from sonoforge.flows.runtime import current_progress, run
from sonoforge.flows.screening import blind_loop, form_sets
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.decisions.applying import refuse_overtaken
from sonoforge.tasks.core.decisions.loading import load_decisions
from sonoforge.tasks.models.toolkit import open_toolkit
from sonoforge.tasks.release.existing.redrafting import has_clips, redraft
from sonoforge.tasks.release.existing.reopening import reject_unmatched, reopen
from sonoforge.tasks.release.publishing.publisher import latest_of, publish, summary
from sonoforge.tasks.screening.conclusion import conclude
from sonoforge.warehouse import database
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import find_release


@flow(name="sonoforge-repair", persist_result=False)
def repair(folder: str, release: str, sets_only: bool = False, redrafts: bool = False) -> BuildResult:
    """The caller holds the project's lock."""
    project = Project.open(folder)
    original = find_release(project.root, release)
    origin = f"repair {original.name}{' --redraft' if redrafts else ''}"
    with open_toolkit(project, current_progress()) as kit:
        if redrafts:
            rows = [row for row in project.sources if has_clips(original) and not row.is_transcript]
            fetched = work_on_sources(kit, source_steps(kit, Stage.SCENES), rows) if rows else []
            ledger = run(Stage.DRAFT, partial(redraft, kit, original, fetched))
        else:
            ledger = reopen(kit, original, carry_free_response=sets_only)
        pairs = form_sets(kit, ledger, latest_of(project, origin) or (None if redrafts else original))
        if sets_only:
            reject_unmatched(ledger.candidates)
        else:
            blind_loop(kit, ledger.candidates)
        repaired = None
        if screening := run_gate(kit, partial(conclude, kit, ledger.candidates)):
            if refusal := refuse_overtaken(ledger.candidates, load_decisions(project)):
                raise refusal
            repaired = run(Stage.PUBLISH, partial(publish, kit, ledger, pairs, screening, origin))
        database.rebuild(project)
        return with_batch_files(kit, summary(kit, ledger, screening, repaired, Stage.PUBLISH), "repair")
