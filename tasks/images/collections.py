"""The collections that sources.csv lists, and the images in them."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.record import Record
from sonoforge.schemas.sources import SourceRow
from sonoforge.tasks.core.addresses import is_url
from sonoforge.warehouse.project import Project

_FOR_VIDEO = ("start", "end", "roi", "subtitles", "language", "cuts", "scans")


class FoundCollection(Record):
    """A collection that `add` has found, and has yet to list."""

    path: Path
    """Absolute: a folder in a known layout, a mapping file, or the folder or table of a draft."""
    draft: str | None = None
    """The text of a mapping file, if the collection needs one and has none."""
    notes: tuple[str, ...] = ()
    """What was guessed. The first find also tells what was passed over."""


@dataclass(frozen=True)
class ListedCollection:
    """A line of sources.csv."""

    name: str
    """Ids and splits hang on it, so that a collection may move, or change its category."""
    row: SourceRow
    path: Path


def listings(project: Project) -> list[ListedCollection]:
    """A collection that is listed twice counts once."""
    found: dict[Path, ListedCollection] = {}
    names: Counter[str] = Counter()
    for row in project.sources:
        if is_url(row.uri):
            raise InputError("sources.csv lists a URL. Download the collection, and list its folder.")
        if column := next((name for name in _FOR_VIDEO if getattr(row, name) not in (None, ())), None):
            raise InputError(f'sources.csv: {row.uri} has "{column}", which is for videos. Empty that cell.')
        path = project.locate(row.uri)
        if path.resolve() not in found:
            name = name_of(path)
            names[name] += 1
            found[path.resolve()] = ListedCollection(
                f"{name}~{names[name]}" if names[name] > 1 else name, row, path
            )
    return list(found.values())


def name_of(path: Path) -> str:
    name = path.resolve().name if path.name in ("", "..") else path.name
    return Path(name).stem if path.suffix.lower() in (".yaml", ".yml", ".csv", ".xml") else name
