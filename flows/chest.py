"""The chest build: fetch > measure > match > publish."""

from functools import partial

from prefect import flow

from sonoforge.flows.ending import end_build
from sonoforge.flows.runtime import current_progress, run
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.chest_wording import ChestWording
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.work import Stage
from sonoforge.tasks.chest.conclusion import conclude
from sonoforge.tasks.chest.drafting import draft_cases, skipped_tasks
from sonoforge.tasks.chest.staging import stage_cases
from sonoforge.tasks.chest.survey import measure_all, survey
from sonoforge.tasks.core.fingerprint import named_inputs
from sonoforge.tasks.images.candidates import image_ledger
from sonoforge.tasks.images.splitting import given_splits, settle_splits
from sonoforge.tasks.models.toolkit import open_toolkit
from sonoforge.tasks.release.publishing.publisher import BUILD, latest_of
from sonoforge.warehouse.project import Project


@flow(name="sonoforge-chest-build", persist_result=False)
def build_chest(
    folder: str, until: Stage = Stage.PUBLISH, retry_failed: bool = False, allow_loss: bool = False
) -> BuildResult:
    """The caller holds the project's lock."""
    project = Project.open(folder, retry_failed)
    with open_toolkit(project, current_progress()) as kit:
        inputs = named_inputs(project, kit.prompts)
        thresholds = project.read("thresholds.yaml", Thresholds)
        wording = project.read("questions.yaml", ChestWording)
        earlier = release.questions() if (release := latest_of(project, BUILD)) else []

        images, films = run(Stage.FETCH, partial(survey, project, kit.progress))
        if until.reaches(Stage.MEASURE):
            run(Stage.MEASURE, partial(measure_all, project, films, thresholds, kit.progress))
        run("split", partial(settle_splits, project, images))
        drafts = draft_cases(project, films, wording, {each.question_id for each in earlier})
        staged = []
        if until.reaches(Stage.MATCH):
            match = partial(stage_cases, project, drafts, wording, thresholds, earlier, kit.progress)
            staged = run(Stage.MATCH, match)

        candidates = [*(each.opening for each in drafts), *(turn for each in staged for turn in each.later)]
        ledger = image_ledger(images, candidates, skipped_tasks(drafts), [each.row for each in drafts])
        return end_build(
            kit,
            ledger,
            partial(conclude, project, staged),
            inputs,
            until,
            allow_loss,
            given_splits=given_splits(images),
        )
