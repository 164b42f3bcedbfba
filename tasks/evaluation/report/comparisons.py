"""Runs against each other, always on the very revisions that both have answered."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

import numpy as np

from sonoforge.schemas.evals import Mode
from sonoforge.schemas.report import Difficulty, PairedDifference
from sonoforge.tasks.evaluation.report.intervals import holm
from sonoforge.tasks.evaluation.report.score_matrix import Entrant, ScoreMatrix

_CONTROLS = (Mode.BLIND, Mode.SINGLE_FRAME, Mode.SHUFFLED)


def gains(sheet: ScoreMatrix, ranked: Sequence[Entrant]) -> tuple[PairedDifference, ...]:
    pairs = (
        (entrant, control)
        for entrant in _looking(ranked)
        for mode in _CONTROLS
        if (control := _control(sheet, entrant, mode))
    )
    return _differences(sheet, pairs)


def comparisons(sheet: ScoreMatrix, ranked: Sequence[Entrant]) -> tuple[PairedDifference, ...]:
    """Models against each other, then each person against each model. The two are corrected apart."""
    models, people = (
        [each for each in _looking(ranked) if each.run.kind == kind] for kind in ("model", "person")
    )
    return _differences(sheet, combinations(models, 2)) + _differences(sheet, product(people, models))


def difficulty(sheet: ScoreMatrix, ranked: Sequence[Entrant]) -> Iterator[Difficulty]:
    """Hardest first. Each model counts once, by the run that it answered most in, and video before frames."""
    preferred = sorted(
        _looking(ranked), key=lambda each: (sheet.scored(each).sum(), each.run.mode is Mode.VIDEO)
    )
    models = {each.run.model: each for each in preferred if each.run.kind == "model"}
    rows = [sheet.scores[each] for each in models.values() if sheet.scored(each).any()]
    if not rows:
        return
    scores = np.array(rows)
    right, shared = (scores == sheet.max_score).sum(axis=0), ~np.isnan(scores).any(axis=0)
    for index in sorted(np.flatnonzero(shared).tolist(), key=lambda index: right[index]):
        question = sheet.questions[index]
        yield Difficulty(
            question_id=question.question_id,
            right=int(right[index]),
            models=len(rows),
            question=question.question,
            answer=question.answer,
        )


def _looking(entrants: Sequence[Entrant]) -> list[Entrant]:
    return [each for each in entrants if not each.run.mode.is_control]


def _control(sheet: ScoreMatrix, entrant: Entrant, mode: Mode) -> Entrant | None:
    """The same model with the same options, since more reasoning is no gain from looking."""
    run = entrant.run
    candidates = [
        each
        for each in sheet.scores
        if (each.run.kind, each.run.model, each.run.options, each.run.mode)
        == (run.kind, run.model, run.options, mode)
        # Against video, or against more frames, more than the order would differ.
        and (mode is not Mode.SHUFFLED or (run.mode, run.frames) == (Mode.FRAMES, each.run.frames))
    ]
    return max(
        candidates,
        key=lambda each: (
            each.run.origin == run.origin,
            each.run.setup == run.setup,
            sheet.scored(each).sum(),
        ),
        default=None,
    )


def _differences(
    sheet: ScoreMatrix, pairs: Iterable[tuple[Entrant, Entrant]]
) -> tuple[PairedDifference, ...]:
    rows = [row for pair in pairs if (row := sheet.difference(*pair)).questions]
    corrected = holm([row.p for row in rows])
    return tuple(row.model_copy(update={"p": p}) for row, p in zip(rows, corrected, strict=True))
