"""Finds the file that an image was built from. Only what a listed collection names is ever opened."""

import threading
from pathlib import Path

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.tables import CandidateEntry, SourceEntry
from sonoforge.tasks.images.collections import listings
from sonoforge.tasks.images.kind import image_kind
from sonoforge.tasks.images.originals import NoOriginalError, Original, Preview
from sonoforge.tasks.media.pictures.pixels import png_of
from sonoforge.tasks.media.pictures.reading import read_picture
from sonoforge.warehouse.files import checksum
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.snapshot import Snapshot


class Originals:
    """Of one snapshot. Each collection is read once, when one of its images is first asked for."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._collections: dict[Path, dict[str, Original]] = {}
        self._reading = threading.Lock()

    def png(self, project: Project, source: SourceEntry) -> bytes:
        return png_of(read_picture(self.find(project, source).file).pixels)

    def preview(self, project: Project, candidate: CandidateEntry, hide_text: bool = True) -> Preview:
        """It stays in memory, and never enters the project."""
        original = self.find(project, self.snapshot.sources[candidate.source_id])
        return image_kind(project.kind).preview(project, self.snapshot, original, candidate, hide_text)

    def find(self, project: Project, source: SourceEntry) -> Original:
        if source.checksum is None:
            raise NoOriginalError(f"The last build had no picture of {source.uri}. {source.detail}")
        collection, _, name = source.uri.partition("/")
        try:
            path = next((each.path for each in listings(project) if each.name == collection), None)
            if path is None:
                raise NoOriginalError(f"sources.csv no longer lists {collection}. Add it again.")
            with self._reading:
                if path not in self._collections:
                    self._collections[path] = image_kind(project.kind).originals(path)
        except InputError as error:
            raise NoOriginalError(f"The original of {source.uri} cannot be found. {error}") from error
        original = self._collections[path].get(name)
        if original is None or not original.file.is_file():
            raise NoOriginalError(f"{name} is no longer in {collection}. Restore it, or build again.")
        if checksum(original.file) != source.checksum:
            raise NoOriginalError(f"{source.uri} has changed since the last build. Build again.")
        return original
