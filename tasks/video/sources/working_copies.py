"""store/working_copies/: the plain videos that stand in for awkward sources in every stage."""

from pathlib import Path

from sonoforge.schemas.media import MediaInfo
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.record import digest
from sonoforge.schemas.work import Video
from sonoforge.tasks.media.decoding.probe import plays
from sonoforge.tasks.media.decoding.working_copy import SUFFIX, Description, describe, write_working_copy
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.store import Store

# Raise a number when its stage would give another result for the same input.
_PROBES_VERSION = 3
_COPIES_VERSION = 2


def described(store: Store, path: Path, checksum: str) -> Description:
    key = digest("probes", _PROBES_VERSION, checksum)
    return store.result("probes", key, Description, lambda: describe(path), path.name)


def readable(project: Project, video: Video, progress: Progress, label: str) -> Video:
    """The video as the stages read it: itself, or its working copy, which is made if need be."""
    store, path = project.store, project.root / video.path
    source = described(store, path, video.checksum)
    found = {"info": source.info, "patient": source.patient, "has_annotation": source.has_annotation}
    if source.is_plain:
        return video.model_copy(update=found)
    key, length_s = digest("working_copies", _COPIES_VERSION, video.checksum), source.info.duration_s
    target = store.path("working_copies", video.checksum, SUFFIX)

    def make() -> MediaInfo:
        try:
            return write_working_copy(
                path, target, lambda done: progress(label, min(done, length_s), length_s)
            )
        finally:
            progress(label, length_s, length_s)

    if not plays(target):
        store.forget("working_copies", key)
    info = store.result("working_copies", key, MediaInfo, make, path.name)
    copy = {"path": target.relative_to(project.root).as_posix(), "info": info, "working_copy": key}
    return video.model_copy(update=found | copy)
