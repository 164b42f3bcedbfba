"""With a vision model configured: whether a clip shows its answer."""

from collections.abc import Sequence

from sonoforge.schemas.calls import NoAnswerError, Role
from sonoforge.schemas.questions import Finding, Format, Reason
from sonoforge.tasks.core.candidate import Candidate, unanswered
from sonoforge.tasks.media.clips.frames import frames_of
from sonoforge.tasks.models.gateway import ModelChoice
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening.judge import NO, YES

_CHECK = "answer_shown"


def check_clips(kit: Toolkit, candidates: Sequence[Candidate]) -> None:
    if kit.settings.models.vision:
        # Asked later, a clip's free-response question finds their shared reply stored and need not wait.
        due = sorted(
            (each for each in candidates if each.is_open), key=lambda each: each.format is Format.FREE
        )
        kit.gateway.map(lambda candidate: _check(kit, candidate), due, "look at clips")


def shows(kit: Toolkit, clip_path: str, answer: str) -> ModelChoice:
    frames = frames_of(kit.project.root / clip_path, kit.settings.screening.vision_frames)
    return kit.gateway.choose(Role.VISION, kit.prompt("shown", answer=answer).showing(frames), (YES, NO))


def _check(kit: Toolkit, candidate: Candidate) -> None:
    if candidate.clip_path is None:
        candidate.note([Finding(check_name=_CHECK, passed=None, detail="There is no clip to look at.")])
        return
    try:
        choice = shows(kit, candidate.clip_path, candidate.answer)
    except NoAnswerError as error:
        candidate.require([unanswered(_CHECK, error)])
        return
    finding = Finding(
        check_name=_CHECK,
        passed=choice.label == YES,
        detail=f"Do the frames show the answer? {choice}",
        reason=None if choice.label == YES else Reason.NOT_SHOWN,
        call_id=choice.call_id,
    )
    candidate.clip_checked = candidate.require([finding])
