"""Tables and scores as text, which the terminal, the page and LaTeX all show."""

from collections.abc import Sequence
from dataclasses import dataclass

from sonoforge.schemas.conversations import Coverage
from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import Estimate, Score, Section, Standing

NONE = "\u2013"


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    """An interval or a count, in smaller type."""

    def __str__(self) -> str:
        return f"{self.text} ({self.aside})" if self.aside else self.text


@dataclass(frozen=True)
class TextTable:
    name: str
    title: str
    columns: Sequence[str | Cell]
    rows: Sequence[Sequence[str | int | Cell]]
    caption: str = ""
    text_columns: int = 1


def unit(section: Section) -> str:
    return "Accuracy, %" if section.format is Format.MCQ else "Mean score, 0 to 2"


def number(section: Section, value: float | None, sign: str = "") -> str:
    """A score in per cent for multiple choice, and in points for free response."""
    if value is None:
        return NONE
    text = f"{100 * value:{sign}z.1f}" if section.format is Format.MCQ else f"{value:{sign}z.3f}"
    return text.replace("-", "\u2212")


def score_cell(section: Section, row: Estimate, sign: str = "") -> Cell:
    bounds = [number(section, each, sign) for each in (row.low, row.high) if each is not None]
    return Cell(number(section, row.score, sign), " to ".join(bounds))


def corrected_cell(section: Section, row: Score) -> Cell:
    bounds = [number(section, each) for each in (row.corrected_low, row.corrected_high) if each is not None]
    return Cell(number(section, row.corrected), " to ".join(bounds))


def with_asides(cell: Cell, *asides: str) -> Cell:
    return Cell(cell.text, "; ".join(filter(None, (cell.aside, *asides))))


def settings_sent(runs: Sequence[Standing] | Sequence[Coverage]) -> TextTable:
    rows = [(row.run, row.sent) for row in runs if row.sent]
    return TextTable("sent", "Settings that were sent", ("Run", "Its requests carried"), rows, text_columns=2)
