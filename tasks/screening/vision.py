"""Asks the vision model, if one is set, whether a clip shows its answer."""

from collections.abc import Sequence

from sonoforge.schemas.calls import NoAnswerError, Role
from sonoforge.schemas.questions import Finding, Format, Reason
from sonoforge.tasks.core.candidate import Candidate, unanswered
from sonoforge.tasks.media.clips.frames import frames_of
from sonoforge.tasks.models.gateway import ModelChoice
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening.judge import NO, YES, model_finding

_CHECK = "answer_shown"


def check_clips(kit: Toolkit, candidates: Sequence[Candidate]) -> None:
    if kit.settings.models.vision:
        # Free response goes last, and so finds the reply about its multiple-choice twin in the store.
        due = sorted(
            (each for each in candidates if each.is_open), key=lambda each: each.format is Format.FREE
        )
        kit.gateway.map(lambda candidate: _check(kit, candidate), due, "look at clips")


def shows(kit: Toolkit, clip_path: str, answer: str) -> ModelChoice:
    frames = frames_of(kit.project.root / clip_path, kit.settings.screening.vision_frames)
    return kit.gateway.choose(Role.VISION, kit.prompt("shown", answer=answer).showing(frames), (YES, NO))


def _check(kit: Toolkit, candidate: Candidate) -> None:
    if candidate.clip.path is None:
        candidate.note([Finding(check_name=_CHECK, passed=None, detail="There is no clip to look at.")])
        return
    try:
        choice = shows(kit, candidate.clip.path, candidate.answer)
    except NoAnswerError as error:
        candidate.require([unanswered(_CHECK, error)])
        return
    detail = f"Do the frames show the answer? {choice}"
    finding = model_finding(_CHECK, choice.label == YES, detail, Reason.NOT_SHOWN, choice.call_id)
    candidate.clip_checked = candidate.require([finding])
