"""The video build.

per source:      fetch > scenes > transcribe > events > draft > clips
across sources:  match > screen <> refine > publish
"""

from functools import partial

from prefect import flow

from sonoforge.flows.cluster import Step
from sonoforge.flows.ending import end_build
from sonoforge.flows.per_source import work_on_sources
from sonoforge.flows.runtime import current_progress, short_pauses
from sonoforge.flows.screening import blind_loop, form_sets
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.tables import PairEntry
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.fingerprint import named_inputs
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.models.toolkit import Toolkit, open_toolkit
from sonoforge.tasks.release.publishing.publisher import BUILD, latest_of
from sonoforge.tasks.screening.conclusion import conclude
from sonoforge.tasks.video.candidates import open_ledger
from sonoforge.tasks.video.decided_copies import trace_clips
from sonoforge.tasks.video.drafting.writer import write_drafts
from sonoforge.tasks.video.narration.events import log_events
from sonoforge.tasks.video.sources.stage import fetch
from sonoforge.tasks.video.speech.stage import transcribe_narration
from sonoforge.tasks.video.stages import cut_clips, detect_scenes
from sonoforge.warehouse.project import Project


@flow(name="sonoforge-build", persist_result=False)
def build(
    folder: str, until: Stage = Stage.PUBLISH, retry_failed: bool = False, allow_loss: bool = False
) -> BuildResult:
    """The caller holds the project's lock."""
    project = Project.open(folder, retry_failed)
    with open_toolkit(project, current_progress()) as kit:
        inputs = named_inputs(project, kit.prompts)
        works = work_on_sources(kit, source_steps(kit, until), project.sources)
        trace_clips(project, works)
        ledger = open_ledger(project, works)
        pairs = screen_questions(kit, ledger, until)
        return end_build(
            kit, ledger, partial(conclude, kit, ledger.candidates), inputs, until, allow_loss, pairs
        )


def source_steps(kit: Toolkit, until: Stage = Stage.PUBLISH) -> dict[Stage, Step]:
    steps: dict[Stage, Step] = {
        Stage.FETCH: partial(
            fetch, kit.project, progress=kit.progress, scenes_follow=until.reaches(Stage.SCENES)
        ),
        Stage.SCENES: partial(detect_scenes, kit.project, progress=kit.progress),
        Stage.TRANSCRIBE: partial(transcribe_narration, kit.project, progress=kit.progress),
        Stage.EVENTS: partial(log_events, kit),
        Stage.DRAFT: partial(write_drafts, kit),
        Stage.CLIPS: partial(cut_clips, kit.project, progress=kit.progress),
    }
    return {stage: step for stage, step in steps.items() if until.reaches(stage)}


@short_pauses()
def screen_questions(kit: Toolkit, ledger: Ledger, until: Stage = Stage.PUBLISH) -> tuple[PairEntry, ...]:
    """A plan and a pilot go through this too."""
    pairs = form_sets(kit, ledger, latest_of(kit.project, BUILD)) if until.reaches(Stage.MATCH) else ()
    if until.reaches(Stage.SCREEN):
        blind_loop(kit, ledger.candidates, rewrite=until.reaches(Stage.REFINE))
    return pairs
