"""The report's figures as tables of text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import PairedDifference, Section, SetScore, Slice, Standing
from sonoforge.tasks.evaluation.report.run_tables import lapses, replies, settings_sent
from sonoforge.tasks.evaluation.report.score_cells import corrected_cell, number, score_cell
from sonoforge.tasks.evaluation.report.slices import in_order
from sonoforge.tasks.evaluation.report.text_tables import NONE, Cell, TextTable

SLICE_TITLES = {
    "type": "By question type",
    "category": "By category",
    "length": "By clip length",
    "split": "By split",
    "size": "By size of set",
    "scope": "By scope of set",
    "cutoff": "By upload date",
}
IMAGE_SLICE_TITLES = {
    "type": "By task",
    "phantom": "Phantom against clinical",
    "box": "Grounding by the box's share of the image",
    "category": "By collection",
    "split": "By split",
    "scope": "By scope of set",
}
CORRECTED = "Corrected for chance, guessing scores 0 and no mistake scores 100."
AT_LEAST = '"At least" counts unread and cut-off replies as wrong, and so do the ranks, comparisons and sets.'
_SET_COLUMNS = ("Sets", "All right, %", "Chance, %")


def section_title(section: Section) -> str:
    kind = "Multiple choice" if section.format is Format.MCQ else "Free response"
    return kind if section.headline else f"{kind}, not in the headline"


def origins(section: Section) -> str:
    """What `videos` counts."""
    return section.medium.group if section.videos == 1 else section.medium.groups


def section_summary(section: Section) -> str:
    size = f"{section.questions} question{'s' * (section.questions != 1)} from {section.videos}"
    size += f" {origins(section)}."
    if section.chance is None or section.shortcut is None:
        return f"{size} A point for the visual evidence and one for the conclusion."
    shortcut = f"the best shortcut ({section.shortcut_name}) scores {section.shortcut:.1%}"
    if not section.shortcut_is_comparable:
        shortcut += f" on all that the gate judged, where chance is {section.shortcut_chance:.1%}"
    return f"{size} Chance is {section.chance:.1%}, and {shortcut}."


def unit(section: Section) -> str:
    return "Accuracy, %" if section.format is Format.MCQ else "Mean score, 0 to 2"


def leaderboard(section: Section) -> TextTable:
    is_mcq = section.format is Format.MCQ
    is_open = any(row.unread or row.cut_off for row in section.models)
    rows: list[list[str | int | Cell]] = [
        [
            row.run,
            score_cell(section, row),
            *[number(section, row.at_least)] * is_open,
            *((number(section, row.chance), corrected_cell(section, row)) if is_mcq else ()),
            f"{row.questions}/{section.questions}",
        ]
        for row in section.models
    ]
    columns = ["Run", unit(section), *["At least"] * is_open, *["Chance, %", "Corrected"] * is_mcq, "Scored"]
    caption = "With 95% intervals." + f" {CORRECTED}" * is_mcq + f" {AT_LEAST}" * is_open
    return TextTable("leaderboard", "Leaderboard", columns, rows, caption)


def brief_leaderboard(section: Section) -> TextTable:
    """For a terminal's width: only the score has its interval, and the counts are in the caption."""
    full = leaderboard(section)
    rows = [
        (*row[:2], *(each.text if isinstance(each, Cell) else each for each in row[2:])) for row in full.rows
    ]
    return replace(full, rows=rows, caption=" ".join([full.caption, *lapses(section)]))


def people(section: Section) -> TextTable:
    is_mcq = section.format is Format.MCQ
    rows: list[list[str | int | Cell]] = [
        [row.run, _result(section, row), score_cell(section, row), *[number(section, row.chance)] * is_mcq]
        for row in section.people
    ]
    columns = ["Person", "Result", unit(section), *["Chance, %"] * is_mcq]
    caption = "Each person answers a sample, and is scored on that alone. With 95% intervals."
    return TextTable("people", "People", columns, rows, caption, text_columns=2)


def _result(section: Section, row: Standing) -> str:
    points = round((row.score or 0) * row.questions)
    if section.format is Format.MCQ:
        return f"{points} of {row.questions} right"
    marked = f"{points} of {2 * row.questions} points" if row.questions else ""
    return "; ".join(filter(None, (marked, f"{row.unjudged} not marked yet" * (row.unjudged > 0))))


def set_sizes(section: Section) -> TextTable:
    return TextTable(
        "set_sizes",
        "Sets with every member right",
        ("Run", "Size", *_SET_COLUMNS),
        [(row.run, str(row.size or "all"), *_set_cells(section, row)) for row in section.set_sizes],
        "The members of a set share their text, so one fixed answer to it never gets them all. "
        "Chance is that of a fresh guess at each member.",
        text_columns=2,
    )


