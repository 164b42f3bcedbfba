"""How far people agree with each other."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from scipy.stats.contingency import crosstab, expected_freq

from sonoforge.schemas.record import grouped
from sonoforge.schemas.report import Agreement
from sonoforge.tasks.evaluation.report.score_matrix import Entrant, ScoreMatrix


class _Pair(NamedTuple):
    """Two people's answers to one question."""

    options: int
    first: int
    second: int


def agreements(sheet: ScoreMatrix) -> Iterator[Agreement]:
    people = sorted((each for each in sheet.answers if each.run.kind == "person"), key=lambda e: e.label)
    for one, other in combinations(people, 2):
        both = zip(sheet.questions, _given(sheet, one), _given(sheet, other), strict=True)
        pairs = [_Pair(len(each.options), a, b) for each, a, b in both if a is not None and b is not None]
        if pairs and one.run.mode is other.run.mode:
            same = sum(pair.first == pair.second for pair in pairs) / len(pairs)
            yield Agreement(
                run=one.label, other=other.label, questions=len(pairs), same=same, kappa=_kappa(pairs, same)
            )


def _given(sheet: ScoreMatrix, entrant: Entrant) -> list[int | None]:
    """The option picked, or the judge's mark for a written answer."""
    is_mcq = bool(sheet.questions[0].options)
    answers = sheet.answers[entrant]
    return [None if each is None else each.chosen_index if is_mcq else each.score for each in answers]


def _kappa(pairs: Sequence[_Pair], same: float) -> float | None:
    """Cohen's kappa, with the agreement by chance worked out apart for each number of options."""
    expected = 0.0
    for own in grouped(pairs, lambda pair: pair.options).values():
        _, first, second = zip(*own, strict=True)
        labels = sorted({*first, *second})
        expected += float(expected_freq(crosstab(first, second, levels=(labels, labels)).count).trace())
    by_chance = expected / len(pairs)
    return round((same - by_chance) / (1 - by_chance), 6) if by_chance < 1 else None
