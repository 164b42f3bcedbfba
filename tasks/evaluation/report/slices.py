"""Scores on parts of a section, such as one type, category, split or clip length, and their tables."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import numpy as np

from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import Section, Slice
from sonoforge.schemas.tables import QuestionEntry, SourceEntry
from sonoforge.tasks.evaluation.report.score_matrix import ScoredRun, ScoreMatrix
from sonoforge.tasks.evaluation.report.text_tables import (
    NONE,
    Cell,
    TextTable,
    number,
    score_cell,
    unit,
    with_asides,
)
from sonoforge.warehouse.parquet import read_rows
from sonoforge.warehouse.releases import Release

_TITLES = {
    "type": "By question type",
    "phantom": "Phantom against clinical",
    "box": "Grounding by the box's share of the image",
    "category": "By category",
    "length": "By clip length",
    "split": "By split",
    "size": "By size of set",
    "scope": "By scope of set",
    "cutoff": "By upload date",
}
_IMAGE_TITLES = _TITLES | {"type": "By task", "category": "By collection"}
_LIMITS_S = (5, 10, 20)
_LENGTHS = ("under 5 s", "5\u201310 s", "10\u201320 s", "20 s and over")
_NO_SET = "no set"
_SCOPES = ("video", "organ", "category", "collection", "mixed", _NO_SET)
_CUTOFF_SIDES = ("up to the cutoff", "after the cutoff", "date unknown")
_PHANTOM = {False: "clinical", True: "phantom", None: "not stated"}
_BOX_SIZES = ("small", "medium", "large")
_ORDER = {"length": _LENGTHS, "scope": _SCOPES, "cutoff": _CUTOFF_SIDES, "phantom": tuple(_PHANTOM.values())}


def slices_of(
    release: Release, matrix: ScoreMatrix, cutoffs: Mapping[str, date], box_sizes: tuple[float, float]
) -> Iterator[Slice]:
    """The slices of every model. A person's sample is too small to slice. `cutoffs` is by model."""
    models = [run for run in matrix.ranked if run.about.kind == "model"]
    for by, levels in _levels(matrix.questions, release.manifest.kind.has_lessons, box_sizes):
        for run in models:
            yield from _by(matrix, run, by, levels)
    if cutoffs:
        sources = read_rows(release.audit / "sources.parquet", SourceEntry)
        uploaded = {each.source_id: each.upload_date for each in sources}
        for run in models:
            if cutoff := cutoffs.get(run.about.model):
                days = (uploaded.get(each.source_id) for each in matrix.questions)
                yield from _by(
                    matrix, run, "cutoff", [_CUTOFF_SIDES[day > cutoff if day else 2] for day in days]
                )


def _levels(
    questions: Sequence[QuestionEntry], of_lessons: bool, box_sizes: tuple[float, float]
) -> Iterator[tuple[str, list[str]]]:
    """Each way to slice these questions, with the level of each question."""
    yield "type", [each.question_type for each in questions]
    yield "category", [each.category for each in questions]
    if of_lessons:
        yield "length", [_length(each) for each in questions]
        if len({len(each.options) for each in questions}) > 1:
            yield "size", [f"sets of {len(each.options)}" if each.set_id else _NO_SET for each in questions]
    yield "box", [_box_size(each.box.area, box_sizes) if each.box else "" for each in questions]
    if any(each.phantom is not None for each in questions):
        yield "phantom", [_PHANTOM[each.phantom] for each in questions]
    if len({each.split for each in questions}) > 1:
        yield "split", [each.split for each in questions]
    if any(each.set_scope for each in questions):
        yield "scope", [str(each.set_scope or _NO_SET) for each in questions]


def _box_size(area: float, limits: tuple[float, float]) -> str:
    """`limits` are the shares of the image's area at which a box becomes medium, and large."""
    low, high = (f"{100 * share:g}%" for share in limits)
    sizes = (f"small, under {low}", f"medium, {low} to under {high}", f"large, {high} and over")
    return sizes[bisect_right(limits, round(area, 9))]


def _in_order(by: str, levels: set[str]) -> list[str]:
    if by == "box":
        return sorted(levels, key=lambda level: _BOX_SIZES.index(level.partition(",")[0]))
    if by == "size":
        return sorted(levels, key=lambda level: (level == _NO_SET, level))
    return sorted(levels, key=_ORDER[by].index if by in _ORDER else str)


def _length(question: QuestionEntry) -> str:
    # Rounded, because 8.3 - 3.3 is a little over 5 and 8.2 - 3.2 a little under.
    return _LENGTHS[bisect_right(_LIMITS_S, round(question.end_s - question.start_s, 3))]


def _by(matrix: ScoreMatrix, run: ScoredRun, by: str, levels: Sequence[str]) -> Iterator[Slice]:
    """The run's score at each level. `levels` has one for each question, or is empty for one in no slice."""
    column = np.array(levels)
    for level in _in_order(by, set(levels) - {""}):
        within = (column == level) & run.has_score
        if within.any():
            yield Slice(**dict(matrix.score(run, within)), by=by, level=level)


def slice_tables(section: Section) -> Iterator[TextTable]:
    for by, title in (_IMAGE_TITLES if section.of_images else _TITLES).items():
        found = {(row.run, row.level): row for row in section.slices if row.by == by}
        fullest = fullest_slices(section, by)
        rows: list[tuple[str | Cell, ...]] = [
            (run, *(_slice_cell(section, found.get((run, each.level)), each) for each in fullest))
            for run in dict.fromkeys(run for run, _ in found)
        ]
        if rows and section.format is Format.MCQ:
            rows.append(("Chance", *(number(section, each.chance) for each in fullest)))
        columns: tuple[str | Cell, ...] = (
            unit(section),
            *(Cell(level_name(section, each), f"n = {each.questions}") for each in fullest),
        )
        yield TextTable(f"by_{by}", title, columns, rows)


def fullest_slices(section: Section, by: str) -> list[Slice]:
    """For each level in order, the row of the run that has answered most of it."""
    rows = sorted((row for row in section.slices if row.by == by), key=lambda row: row.questions)
    fullest = {row.level: row for row in rows}
    return [fullest[level] for level in _in_order(by, set(fullest))]


def level_name(section: Section, row: Slice) -> str:
    return row.level.replace("_", " ") if section.of_images and row.by == "type" else row.level


def _slice_cell(section: Section, row: Slice | None, fullest: Slice) -> Cell:
    if row is None:
        return Cell(NONE)
    return with_asides(
        score_cell(section, row),
        f"n = {row.questions}" * (row.questions != fullest.questions),
        f"chance {number(section, row.chance)}" * (row.chance != fullest.chance),
    )