def rotations(section: Section) -> TextTable:
    def with_chance(cell: Cell, chance: float) -> Cell:
        return _with_asides(cell, f"chance {number(section, chance)}")

    return TextTable(
        "rotations",
        "Under every rotation of the options",
        ("Run", "Questions", "Mean accuracy, %", "Always right, %"),
        [
            (
                *(row.run, row.questions),
                with_chance(Cell(number(section, row.mean_accuracy)), row.mean_chance),
                with_chance(score_cell(section, row), row.chance),
            )
            for row in section.rotations
        ],
    )


def agreement(section: Section) -> TextTable:
    return TextTable(
        "agreement",
        "Agreement between people",
        ("Run", "With", "Questions", "Same, %", "Cohen's kappa"),
        [
            (
                *(row.run, row.other, row.questions, f"{100 * row.same:.1f}"),
                NONE if row.kappa is None else f"{row.kappa:z.2f}",
            )
            for row in section.agreement
        ],
        f"On {'the option picked' if section.format is Format.MCQ else 'the mark that the judge gave'}.",
        text_columns=2,
    )


def gains(section: Section) -> TextTable:
    caption = "A score minus the same model's or person's score with less to see, on the same questions."
    return _differences(section, "gains", "Gain from looking", section.gains, caption)


def tables_of(section: Section) -> list[TextTable]:
    """Only those that have rows."""
    labels = {row.run for row in section.people}
    by_people = [row for row in section.comparisons if row.run in labels]
    by_models = [row for row in section.comparisons if row.run not in labels]
    tables = (
        leaderboard(section),
        replies(section),
        people(section),
        gains(section),
        _differences(
            section, "comparisons", "Model against model", by_models,
            "Paired, on the revisions that both have answered.",
        ),
        _differences(
            section, "people_and_models", "People against models", by_people,
            "Paired, on the questions that the person has answered.",
        ),
        *_slices(section),
        set_sizes(section),
        TextTable(
            "sets",
            "Sets with every member right, by scope",
            ("Run", "Scope", *_SET_COLUMNS),
            [(row.run, str(row.scope), *_set_cells(section, row)) for row in section.sets],
            text_columns=2,
        ),
        rotations(section),
        TextTable(
            "judge_errors",
            "What the judge found wrong",
            ("Run", "Judge", "Nothing", "Conclusion", "Visual evidence", "Both"),
            [tuple(dict(row).values()) for row in section.judge_errors],
            text_columns=2,
        ),
        _difficulty(section),
        agreement(section),
        settings_sent(section.models),
    )  # fmt: skip
    return [table for table in tables if table.rows]


def _set_cells(section: Section, row: SetScore) -> tuple[int, Cell, str]:
    return row.sets, score_cell(section, row), number(section, row.chance)


def _with_asides(cell: Cell, *asides: str) -> Cell:
    return Cell(cell.text, "; ".join(filter(None, (cell.aside, *asides))))


def _differences(
    section: Section, name: str, title: str, rows: Sequence[PairedDifference], caption: str
) -> TextTable:
    def p(row: PairedDifference) -> str:
        return NONE if row.p is None else "<0.001" if row.p < 0.001 else f"{row.p:.3f}"

    def against(row: PairedDifference) -> str:
        return row.against.removeprefix(f"{row.run.partition(', ')[0]}, ")

    return TextTable(
        name,
        title,
        ("Run", "Against", "Difference, points", "Questions", "p"),
        [(row.run, against(row), score_cell(section, row, "+"), row.questions, p(row)) for row in rows],
        f"{caption} The p-values are corrected for the number of rows, and the intervals are not.",
        text_columns=2,
    )


def _slices(section: Section) -> Iterator[TextTable]:
    for by, title in (IMAGE_SLICE_TITLES if section.of_images else SLICE_TITLES).items():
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
    return [fullest[level] for level in in_order(by, set(fullest))]


def level_name(section: Section, row: Slice) -> str:
    return row.level.replace("_", " ") if section.of_images and row.by == "type" else row.level


def _slice_cell(section: Section, row: Slice | None, fullest: Slice) -> Cell:
    if row is None:
        return Cell(NONE)
    return _with_asides(
        score_cell(section, row),
        f"n = {row.questions}" * (row.questions != fullest.questions),
        f"chance {number(section, row.chance)}" * (row.chance != fullest.chance),
    )


def _difficulty(section: Section) -> TextTable:
    counts = Counter(row.right for row in section.difficulty)
    models = section.difficulty[0].models if counts else -1
    return TextTable(
        "difficulty",
        "Questions by how many models got them right",
        ("Models with full marks", "Questions"),
        [(f"{right} of {models}", counts[right]) for right in range(models + 1)],
        "Of the questions that every model has a score for, without the controls. difficulty.csv lists them. "
        "Where none is right, check the key.",
    )
