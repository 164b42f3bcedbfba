"""The splits that the releases have published, which outlast splits.csv and the project's secret."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sonoforge.warehouse.files import DamagedError
from sonoforge.warehouse.parquet import read_table
from sonoforge.warehouse.releases import Release, list_releases

logger = logging.getLogger(__name__)


class Released(NamedTuple):
    """A source that had a split in a release."""

    release: str
    has_questions: bool
    video_id: str
    split: str
    checksum: str | None
    uri: str
    """Of a local file, only a pseudonym may be left."""
    category: str


def released_splits(root: Path) -> Iterator[Released]:
    """Every released source, the newest release first. Repairs only repeat older splits, and are skipped."""
    for release in reversed(list_releases(root)):
        try:
            if not release.manifest.origin.startswith("repair"):
                yield from _sources(release)
        except DamagedError as error:
            logger.warning("The splits of %s are neither restored nor guarded. %s", release.name, error)


def _sources(release: Release) -> list[Released]:
    asked = {name for file in release.data_files for name in read_table(file)["source_id"].to_pylist()}
    table = read_table(release.audit / "sources.parquet")
    columns = (table[name].to_pylist() for name in ("source_id", *Released._fields[2:]))
    sources = (Released(release.name, name in asked, *rest) for name, *rest in zip(*columns, strict=True))
    return [each for each in sources if each.split]
