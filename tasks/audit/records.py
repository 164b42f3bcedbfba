"""What a user can say about a benchmark file, and what is read from it."""

from enum import StrEnum
from typing import Literal

from sonoforge.schemas.gate import GateItem
from sonoforge.schemas.record import Record


class AnswerKind(StrEnum):
    LETTER = "letter"
    INDEX = "index"
    TEXT = "text"


class Columns(Record):
    """The flags of `audit`. What is left unset is found from the file."""

    question: str | None = None
    options: str | None = None
    """One column that holds a list, or several names separated by commas."""
    answer: str | None = None
    answer_kind: AnswerKind | None = None
    answer_base: Literal[0, 1] | None = None
    id: str | None = None
    group: str | None = None
    type: str | None = None


class Benchmark(Record):
    items: tuple[GateItem, ...]
    notes: tuple[str, ...]
    """Sentences that say how the file was read, and what was left out and why."""
