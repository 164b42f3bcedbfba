"""Scores as text: per cent for multiple choice, and points for free response."""

from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import Estimate, Score, Section
from sonoforge.tasks.evaluation.report.text_tables import NONE, Cell


def number(section: Section, value: float | None, sign: str = "") -> str:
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
