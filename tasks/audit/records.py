"""The flags of `audit`, the rows of a file in any format, and the benchmark that is read from them."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.gate import GateItem
from sonoforge.schemas.record import Record

MAX_ROWS = 250_000
# A question may run over several lines. Counting them refuses at once what would take long to parse.
MAX_LINES = 8 * MAX_ROWS
# What R, pandas, SQL and Excel write into an empty cell.
PADDING = ("", "NA", "<NA>", "NaN", "nan", "NULL", "#N/A")
# With fewer questions, an option may never be the key by chance.
ENOUGH_TO_SEE_EVERY_KEY = 20
_NAMES_SHOWN = 30

# Says whether a column's name is that of the question column.
IsQuestion = Callable[[str], bool]


class AnswerKind(StrEnum):
    LETTER = "letter"
    INDEX = "index"
    TEXT = "text"


class AuditFlags(Record):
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


@dataclass(frozen=True)
class BenchmarkRow:
    place: str
    """The file and the line or row, for messages."""
    cells: Mapping[str, object]
    outer_cells: Mapping[str, object] = field(default_factory=dict)
    """In a nested file, the fields of the objects around the row, such as those of its video."""
    outer_keys: tuple[str, ...] = ()
    """The keys and list items under which the row's list or object stands, outermost first."""
    own_key: str | None = None
    """The key under which the row itself stands."""


class UnusableRowError(Exception):
    """The row is not a single-answer multiple-choice question. It is left out, and counted by reason."""


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or (isinstance(value, list | dict) and not value)


def text_of(value: object) -> str:
    if is_blank(value):
        return ""
    # A column of whole numbers with one empty cell is saved as floats.
    text = str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
    # JSON can hold half of an emoji, which can't be printed.
    return text if text.isascii() else text.encode(errors="replace").decode()


def loose(text: str) -> str:
    """A text without what may differ between spellings: case, spacing, encoding and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def quoted(value: object) -> str:
    text = " ".join(text_of(value).split())
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'


def listed(names: Iterable[str]) -> str:
    every = list(names)
    more = f" and {len(every) - _NAMES_SHOWN} more" if len(every) > _NAMES_SHOWN else ""
    return ", ".join(map(quoted, every[:_NAMES_SHOWN])) + more


def check_unique(place: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{place}: two columns are named {quoted(repeated[0])}. Rename one.")


def too_many_rows(file: str) -> InputError:
    return InputError(f"{file} has too many rows: the limit is {MAX_ROWS:,}. Audit a random sample.")
