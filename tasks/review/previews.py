"""Clips and pictures that are cut when a reviewer asks for them. None of them enters the project."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.media import ClipSpec, MediaInfo, Span
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.record import digest
from sonoforge.schemas.results import History
from sonoforge.schemas.sources import Origin, is_transcript
from sonoforge.schemas.tables import CandidateEntry, EventEntry, SourceEntry
from sonoforge.schemas.work import Video
from sonoforge.tasks.core.addresses import is_url
from sonoforge.tasks.media.clips.cutting import cut_clip, cut_excerpt, cut_still
from sonoforge.tasks.video.sources.local import described, readable
from sonoforge.tasks.video.sources.remote import RemoteVideo
from sonoforge.warehouse.clips import MATERIALIZED, remade_name
from sonoforge.warehouse.files import staged
from sonoforge.warehouse.project import Project

T = TypeVar("T")
_CONTEXT_S = 3
_LONGEST_S = 180
_KEPT_FILES = 300


class NoVideoError(SonoforgeError):
    """The source's video is not on this machine as it was built from."""


def heard_span(history: History) -> Span:
    """The clip and the narration that it cites, with a little before and after."""
    parts: list[CandidateEntry | EventEntry] = [history.candidate, *history.events]
    start = max(min(part.start_s for part in parts) - _CONTEXT_S, 0)
    return Span(start_s=start, end_s=min(max(part.end_s for part in parts) + _CONTEXT_S, start + _LONGEST_S))


@dataclass
class Previews:
    project: Project
    folder: Path
    _cutting: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))

    def finished_clip(self, history: History) -> Path | None:
        """The file that was published or materialized."""
        remade = f"{MATERIALIZED}/{remade_name(history.source.video_id, _spec(history))}"
        places = (self.project.root / name for name in (history.clip, remade) if name)
        return next((path for path in places if path.is_file() and self._is_media(path)), None)

    def clip(self, history: History) -> Path:
        if finished := self.finished_clip(history):
            return finished
        spec = _spec(history)
        spec = spec.model_copy(update={"end_s": min(spec.end_s, spec.start_s + _LONGEST_S)})
        return self._made(history.source, cut_clip, spec, ".mp4")

    def excerpt(self, history: History) -> Path:
        return self._made(history.source, cut_excerpt, heard_span(history), ".mp4")

    def still(self, source: SourceEntry, time_s: float) -> Path:
        return self._made(source, cut_still, time_s, ".jpg")

    def video(self, source: SourceEntry, verify: bool = True) -> Path:
        """Without `verify`, it is quick whatever the file's size."""
        if is_transcript(source.uri):
            raise NoVideoError("The source is a transcript, so no picture was seen. Add its video for clips.")
        if is_url(source.uri):
            if source.checksum:
                named = self.project.store.path("media", source.checksum, "")
                if found := next(named.parent.glob(f"{named.name}.*"), None):
                    return found
            elif stored := RemoteVideo(self.project, source.uri, no_progress).stored():
                return self.project.root / stored.path
            command = "build" if source.checksum else "materialize"
            raise NoVideoError(f"The video is not downloaded. `sonoforge {command}` fetches it.")
        path = self.project.locate(source.uri)
        if not path.is_file():
            raise NoVideoError(f"{path.name} is no longer where sources.csv says. Restore it.")
        if verify and self.project.store.checksum(path) != source.checksum:
            raise NoVideoError(f"{path.name} has changed since the last build. Build again.")
        return path

    def _is_media(self, path: Path) -> bool:
        """A release may have come from anyone, and name any file."""
        folders = ((self.project.root / name).resolve() for name in ("releases", MATERIALIZED))
        return path.suffix == ".mp4" and any(map(path.resolve().is_relative_to, folders))

    def _made(
        self, source: SourceEntry, cut: Callable[[Path, MediaInfo, T, Path], object], what: T, suffix: str
    ) -> Path:
        file = self.video(source)
        target = self.folder / f"{digest(str(file), file.stat().st_mtime_ns, what)}{suffix}"
        if not target.exists():
            with self._cutting:
                if not target.exists():
                    self._make_room()
                    video = self._readable(file, source.checksum or self.project.store.checksum(file))
                    with staged(target) as temporary:
                        cut(self.project.root / video.path, video.info, what, temporary)
        return target

    def _readable(self, file: Path, checksum: str) -> Video:
        """What the build has read of this file. A working copy that is gone is made again."""
        info = described(self.project.store, file, checksum).info
        video = Video(path=str(file), checksum=checksum, info=info, origin=Origin(title=""))
        return readable(self.project, video, no_progress, "")

    def _make_room(self) -> None:
        try:
            files = sorted(self.folder.glob("[!.]*"), key=lambda file: file.stat().st_mtime)
        except FileNotFoundError:
            return
        for file in files[:-_KEPT_FILES]:
            file.unlink(missing_ok=True)


def _spec(history: History) -> ClipSpec:
    return ClipSpec(**{name: getattr(history.candidate, name) for name in ClipSpec.model_fields})
