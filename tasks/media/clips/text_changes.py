"""Finds the places in a video where text may have come or gone from one frame to the next.

The difference of the two frames shows such text alone, without the ruler or the tissue that it lies on.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.media import Rect
from sonoforge.tasks.media.scans.box import Box
from sonoforge.tasks.media.text.ocr import Rgb
from sonoforge.tasks.media.text.strokes import CELL, shrunk, upright_strokes

# In cells: a short word, and how far around a change the detector is shown the picture.
_WORD, _AROUND = (6, 2), 10
# A sudden change has this many times the strokes that are usual at its place, and this many levels more.
_FACTOR, _STEP = 2, 2
# Text that comes and goes makes two changes, so the third largest is a usual one.
_RANK = 3


class TextChange(NamedTuple):
    suddenness: float
    """How many times the change exceeds what is usual at its place; above 1."""
    place: Box
    before: Rgb
    after: Rgb

    @property
    def difference(self) -> Rgb:
        return _difference(self.before, self.after)


class Changes:
    """Watches a video's frames for sudden changes. It is given them in batches, in their order."""

    def __init__(self) -> None:
        self._last: list[Rgb] = []
        self._earlier: list[NDArray[np.float32]] = []

    def sudden(self, batch: list[Rgb], known: Sequence[Rect]) -> list[TextChange]:
        """The changes outside the `known` rectangles, the most sudden first."""
        pairs = list(pairwise(self._last + batch)) if min(batch[0].shape[:2]) >= CELL else []
        details = [_detail(*pair) for pair in pairs]
        recent = self._earlier + details
        self._last, self._earlier = batch[-1:], details
        if not pairs:
            return []
        # The batch before counts only if this one is too short to tell what is usual.
        recent = recent[-max(len(details), 2 * _RANK) :]
        usual = np.sort(recent, axis=0)[-_RANK] if len(recent) >= _RANK else np.zeros_like(recent[0])
        found = (
            TextChange(suddenness, place, *pair)
            for pair, detail in zip(pairs, details, strict=True)
            for suddenness, place in _places(detail, usual, known)
        )
        return sorted(found, key=lambda change: -change.suddenness)


def _difference(before: Rgb, after: Rgb) -> Rgb:
    """A picture that is mid-grey where nothing has changed."""
    return np.asarray(cv2.addWeighted(after, 1, before, -1, 128), np.uint8)


def _detail(before: Rgb, after: Rgb) -> NDArray[np.float32]:
    """For each cell, the mean of the strokes that come or go in a word around it, level or turned."""
    cells = shrunk(upright_strokes(_difference(before, after)), CELL).astype(np.float32)
    return np.maximum(cv2.blur(cells, _WORD), cv2.blur(cells, _WORD[::-1]), dtype=np.float32)


def _places(
    detail: NDArray[np.float32], usual: NDArray[np.float32], known: Sequence[Rect]
) -> Iterator[tuple[float, Box]]:
    height, width = detail.shape
    # A jolt of the probe, or a key frame, changes the whole picture.
    jolt = max(float(np.minimum(detail, 4 * usual).sum() / (usual.sum() + 1)), 1)
    suddenness = detail / (_FACTOR * jolt * cv2.dilate(usual, np.ones((3, 3), np.uint8)) + _STEP)
    for rect in known:
        suddenness[Box.of(rect, width, height).grown(1, 1, width, height).window] = 0
    joined = cv2.dilate((suddenness > 1).view(np.uint8), np.ones((2 * _AROUND + 1,) * 2, np.uint8))
    for x, y, w, h, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
        yield (
            float(suddenness[y : y + h, x : x + w].max()),
            Box(CELL * x, CELL * y, CELL * (x + w), CELL * (y + h)),
        )
