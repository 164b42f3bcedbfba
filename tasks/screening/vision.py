"""Asks the vision model whether a clip shows its answer, where the picture has not confirmed that."""

import math
from collections.abc import Sequence

from sonoforge.schemas.calls import NoAnswerError, Role
from sonoforge.schemas.questions import Finding, Format, Reason
from sonoforge.tasks.core.about import Clip
from sonoforge.tasks.core.candidate import ANSWER_SHOWN, Candidate, unanswered
from sonoforge.tasks.media.clips.frames import frames_of
from sonoforge.tasks.models.gateway import ModelChoice
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening.judge import NO, YES, model_finding

_MAYBE = "maybe"
_FRAMES_A_SECOND = 2
_LEAST_FRAMES = 8


def check_clips(kit: Toolkit, candidates: Sequence[Candidate]) -> None:
    if kit.models.vision:
        due = [each for each in candidates if each.is_open and not each.clip.is_confirmed]
        # Free response goes last, and so finds the reply about its multiple-choice twin in the store.
        due.sort(key=lambda each: each.format is Format.FREE)
        kit.gateway.map(lambda candidate: _check(kit, candidate), due, "look at clips")


def needs_a_look(candidate: Candidate) -> bool:
    clip = candidate.clip
    return clip.path is not None and not (clip.is_confirmed or clip.hides_answer)


def shows(kit: Toolkit, clip: Clip, answer: str, backwards: bool = False) -> ModelChoice:
    count = max(math.ceil(_FRAMES_A_SECOND * clip.spec.duration_s), _LEAST_FRAMES)
    frames = frames_of(kit.project.root / str(clip.path), min(count, kit.settings.screening.vision_frames))
    prompt = kit.prompt("shown", answer=answer).showing(frames[::-1] if backwards else frames)
    return kit.gateway.choose(Role.VISION, prompt, (YES, NO, _MAYBE))


def _check(kit: Toolkit, candidate: Candidate) -> None:
    if not needs_a_look(candidate):
        why = (
            "The answer is what comes after the clip."
            if candidate.clip.path
            else "There is no clip to look at."
        )
        candidate.note([Finding(check_name=ANSWER_SHOWN, passed=None, detail=why)])
        return
    try:
        choice = shows(kit, candidate.clip, candidate.answer)
    except NoAnswerError as error:
        finding = unanswered(ANSWER_SHOWN, error)
        if finding.reason is Reason.AWAITING_BATCH and kit.models.judge.is_batch:
            # Nothing is published while a batch waits, so the judge's requests can go in the same round.
            finding = finding.model_copy(update={"reason": None})
        candidate.require([finding])
        return
    detail = f"Do the frames show the answer? {choice}"
    if choice.label == _MAYBE:
        candidate.note([Finding(check_name=ANSWER_SHOWN, passed=None, detail=detail, call_id=choice.call_id)])
        return
    finding = model_finding(ANSWER_SHOWN, choice.label == YES, detail, Reason.NOT_SHOWN, choice.call_id)
    candidate.require([finding])
    candidate.clip_checked = choice.label == YES
