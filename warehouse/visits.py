"""store/visits/: for each person, what the review app has shown them and which test they are taking."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import Field, TypeAdapter, ValidationError

from sonoforge.schemas.evals import Mode
from sonoforge.schemas.media import Span
from sonoforge.schemas.names import name_key
from sonoforge.schemas.questions import Format
from sonoforge.schemas.record import Record, digest

logger = logging.getLogger(__name__)
USUAL_SIZE, MAX_SIZE = 20, 500


class Exam(Record):
    """The settings of a test that a person takes."""

    mode: Mode
    format: Format = Format.MCQ
    size: int = Field(default=USUAL_SIZE, ge=1, le=MAX_SIZE)


class ExamAttempt(Record):
    """Records that a person has begun a test, or has ended it."""

    exam: Exam
    earlier_answers: int
    """How many answers they had given in this mode before."""
    is_over: bool = False


class Shown(StrEnum):
    KEY = "key"
    OPTIONS = "options"
    PICTURE = "picture"


class SeenItem(Span):
    """A part of a question that a page showed. It is named by its footage, which outlasts its id."""

    origin: str
    """The id of the video, or the checksum of the image."""
    shown: Shown


_LINES: TypeAdapter[SeenItem | ExamAttempt] = TypeAdapter(SeenItem | ExamAttempt)


@dataclass(frozen=True)
class Visits:
    path: Path

    @classmethod
    def of_person(cls, root: Path, name: str) -> Self:
        return cls(root / "store" / "visits" / f"person-{digest(name_key(name), length=16)}.jsonl")

    @classmethod
    def of_browser(cls, root: Path, token: str) -> Self:
        """The visits of someone who has not given a name yet."""
        return cls(root / "store" / "visits" / f"browser-{digest(token, length=16)}.jsonl")

    @property
    def attempt(self) -> ExamAttempt | None:
        return next((each for each in reversed(self._lines()) if isinstance(each, ExamAttempt)), None)

    @property
    def seen(self) -> set[SeenItem]:
        return {each for each in self._lines() if isinstance(each, SeenItem)}

    def add(self, lines: Sequence[SeenItem | ExamAttempt]) -> None:
        known = self.seen
        if new := [each for each in dict.fromkeys(lines) if each not in known]:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_name("visits.lock")), self.path.open("a", encoding="utf-8") as file:
                # The break comes first, so that a line which a crash cut short costs only itself.
                file.write("".join(f"\n{each.model_dump_json()}" for each in new))

    def take_over(self, other: "Visits") -> None:
        if other.path.exists():
            self.add(list(other.seen))
            other.path.unlink(missing_ok=True)

    def _lines(self) -> list[SeenItem | ExamAttempt]:
        texts = self.path.read_bytes().splitlines() if self.path.exists() else ()
        return [line for text in texts if text and (line := _parsed(text))]


@lru_cache(maxsize=100_000)
def _parsed(text: bytes) -> SeenItem | ExamAttempt | None:
    try:
        return _LINES.validate_json(text)
    except ValidationError:
        logger.warning(
            "A damaged line in store/visits was skipped, so a test may ask for a key that was seen."
        )
        return None
