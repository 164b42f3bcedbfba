"""Clips and pictures that are cut when a reviewer asks for them. None of them enters the project."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.media import ClipSpec, Span
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.record import digest
from sonoforge.schemas.results import History
from sonoforge.schemas.sources import is_transcript
from sonoforge.schemas.tables import CandidateEntry, EventEntry, SourceEntry
from sonoforge.tasks.sources.addresses import is_url
from sonoforge.tasks.sources.remote import RemoteVideo
from sonoforge.tasks.video.clips import cut_clip
from sonoforge.tasks.video.excerpts import cut_excerpt, cut_still
from sonoforge.tasks.video.probe import probe
from sonoforge.warehouse.clips import MATERIALIZED, remade_name
from sonoforge.warehouse.files import staged
from sonoforge.warehouse.project import Project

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
        video, spec = self.video(history.source), _spec(history)
        spec = spec.model_copy(update={"end_s": min(spec.end_s, spec.start_s + _LONGEST_S)})
        return self._made(video, spec, ".mp4", lambda target: cut_clip(video, probe(video), spec, target))

    def excerpt(self, history: History) -> Path:
        video, span = self.video(history.source), heard_span(history)
        return self._made(video, span, ".mp4", lambda target: cut_excerpt(video, probe(video), span, target))

    def still(self, source: SourceEntry, time_s: float) -> Path:
        video = self.video(source)
        return self._made(
            video, time_s, ".jpg", lambda target: cut_still(video, probe(video), time_s, target)
        )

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

    def _made(self, video: Path, what: object, suffix: str, make: Callable[[Path], object]) -> Path:
        target = self.folder / f"{digest(str(video), video.stat().st_mtime_ns, what)}{suffix}"
        if not target.exists():
            with self._cutting:
                if not target.exists():
                    self._make_room()
                    with staged(target) as temporary:
                        make(temporary)
        return target

    def _make_room(self) -> None:
        try:
            files = sorted(self.folder.glob("[!.]*"), key=lambda file: file.stat().st_mtime)
        except FileNotFoundError:
            return
        for file in files[:-_KEPT_FILES]:
            file.unlink(missing_ok=True)


def _spec(history: History) -> ClipSpec:
    return ClipSpec(**{name: getattr(history.candidate, name) for name in ClipSpec.model_fields})
