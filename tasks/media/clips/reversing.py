"""Writes a twin's frames forwards or backwards, and tells whether they can be played either way."""

import struct
from collections import deque
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import Interpolation
from numpy.typing import NDArray

from sonoforge.schemas.media import Span
from sonoforge.schemas.record import Record
from sonoforge.tasks.media.decoding.container import corrupt, open_media
from sonoforge.warehouse.files import staged

RATE = 25
"""The frames a second of every twin. At a variable rate, the two would have other frames in the middle."""
# More than the bytes of an MP4's header, and of its index for each frame.
_HEADER, _INDEX = 4096, 32

_SIDE = 192
_BLOCK = 6
# Frames are compared with those 0.12 s before, in which a valve opens and a breath hardly shows.
_LAG = 3
_LIT = 30
_JERK = 0.2
_FLICKER = 30


class Activity(Record):
    """What goes on in a scan while no knob is turned."""

    motion: float
    """The share of the lit picture whose brightness jumps, at the most restless moments."""
    colour: float
    """The share of the picture in which a colour comes or goes, at such moments."""


def rewrite_as_twin(clip: Path, length_s: float, backwards: bool) -> None:
    """Rewrites a clip of key frames at `RATE`. They are copied one at a time, and not encoded again.

    Their number is made odd. Then the middle of each of any number of equal parts lies inside a frame, and
    never between two, so that even sampling takes the same frames in both directions.
    """
    count = max((round(length_s * RATE) - 1) | 1, 1)
    with staged(clip) as ordered:
        with open_media(clip) as container, clip.open("rb") as file:
            places = [
                (each.pos or 0, each.size)
                for stream in container.streams.video
                for each in container.demux(stream)
                if each.size
            ]
            if not places:
                raise corrupt(clip, "holds no frame that can be decoded")
            # A recorder may write no frames while the screen stands still.
            places = (places + places[-1:] * count)[:count]
            options = {"movflags": "+faststart", "fflags": "+bitexact"}
            with av.open(str(ordered), "w", "mp4", options) as output:
                stream = output.add_stream_from_template(container.streams.video[0])
                for number, (start, size) in enumerate(places[::-1] if backwards else places):
                    file.seek(start)
                    packet = av.Packet(file.read(size))
                    packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, RATE), True
                    packet.pts = packet.dts = number
                    packet.duration = 1
                    output.mux(packet)
        # The index's length depends on the order of the frames, and the file's must not.
        spare = sum(size + _INDEX for _, size in places) + _HEADER - ordered.stat().st_size
        with ordered.open("ab") as file:
            file.write(struct.pack(">I4s", spare, b"free").ljust(spare, b"\0"))


def measure_activity(clip: Path, stretches: Sequence[Span]) -> Activity:
    """Looks at these stretches of a forward twin, whose times count from its start."""
    motion, colour = [0.0], [0.0]
    for before, after in _pairs(clip, stretches):
        old, new = (
            each[0].reshape(-1, _BLOCK, _SIDE // _BLOCK, _BLOCK).mean(axis=(1, 3)) for each in (before, after)
        )
        brighter = np.maximum(old, new)
        lit = brighter > _LIT
        motion.append(np.count_nonzero(lit & (np.abs(new - old) > _JERK * brighter)) / max(lit.sum(), 1))
        colour.append(float((np.abs(after[1:] - before[1:]).max(axis=0) > _FLICKER).mean()))
    return Activity(motion=np.quantile(motion, 0.8), colour=np.quantile(colour, 0.9))


def _pairs(clip: Path, stretches: Sequence[Span]) -> Iterator[tuple[NDArray[np.int16], NDArray[np.int16]]]:
    """Small frames in YUV, `_LAG` frames apart within one stretch."""
    recent: deque[NDArray[np.int16]] = deque(maxlen=_LAG + 1)
    with open_media(clip) as container:
        for number, frame in enumerate(container.decode(video=0)):
            if not any(each.start_s <= number / RATE < each.end_s for each in stretches):
                recent.clear()
                continue
            small = frame.reformat(_SIDE, _SIDE, "yuv444p", interpolation=Interpolation.AREA)
            recent.append(small.to_ndarray().astype(np.int16))
            if len(recent) > _LAG:
                yield recent[0], recent[-1]
