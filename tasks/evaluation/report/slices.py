"""Scores on parts of a section: by type, category, split and set, and by what is known of clips or images."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import numpy as np

from sonoforge.schemas.report import Slice
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.report.score_matrix import Entrant, ScoreMatrix

_LIMITS_S = (5, 10, 20)
_LENGTHS = ("under 5 s", "5\u201310 s", "10\u201320 s", "20 s and over")
_NO_SET = "no set"
_SCOPES = ("video", "organ", "category", "collection", "mixed", _NO_SET)
_SIDES = ("up to the cutoff", "after the cutoff", "date unknown")
_SUBJECTS = {False: "clinical", True: "phantom", None: "not stated"}
_SIZES = ("small", "medium", "large")
_ORDER = {"length": _LENGTHS, "scope": _SCOPES, "cutoff": _SIDES, "phantom": tuple(_SUBJECTS.values())}


def in_order(by: str, levels: set[str]) -> list[str]:
    if by == "box":
        return sorted(levels, key=lambda level: _SIZES.index(level.partition(",")[0]))
    if by == "size":
        return sorted(levels, key=lambda level: (level == _NO_SET, level))
    return sorted(levels, key=_ORDER[by].index if by in _ORDER else str)


def video_slices(
    sheet: ScoreMatrix,
    entrants: Sequence[Entrant],
    uploaded: Mapping[str, date | None],
    cutoffs: Mapping[str, date],
) -> Iterator[Slice]:
    """`uploaded` is by source, and `cutoffs` by model."""
    questions = sheet.questions
    ways = {"length": [_length(each) for each in questions]}
    if len({len(each.options) for each in questions}) > 1:
        ways["size"] = [f"sets of {len(each.options)}" if each.set_id else _NO_SET for each in questions]
    yield from _slices(sheet, entrants, ways)
    for entrant in entrants:
        if cutoff := cutoffs.get(entrant.run.model):
            days = (uploaded.get(each.source_id) for each in questions)
            yield from _by(sheet, entrant, "cutoff", [_SIDES[day > cutoff if day else 2] for day in days])


def image_slices(
    sheet: ScoreMatrix, entrants: Sequence[Entrant], box_sizes: tuple[float, float]
) -> Iterator[Slice]:
    """`box_sizes` are the shares of the image's area at which a box becomes medium, and large."""
    questions = sheet.questions
    low, high = (f"{100 * share:g}%" for share in box_sizes)
    sizes = (f"small, under {low}", f"medium, {low} to under {high}", f"large, {high} and over")
    ways = {
        "box": [
            sizes[bisect_right(box_sizes, round(each.box.area, 9))] if each.box else "" for each in questions
        ]
    }
    if any(each.phantom is not None for each in questions):
        ways["phantom"] = [_SUBJECTS[each.phantom] for each in questions]
    return _slices(sheet, entrants, ways)


def _slices(sheet: ScoreMatrix, entrants: Sequence[Entrant], own: dict[str, list[str]]) -> Iterator[Slice]:
    questions = sheet.questions
    ways = {
        "type": [each.question_type for each in questions],
        "category": [each.category for each in questions],
        **own,
    }
    if len({each.split for each in questions}) > 1:
        ways["split"] = [each.split for each in questions]
    if any(each.set_scope for each in questions):
        ways["scope"] = [str(each.set_scope or _NO_SET) for each in questions]
    for by, levels in ways.items():
        for entrant in entrants:
            yield from _by(sheet, entrant, by, levels)


def _length(question: QuestionEntry) -> str:
    # Rounded, because 8.3 - 3.3 is a little over 5 and 8.2 - 3.2 a little under.
    return _LENGTHS[bisect_right(_LIMITS_S, round(question.end_s - question.start_s, 3))]


def _by(sheet: ScoreMatrix, entrant: Entrant, by: str, levels: Sequence[str]) -> Iterator[Slice]:
    """A question whose level is empty is in no slice."""
    column = np.array(levels)
    for level in in_order(by, set(levels) - {""}):
        within = (column == level) & sheet.scored(entrant)
        if within.any():
            yield Slice(**dict(sheet.score(entrant, within)), by=by, level=level)
