"""What the latest build found, whether or not it published."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from sonoforge.schemas.record import Record
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.tables import Log, Trail, WordEntry
from sonoforge.warehouse.files import remove
from sonoforge.warehouse.parquet import write_bundle, write_rows
from sonoforge.warehouse.store import Store


class LastBuild(Record):
    tables: str
    """The name of the folder that holds its Parquet files."""
    has_trail: bool
    """Whether it stored its verdicts here, since no release has them."""
    fingerprint: str | None
    """A hash of the build's inputs. None if it left work undone."""
    result: BuildResult
    inputs: dict[str, str] = {}
    """A hash of each input by name, from which a plan tells what has changed."""

    def folder(self, store: Store) -> Path:
        return store.folder / "tables" / self.tables


def read_last_build(store: Store) -> LastBuild | None:
    last = store.get("builds", "last", LastBuild)
    return last if last and last.folder(store).is_dir() else None


def write_last_build(
    store: Store,
    result: BuildResult,
    fingerprint: str | None,
    log: Log,
    words: Sequence[WordEntry],
    trail: Trail | None,
    inputs: Mapping[str, str] | None = None,
) -> None:
    last = LastBuild(
        tables=uuid.uuid4().hex,
        has_trail=trail is not None,
        fingerprint=fingerprint,
        result=result,
        inputs=dict(inputs or {}),
    )
    folder = last.folder(store)
    write_bundle(folder, log)
    write_rows(folder / "words.parquet", WordEntry, words)
    if trail is not None:
        write_bundle(folder, trail)
    store.put("builds", "last", last)
    for older in folder.parent.iterdir():
        if older != folder:
            remove(older)
