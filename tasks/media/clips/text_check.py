"""The check of a finished clip: is there still print in any of its frames?

It shares neither the detector nor the choice of frames with the search that placed the masks.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, TextLine
from sonoforge.tasks.media.clips.cutting import clip_frames
from sonoforge.tasks.media.clips.text_search import batches
from sonoforge.tasks.media.decoding.frames import picture_of
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.media.text.in_picture import read_rows
from sonoforge.tasks.media.text.ocr import Rgb
from sonoforge.tasks.media.text.strokes import Layer, StrokeRow, layers

_READS_PER_BATCH = 3
# A place that has been read is read again once its strokes are this many times as dense.
_FACTOR = 1.4
_NEARBY = np.ones((3, 3), np.uint8)


class _Frame(NamedTuple):
    picture: Rgb
    layers: list[Layer]


def find_leftovers(clip: Path) -> list[TextLine]:
    """The lines that can still be read in a clip, placed in fractions of its own frame."""
    info = probe(clip)
    frames = clip_frames(clip, info, ClipSpec(start_s=0, end_s=info.duration_s, roi=WHOLE_FRAME))
    lines: list[TextLine] = []
    seen = _Seen()
    for batch in batches(frames, picture_of(clip, info).fps):
        waiting = [_Frame(picture, list(layers(picture))) for picture in batch]
        for _ in range(min(_READS_PER_BATCH, len(batch))):
            novelty = [seen.novelty(frame) for frame in waiting]
            if not max(novelty):
                break
            frame = waiting.pop(int(np.argmax(novelty)))
            lines += read_rows(frame.picture, list(seen.take_new(frame)), [line.rect for line in lines])
    return lines


class _Seen:
    """How dense the strokes of each place were when it was last read."""

    def __init__(self) -> None:
        self._limits: dict[int, NDArray[np.float32]] = {}

    def novelty(self, frame: _Frame) -> float:
        """The prominence of the most prominent place that is new, or 0."""
        return max(
            (float(each.prominence[self._new(each)].max(initial=0)) for each in frame.layers), default=0
        )

    def take_new(self, frame: _Frame) -> Iterator[StrokeRow]:
        for layer in frame.layers:
            yield from layer.rows(self._new(layer))
            limit = cv2.dilate(layer.density * (layer.prominence > 1), _NEARBY) * np.float32(_FACTOR)
            self._limits[layer.factor] = np.maximum(self._limits.get(layer.factor, 0), limit)

    def _new(self, layer: Layer) -> NDArray[np.bool_]:
        return (layer.prominence > 1) & (layer.density > self._limits.get(layer.factor, 0))
