"""reviews/: one file of JSON lines per reviewer, only ever appended to, so that git merges them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock
from pydantic import ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.reviews import REVIEWS_FORMAT, Decision, FoundCopy, FoundFootage, Review, SpotMark
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.reading.json_files import parse_json
from sonoforge.warehouse.reading.text_files import read_text

Line = TypeVar("Line", Review, SpotMark, FoundFootage, FoundCopy)
D = TypeVar("D", Review, SpotMark)
_FOLDERS = {
    Review: "reviews",
    SpotMark: "reviews/spot-checks",
    FoundFootage: "reviews/footage",
    FoundCopy: "reviews/copies",
}


def read_reviews(root: Path) -> list[Review]:
    """All reviews, oldest first. A line that a merge has doubled counts once."""
    reviews = {review.review_id: review for review in read_all(root, Review)}
    return sorted(reviews.values(), key=lambda review: review.created_at)


def read_marks_and_undos(root: Path) -> list[SpotMark]:
    """All spot marks, oldest first, with those that were undone and their undos."""
    return sorted(read_all(root, SpotMark), key=lambda mark: mark.created_at)


def read_spot_marks(root: Path) -> list[SpotMark]:
    return not_undone(read_marks_and_undos(root))


def read_decisions(root: Path) -> list[Decision]:
    return [*read_reviews(root), *read_spot_marks(root)]


def not_undone(lines: Sequence[SpotMark]) -> list[SpotMark]:
    undone = {each.undoes for each in lines if each.undoes}
    return [each for each in lines if not each.undoes and not (undone and each.mark_id in undone)]


def add_found(root: Path, lines: Sequence[FoundFootage] | Sequence[FoundCopy]) -> None:
    if lines:
        _extend(root, root / _FOLDERS[type(lines[0])] / "found.jsonl", lines)


def add_decision(root: Path, record: type[D], after: Iterable[Decision], **fields: Any) -> D:
    """Stores a new one. It is dated later than those in `after`, though another's clock may be ahead."""
    now = max([datetime.now(UTC), *(each.created_at + timedelta(microseconds=1) for each in after)])
    try:
        decision = record(created_at=now, **fields)
    except ValidationError as error:
        raise InputError(f"The {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from error
    append(root, decision)
    return decision


def append(root: Path, line: Decision) -> None:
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


def read_all(root: Path, record: type[Line]) -> list[Line]:
    """The records of one kind, in the order of their files and lines."""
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
