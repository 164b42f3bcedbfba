"""Compares runs, and people with each other, always on the very revisions that both have answered."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.stats.contingency import crosstab, expected_freq

from sonoforge.schemas.evals import Mode
from sonoforge.schemas.record import grouped
from sonoforge.schemas.report import Agreement, Difficulty, PairedDifference
from sonoforge.tasks.evaluation.report.intervals import holm
from sonoforge.tasks.evaluation.report.score_matrix import ScoredRun, ScoreMatrix

_CONTROLS = (Mode.BLIND, Mode.SINGLE_FRAME, Mode.SHUFFLED)


class _Pair(NamedTuple):
    """Two people's answers to one question."""

    options: int
    first: int
    second: int


def gains_of(matrix: ScoreMatrix) -> tuple[PairedDifference, ...]:
    pairs = (
        (run, control)
        for run in _without_controls(matrix)
        for mode in _CONTROLS
        if (control := _control(matrix, run, mode))
    )
    return _differences(matrix, pairs)


def comparisons_of(matrix: ScoreMatrix) -> tuple[PairedDifference, ...]:
    """Models against each other, then each person against each model. The two are corrected apart."""
    models, people = (
        [each for each in _without_controls(matrix) if each.about.kind == kind]
        for kind in ("model", "person")
    )
    return _differences(matrix, combinations(models, 2)) + _differences(matrix, product(people, models))


def difficulty_of(matrix: ScoreMatrix) -> Iterator[Difficulty]:
    """Hardest first. Each model counts once, by the run that it answered most in, and video before frames."""
    preferred = sorted(
        _without_controls(matrix), key=lambda each: (each.has_score.sum(), each.about.mode is Mode.VIDEO)
    )
    models = {each.about.model: each for each in preferred if each.about.kind == "model"}
    rows = [each.scores for each in models.values() if each.has_score.any()]
    if not rows:
        return
    scores = np.array(rows)
    right, shared = (scores == matrix.max_score).sum(axis=0), ~np.isnan(scores).any(axis=0)
    for index in sorted(np.flatnonzero(shared).tolist(), key=lambda index: right[index]):
        question = matrix.questions[index]
        yield Difficulty(
            question_id=question.question_id,
            right=int(right[index]),
            models=len(rows),
            question=question.question,
            answer=question.answer,
        )


def _without_controls(matrix: ScoreMatrix) -> list[ScoredRun]:
    return [each for each in matrix.ranked if not each.about.mode.is_control]


def _control(matrix: ScoreMatrix, run: ScoredRun, mode: Mode) -> ScoredRun | None:
    """The same model's run in that mode, with the same options: more reasoning is no gain from looking."""
    about = run.about
    candidates = [
        each
        for each in matrix.runs
        if (each.about.kind, each.about.model, each.about.options, each.about.mode)
        == (about.kind, about.model, about.options, mode)
        # Shuffled frames are a control only for as many ordered ones, or more than the order would differ.
        and (mode is not Mode.SHUFFLED or (about.mode, about.frames) == (Mode.FRAMES, each.about.frames))
    ]
    return max(
        candidates,
        key=lambda each: (
            each.about.origin == about.origin,
            each.about.setup == about.setup,
            each.has_score.sum(),
        ),
        default=None,
    )


def _differences(
    matrix: ScoreMatrix, pairs: Iterable[tuple[ScoredRun, ScoredRun]]
) -> tuple[PairedDifference, ...]:
    rows = [row for pair in pairs if (row := matrix.difference(*pair)).questions]
    corrected = holm([row.p for row in rows])
    return tuple(row.model_copy(update={"p": p}) for row, p in zip(rows, corrected, strict=True))


def agreements(matrix: ScoreMatrix) -> Iterator[Agreement]:
    people = sorted((each for each in matrix.runs if each.about.kind == "person"), key=lambda e: e.label)
    for one, other in combinations(people, 2):
        both = zip(matrix.questions, _given(matrix, one), _given(matrix, other), strict=True)
        pairs = [_Pair(len(each.options), a, b) for each, a, b in both if a is not None and b is not None]
        if pairs and one.about.mode is other.about.mode:
            same = sum(pair.first == pair.second for pair in pairs) / len(pairs)
            yield Agreement(
                run=one.label, other=other.label, questions=len(pairs), same=same, kappa=_kappa(pairs, same)
            )


def _given(matrix: ScoreMatrix, run: ScoredRun) -> list[int | None]:
    """The option picked, or the judge's mark for a written answer."""
    return [
        None if each is None else each.chosen_index if matrix.is_mcq else each.score for each in run.answers
    ]


def _kappa(pairs: Sequence[_Pair], same: float) -> float | None:
    """Cohen's kappa, with the agreement by chance worked out apart for each number of options."""
    expected = 0.0
    for own in grouped(pairs, lambda pair: pair.options).values():
        _, first, second = zip(*own, strict=True)
        labels = sorted({*first, *second})
        expected += float(expected_freq(crosstab(first, second, levels=(labels, labels)).count).trace())
    by_chance = expected / len(pairs)
    return round((same - by_chance) / (1 - by_chance), 6) if by_chance < 1 else None
