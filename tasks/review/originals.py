"""Finds the file that an image was built from. Only what a listed collection names is ever opened."""

import threading
from pathlib import Path
from typing import NamedTuple

from sonoforge.schemas.chest import ChestCollection, Radiograph
from sonoforge.schemas.errors import InputError, SonoforgeError
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.tables import SourceEntry
from sonoforge.tasks.chest.inputs import finding as chest
from sonoforge.tasks.fetal.layouts import finding as fetal
from sonoforge.tasks.images.collections import listings
from sonoforge.warehouse.files import checksum
from sonoforge.warehouse.project import Project


class NoOriginalError(SonoforgeError):
    """The image is not on this machine as it was built from."""


class Original(NamedTuple):
    folder: str
    name: str
    film: tuple[ChestCollection, Radiograph] | None = None

    @property
    def file(self) -> Path:
        return Path(self.folder, self.name)


class Originals:
    """Each collection is read once, when one of its images is first asked for."""

    def __init__(self) -> None:
        self._collections: dict[Path, dict[str, Original]] = {}
        self._reading = threading.Lock()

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
                    self._collections[path] = _read(project.kind, path)
        except InputError as error:
            raise NoOriginalError(f"The original of {source.uri} cannot be found. {error}") from error
        original = self._collections[path].get(name)
        if original is None or not original.file.is_file():
            raise NoOriginalError(f"{name} is no longer in {collection}. Restore it, or build again.")
        if checksum(original.file) != source.checksum:
            raise NoOriginalError(f"{source.uri} has changed since the last build. Build again.")
        return original


def _read(kind: Kind, path: Path) -> dict[str, Original]:
    if kind is Kind.FETAL:
        scans = fetal.read_collection(path)
        return {each.path: Original(scans.folder, each.path) for each in scans.images}
    films = chest.read_collection(path)
    return {
        each.image: Original(films.folder, each.image, (films, each))
        for each in films.radiographs
        if each.image and not each.problem
    }
