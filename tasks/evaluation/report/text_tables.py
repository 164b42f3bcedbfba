"""Tables of text, which the terminal, the page and LaTeX all show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class ReportPart:
    """What lies under one heading of the page."""

    title: str
    summary: str
    tables: Sequence[TextTable]
    plots: Mapping[str, str | None]
    """SVG, by the name of the table that it goes with."""
    apart: bool = False
    remark: str = ""
    """On the plots."""
