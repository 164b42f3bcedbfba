"""reviews/: one file of JSON lines per reviewer, only ever appended to, so that git merges them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from filelock import FileLock
from pydantic import ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.reviews import REVIEWS_FORMAT, FoundCopy, FoundFootage, Review, SpotMark
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.reading.json_files import parse_json
from sonoforge.warehouse.reading.text_files import read_text

Line = TypeVar("Line", Review, SpotMark, FoundFootage, FoundCopy)
_FOLDERS = {
    Review: "reviews",
    SpotMark: "reviews/spot-checks",
    FoundFootage: "reviews/footage",
    FoundCopy: "reviews/copies",
}


def read_reviews(root: Path) -> list[Review]:
    """All decisions, oldest first. A line that a merge has doubled counts once."""
    reviews = {review.review_id: review for review in _read(root, Review)}
    return sorted(reviews.values(), key=lambda review: review.created_at)


def read_spot_lines(root: Path) -> list[SpotMark]:
    """All spot marks, oldest first, with those that were undone and their undos."""
    return sorted(_read(root, SpotMark), key=lambda mark: mark.created_at)


def read_spot_marks(root: Path) -> list[SpotMark]:
    return not_undone(read_spot_lines(root))


def not_undone(lines: Sequence[SpotMark]) -> list[SpotMark]:
    undone = {each.undoes for each in lines if each.undoes}
    return [each for each in lines if not each.undoes and not (undone and each.mark_id in undone)]


def read_found_footage(root: Path) -> list[FoundFootage]:
    return _read(root, FoundFootage)


def read_found_copies(root: Path) -> list[FoundCopy]:
    return _read(root, FoundCopy)


def add_found(root: Path, lines: Sequence[FoundFootage] | Sequence[FoundCopy]) -> None:
    if lines:
        _extend(root, root / _FOLDERS[type(lines[0])] / "found.jsonl", lines)


def append(root: Path, line: Review | SpotMark) -> None:
    """Adds a line to its reviewer's file. It needs no build lock, so people can review during a build."""
    slug = re.sub(r"[^a-z0-9]+", "-", line.reviewer.lower()).strip("-")[:40]
    _extend(root, root / _FOLDERS[type(line)] / f"{slug or digest(line.reviewer, length=8)}.jsonl", [line])


def _extend(root: Path, path: Path, lines: Sequence[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    (root / "store").mkdir(exist_ok=True)
    with FileLock(root / "store" / "reviews.lock"):
        if not (attributes := root / "reviews" / ".gitattributes").exists():
            write_text(attributes, "*.jsonl merge=union\n")
        # Written anew rather than in place: no reader meets half a line.
        before = read_text(path).rstrip("\r\n") if path.exists() else ""
        added = "\n".join(line.model_dump_json() for line in lines)
        write_text(path, f"{before}\n{added}\n".lstrip("\n"))


def reviews_stamp(root: Path) -> list[tuple[str, int, int]]:
    """A value that changes with every decision and mark."""
    files = sorted((root / "reviews").glob("**/[!.]*.jsonl"))
    return [(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]


def _read(root: Path, record: type[Line]) -> list[Line]:
    files = sorted((root / _FOLDERS[record]).glob("[!.]*.jsonl"))
    return [line for file in files for line in _lines(file, file.relative_to(root).as_posix(), record)]


def _lines(path: Path, name: str, record: type[Line]) -> Iterator[Line]:
    """The records of a file. A line that can't be read is an error, since it may hold a rejection."""
    for number, text in enumerate(read_text(path).split("\n"), 1):
        if not text.strip():
            continue
        try:
            if (line := _parsed(text, record)) is None:
                raise InputError(
                    f"{name} line {number} was written by a newer sonoforge. Upgrade to read it."
                )
            yield cast(Line, line)
        except (ValueError, TypeError) as error:
            cause = "it is not JSON"
            if isinstance(error, ValidationError):
                cause = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
            raise InputError(
                f"{name} line {number} is damaged ({cause}). Mend or delete that line."
            ) from error


@lru_cache(maxsize=100_000)
def _parsed(text: str, record: type[Record]) -> Record | None:
    """None for a newer format. Cached, because the review app reads every line again after each decision."""
    fields = parse_json(text)
    is_newer = isinstance(fields, dict) and fields.get("format", 0) > REVIEWS_FORMAT
    return None if is_newer else record.model_validate(fields)
