"""A video's picture in a few bytes a second, which survive another codec, size or frame rate."""

import base64
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.media import MediaInfo
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.sources import SourceError
from sonoforge.schemas.work import Video
from sonoforge.tasks.media.decoding.frames import Frame, read_frames
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.store import Store

Signature = NDArray[np.uint8]
"""A row for each second: the mean brightness around that time, in each cell of a grid over the frame."""

SIDE = 16
# Raise a number when its stage would give another result for the same input.
_SIGNATURES_VERSION = 2
_TICKS_A_SECOND = 30


class _Stored(Record):
    cells: str
    """Deflated, in base64."""


def keep_signature(project: Project, video: Video, progress: Progress, label: str) -> None:
    """Stores the video's signature now, because its file may be gone by the time that a copy turns up."""
    if video.info.picture is None:
        return
    length_s = video.info.duration_s

    def make() -> _Stored:
        try:
            path = project.root / video.path
            return _packed(measure(path, video.info, lambda done: progress(label, done, length_s)))
        finally:
            progress(label, length_s, length_s)

    # The scenes stage reads the same frames, and says what is wrong with them.
    with suppress(SourceError):
        project.store.result("signatures", _key(video.checksum), _Stored, make)


def signed_frames(project: Project, video: Video) -> Iterator[Frame]:
    """The video's frames. Reading them all leaves its signature in the store, without a second decoding."""
    builder = _SignatureBuilder(video.info.duration_s)
    for frame in read_frames(project.root / video.path, video.info):
        builder.add(frame)
        yield frame
    put_signature(project.store, video.checksum, builder.finish())


def put_signature(store: Store, checksum: str, signature: Signature) -> None:
    store.put("signatures", _key(checksum), _packed(signature))


def _packed(signature: Signature) -> _Stored:
    return _Stored(cells=base64.b64encode(zlib.compress(signature.tobytes())).decode())


def stored_signature(store: Store, checksum: str) -> Signature | None:
    if (stored := store.get("signatures", _key(checksum), _Stored)) is None:
        return None
    return np.frombuffer(zlib.decompress(base64.b64decode(stored.cells)), np.uint8).reshape(-1, SIDE * SIDE)


def measure(path: Path, info: MediaInfo, progress: Callable[[float], None]) -> Signature:
    builder, second = _SignatureBuilder(info.duration_s), 0
    for frame in read_frames(path, info):
        builder.add(frame)
        if frame.time_s >= second + 1:
            progress(min(second := int(frame.time_s), info.duration_s))
    return builder.finish()


class _SignatureBuilder:
    """Averages frames by second. Each counts towards two seconds, so that a trim changes little."""

    def __init__(self, duration_s: float) -> None:
        self._duration_s = duration_s
        self._sums = np.zeros((int(duration_s) + 2, SIDE * SIDE), np.float32)
        self._weights = np.zeros((len(self._sums), 1), np.float32)
        self._tick = 0
        self._shown: Frame | None = None

    def add(self, frame: Frame) -> None:
        self._show_until(frame.time_s)
        self._shown = frame

    def finish(self) -> Signature:
        self._show_until(self._duration_s)
        seconds = int(self._duration_s) + 1 if self._tick else 0
        return np.asarray((self._sums[:seconds] / self._weights[:seconds].clip(1)).round(), np.uint8)

    def _show_until(self, time_s: float) -> None:
        # Ticks, not frames, are counted: at a variable rate a frame may stay for seconds.
        ticks = range(self._tick, round(min(time_s, self._duration_s) * _TICKS_A_SECOND))
        if self._shown is None or not ticks:
            return
        cells = cv2.resize(self._shown.image[0], (SIDE, SIDE), interpolation=cv2.INTER_AREA).ravel()
        self._tick = ticks.stop
        for second, part in (divmod(each, _TICKS_A_SECOND) for each in ticks):
            shares = np.array([[_TICKS_A_SECOND - part], [part]], np.float32)
            self._sums[second : second + 2] += shares * cells
            self._weights[second : second + 2] += shares


def _key(checksum: str) -> str:
    return digest("signatures", _SIGNATURES_VERSION, checksum)
