"""The fetal build: fetch > draft > match > publish."""

from functools import partial

from prefect import flow

from sonoforge.flows.ending import end_build
from sonoforge.flows.runtime import current_progress, run
from sonoforge.schemas.fetal_vocabulary import FetalVocabulary
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.fingerprint import named_inputs
from sonoforge.tasks.fetal import stages
from sonoforge.tasks.fetal.drafting import label_notes
from sonoforge.tasks.fetal.survey import survey
from sonoforge.tasks.images.candidates import image_ledger
from sonoforge.tasks.images.splitting import given_splits, settle_splits
from sonoforge.tasks.models.toolkit import open_toolkit
from sonoforge.tasks.release.publishing.publisher import BUILD, latest_of
from sonoforge.warehouse.project import Project


@flow(name="sonoforge-fetal-build", persist_result=False)
def build_fetal(
    folder: str, until: Stage = Stage.PUBLISH, retry_failed: bool = False, allow_loss: bool = False
) -> BuildResult:
    """The caller holds the project's lock."""
    project = Project.open(folder, retry_failed)
    with open_toolkit(project, current_progress()) as kit:
        inputs = named_inputs(project, kit.prompts)
        vocabulary = project.read("vocabulary.yaml", FetalVocabulary)
        earlier = release.sets() if (release := latest_of(project, BUILD)) else []

        scans = run(Stage.FETCH, partial(survey, project, kit.progress))
        images = [scan.image for scan in scans]
        run("split", partial(settle_splits, project, images))
        candidates = []
        if until.reaches(Stage.DRAFT):
            candidates = run(
                Stage.DRAFT, partial(stages.draft_questions, project, scans, vocabulary, earlier)
            )
        if until.reaches(Stage.MATCH):
            run(
                Stage.MATCH,
                partial(stages.form_sets, project, scans, candidates, vocabulary, earlier, kit.progress),
            )

        ledger = image_ledger(images, candidates, label_notes(scans, vocabulary))
        return end_build(
            kit,
            ledger,
            partial(stages.conclude, project, candidates),
            inputs,
            until,
            allow_loss,
            given_splits=given_splits(images),
        )
