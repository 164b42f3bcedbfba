"""store/visits/: for each person, what the review app has shown them and which test they are taking."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from sonoforge.schemas.exams import Glimpse, Sitting
from sonoforge.schemas.names import name_key
from sonoforge.schemas.record import digest

logger = logging.getLogger(__name__)
_LINES: TypeAdapter[Glimpse | Sitting] = TypeAdapter(Glimpse | Sitting)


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
    def sitting(self) -> Sitting | None:
        return next((each for each in reversed(self._lines()) if isinstance(each, Sitting)), None)

    @property
    def glimpses(self) -> set[Glimpse]:
        return {each for each in self._lines() if isinstance(each, Glimpse)}

    def add(self, lines: Sequence[Glimpse | Sitting]) -> None:
        known = self.glimpses
        if new := [each for each in dict.fromkeys(lines) if each not in known]:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_name("visits.lock")), self.path.open("a", encoding="utf-8") as file:
                # The break comes first, so that a line which a crash cut short costs only itself.
                file.write("".join(f"\n{each.model_dump_json()}" for each in new))

    def take_over(self, other: "Visits") -> None:
        if other.path.exists():
            self.add(list(other.glimpses))
            other.path.unlink(missing_ok=True)

    def _lines(self) -> list[Glimpse | Sitting]:
        texts = self.path.read_bytes().splitlines() if self.path.exists() else ()
        return [line for text in texts if text and (line := _parsed(text))]


@lru_cache(maxsize=100_000)
def _parsed(text: bytes) -> Glimpse | Sitting | None:
    try:
        return _LINES.validate_json(text)
    except ValidationError:
        logger.warning(
            "A damaged line in store/visits was skipped, so a test may ask for a key that was seen."
        )
        return None
