"""Scores a blind model on finished questions, without changing any of them."""

from collections.abc import Sequence

from sonoforge.schemas.calls import NoAnswerError, Role
from sonoforge.schemas.questions import Format, Wording, mean_chance
from sonoforge.schemas.release import BlindScore
from sonoforge.tasks.core.intervals import wilson
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening import blind, judge

_MODES = ((Format.MCQ, "blind"), (Format.MCQ, "options_only"), (Format.FREE, "blind"))


def score_blind(kit: Toolkit, role: Role, questions: Sequence[Wording]) -> tuple[BlindScore, ...]:
    scores = []
    for form, mode in _MODES:
        if asked := [wording for wording in questions if bool(wording.options) == (form is Format.MCQ)]:
            scores.append(_score(kit, role, asked, form, mode))
    return tuple(scores)


def _score(kit: Toolkit, role: Role, questions: Sequence[Wording], form: Format, mode: str) -> BlindScore:
    def is_right(wording: Wording) -> bool | None:
        try:
            if form is Format.FREE:
                return blind.guess(kit, role, wording)[1].label == judge.YES
            stem = wording.stem if mode == "blind" else ""
            return blind.vote(kit, role, stem, wording.options)[0] == wording.answer
        except NoAnswerError:
            return None

    outcomes = kit.gateway.map(is_right, questions, f"{role}: {form}, {mode}")
    answered, right = len(outcomes) - outcomes.count(None), outcomes.count(True)
    low, high = wilson(right, answered)
    scored = [each for each, outcome in zip(questions, outcomes, strict=True) if outcome is not None]
    return BlindScore(
        model=kit.settings.models.of(role).public_name,
        format=form,
        mode=mode,
        questions=len(outcomes),
        unanswered=outcomes.count(None),
        score=right / answered if answered else None,
        low=low,
        high=high,
        chance=mean_chance(each.options for each in scored),
    )
