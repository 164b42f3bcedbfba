"""A user's own file, and the difference between one that was deleted and a disk that is not there."""

import errno
import os
from itertools import islice
from pathlib import Path

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.sources import Origin, PassingSourceError, SourceError, SourceReason, is_transcript
from sonoforge.schemas.work import Video
from sonoforge.tasks.core.addresses import is_url
from sonoforge.tasks.video.sources.transcripts import probe_transcript
from sonoforge.tasks.video.sources.working_copies import described
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.sources.followed import read_followed


class _Place(Record):
    """Where a file was when it was last read."""

    was_alone: bool
    """In a folder that is no mount point. So deleting the file empties the folder."""


def local_video(project: Project, uri: str) -> Video:
    path = project.locate(uri)
    if cause := unreadable(project, uri):
        raise SourceError(
            SourceReason.MISSING, f"The file cannot be read: {cause}. Restore it, or correct sources.csv."
        )
    try:
        sha256 = project.store.checksum(path)
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        raise PassingSourceError(
            SourceReason.MISSING, f"The file cannot be read to its end: {error.strerror}. Check its disk."
        ) from error
    if is_transcript(uri):
        info = probe_transcript(project, uri, sha256)
    else:
        info = described(project.store, path, sha256).info
    return Video(path=str(path), checksum=sha256, info=info, origin=Origin(title=path.stem))


def unreadable(project: Project, uri: str) -> str | None:
    """Why a file that sources.csv names cannot be opened. Raises if its whole folder has gone away."""
    path = project.locate(uri)
    try:
        path.open("rb").close()
    except OSError as error:
        _check_not_away(project, uri, error)
        return error.strerror
    folder = path.resolve().parent
    place = _Place(was_alone=_entries(folder) == 1 and not os.path.ismount(folder))
    if project.store.get("places", digest(uri), _Place) != place:
        project.store.put("places", digest(uri), place)
    return None


def _check_not_away(project: Project, uri: str, error: OSError) -> None:
    """Stops the build, because going on would withdraw the questions of a video that still exists."""
    place = project.store.get("places", digest(uri), _Place)
    if place is None or isinstance(error, PermissionError | IsADirectoryError):
        return
    folder = project.locate(uri).resolve().parent
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        was_emptied = place.was_alone and folder.is_dir()
        if _entries(folder) or was_emptied or (not folder.exists() and _is_followed(project, folder)):
            return
        cause = "is gone or empty"
    else:
        cause = f"cannot be read ({error.strerror})"
    raise SonoforgeError(
        f"The folder {folder} {cause}, so its disk may not be mounted. The build stops, and nothing is "
        "withdrawn. Bring the folder back, or delete its rows from sources.csv."
    ) from error


def _is_followed(project: Project, folder: Path) -> bool:
    """In a followed folder that is still there, folders may be renamed and deleted like files."""
    lists = (each.uri for each in read_followed(project.root, project.categories) if not is_url(each.uri))
    tops = (project.locate(uri).resolve() for uri in lists)
    nearest = next(parent for parent in folder.parents if parent.exists())
    return bool(_entries(nearest)) and any(nearest.is_relative_to(top) for top in tops)


def _entries(folder: Path) -> int:
    """Counted up to two."""
    try:
        with os.scandir(folder) as entries:
            return len(list(islice(entries, 2)))
    except OSError:
        return 0
