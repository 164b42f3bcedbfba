"""What is kept of a frame, and the scan of one scene as arrays over time."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.schemas.media import Rect
from sonoforge.tasks.media.changes.series import RATE, Flags, Values, lasting, windows
from sonoforge.tasks.media.decoding.frames import Image

SIDE = 80
"""The scan is brought to a square of this size, whatever its shape."""
SHARP_EVERY = 3
"""Thin lines need the whole frame, which is kept for one tick in so many."""

_ABOVE_BLACK = 4
_MIN_LIT = 0.08
_LONGEST_BLANK = RATE


class Sample(NamedTuple):
    luma: Image
    """At half the frame's size."""
    chroma: Image
    """U and V, at a quarter of the frame's size."""
    sharp: Image | None


def sample_of(image: Image, tick: int) -> Sample:
    _, height, width = image.shape
    # OpenCV is fast where a size is halved exactly.
    even = image[0, : height // 4 * 4, : width // 4 * 4]
    luma = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    chroma = image[1:, 2 : height // 4 * 4 : 4, 2 : width // 4 * 4 : 4].copy()
    return Sample(np.asarray(luma, np.uint8), chroma, None if tick % SHARP_EVERY else image[0].copy())


def crop(plane: Values, roi: Rect) -> Values:
    """Of the last two axes."""
    rows, columns = roi.window(plane.shape[-1], plane.shape[-2])
    return plane[..., rows, columns]


def _square(plane: Image) -> Values:
    # Two cheap steps, where one with INTER_AREA would cost several times as much.
    doubled = cv2.resize(plane, (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


class Footage:
    """A scanner may blank its picture while it redraws. The picture before stands in for such a one."""

    def __init__(self, samples: Sequence[Sample], roi: Rect) -> None:
        self.roi = roi
        scans = np.array([_square(crop(sample.luma, roi)) for sample in samples])
        self.black = min(float(np.quantile(scans[:: RATE + 1, ::2, ::2], 0.02)), 24)
        lit = (scans[:, ::2, ::2] > self.black + _ABOVE_BLACK).mean(axis=(1, 2))
        is_dim = (lit < _MIN_LIT) | (lit < 0.4 * np.median(windows(lit, _LONGEST_BLANK + 1), axis=1))
        self.dark: Flags = lasting(is_dim, _LONGEST_BLANK + 1)
        """Where there is too little to see."""
        self.blank: Flags = is_dim & ~self.dark
        shown = np.maximum.accumulate(np.where(self.blank, 0, np.arange(len(samples))))
        self.samples = list(samples)
        self.scans: Values = scans[shown]

    def __len__(self) -> int:
        return len(self.scans)

    @cached_property
    def lit(self) -> Flags:
        return self.scans > int(self.black + _ABOVE_BLACK)
