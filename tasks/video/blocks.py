"""Finds rows of print that are set tightly one above the other, as a scanner lists its settings.

The detector needs space between lines. It outlines such a block as one, which cannot be read, or not at all.
"""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.tasks.video.ocr import Rgb
from sonoforge.tasks.video.roi import Box

# Levels from one pixel to the next but one. The beam blurs echoes sideways, so few are as steep.
_STEEP = 90
# In pixels, like the heights: gaps between letters, and between rows, that do not part a block.
_GAPS = np.ones((7, 15), np.uint8)
_MIN_ROW, _MAX_ROW = 6, 32
# Between two rows lie only the tails of letters, or the edges of a frame.
_VALLEY = 0.35


def find_blocks(picture: Rgb) -> Iterator[list[Box]]:
    """The rows of each. They only look like print, so they have to be read."""
    red, green, blue = cv2.split(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8)))
    steps = np.maximum(np.maximum(red, green), blue)
    joined = cv2.dilate((steps > _STEEP).view(np.uint8), _GAPS)
    # Several times as fast as labelling each pixel.
    for contour in cv2.findContours(joined, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(contour)
        is_hole = cv2.contourArea(contour, oriented=True) > 0
        if h > 2 * _MIN_ROW + len(_GAPS) and not is_hole:
            inside = cv2.fillPoly(np.zeros((h, w), np.uint8), [contour - (x, y)], (1,))
            own = steps[y : y + h, x : x + w] * inside
            rows = list(_rows(own > max(_STEEP, own.max() // 2), x, y))
            if len(rows) > 1:
                yield rows


def _rows(strokes: NDArray[np.bool_], x: int, y: int) -> Iterator[Box]:
    for top, bottom in _bands(strokes.sum(axis=1)):
        if _MIN_ROW <= bottom - top <= _MAX_ROW:
            columns = np.flatnonzero(strokes[top:bottom].mean(axis=0) > 0.15)
            if len(columns):
                yield Box(x + int(columns[0]), y + top, x + int(columns[-1]) + 1, y + bottom)


def _bands(counts: NDArray[Any]) -> list[list[int]]:
    """The stretches between those lines of pixels that cross far fewer strokes than some on either side."""
    near = np.lib.stride_tricks.sliding_window_view(np.pad(counts, _MIN_ROW), _MIN_ROW).max(axis=1)
    above, below = near[: len(counts)], near[_MIN_ROW + 1 :]
    is_print = counts > _VALLEY * np.minimum(above, below)
    edges: list[list[int]] = (
        np.flatnonzero(np.diff(is_print, prepend=False, append=False)).reshape(-1, 2).tolist()
    )
    return edges
