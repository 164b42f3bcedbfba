"""What is kept of a frame, and the scan of one scene as arrays over time."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.schemas.media import Rect
from sonoforge.tasks.media.changes.series import RATE, Flags, Values, lasting, runs, windows
from sonoforge.tasks.media.decoding.frames import Image

SIDE = 80
"""The scan is brought to a square of this size, whatever its shape."""
SHARP_EVERY = 3
"""Thin lines need the whole frame, which is kept for one tick in so many."""
REPEATED = 0.998
"""Two patterns that correlate so well are one picture."""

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


class ScanFootage:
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

    def bridging(self, steps: Flags) -> Flags:
        """These steps from a tick to the next, with each that leads into a blank moved to its end."""
        moved: Flags = steps & ~np.append(self.blank[1:], False)
        for start, stop in runs(self.blank):
            moved[stop - 1] = steps[max(start - 1, 0) : stop].any()
        return moved

    @cached_property
    def lit(self) -> Flags:
        return self.scans > int(self.black + _ABOVE_BLACK)

    @cached_property
    def inside(self) -> Flags:
        """The lit field without its outline, which stays where it is whatever the tissue does."""
        gaps, rim = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)
        inside: Flags = (
            np.array([cv2.erode(cv2.dilate(lit, gaps), rim) for lit in self.lit.view(np.uint8)]) > 0
        )
        # In water or gel there are only lone echoes, of wires or a needle, and no outline.
        for tick in np.flatnonzero(self.dark):
            inside[tick] = cv2.dilate((self.lit[tick] & self.varying).view(np.uint8), rim) > 0
        return inside

    @cached_property
    def varying(self) -> Flags:
        """All but what is printed on the screen."""
        return np.asarray(np.ptp(self.scans, axis=0) > 0.1 * self.scans.max(axis=0))

    @cached_property
    def rows(self) -> tuple[int, int]:
        """The field's first row, where the probe is, and the row below its last."""
        used = np.flatnonzero(self.inside[::RATE].mean(axis=(0, 2)) > 0.04)
        return (max(int(used[0]) - 2, 0), int(used[-1]) + 3) if len(used) else (0, SIDE)

    @cached_property
    def patterns(self) -> Values:
        """Structures larger than speckle, all at one contrast, so that the gain does not weigh."""
        patterns = np.empty(self.scans.shape, np.float32)
        for pattern, scan, inside in zip(patterns, self.scans, self.inside, strict=True):
            grey = scan.astype(np.float32)
            band = (cv2.GaussianBlur(grey, (3, 3), 0.8) - cv2.blur(grey, (7, 7))) * inside
            cv2.divide(band, cv2.sqrt(cv2.blur(band * band, (11, 11)) + 0.5), pattern)
        return patterns

    @cached_property
    def steadiness(self) -> Values:
        """How well each pattern correlates with the next."""
        return likeness(self.patterns, 1)

    @cached_property
    def usual_steadiness(self) -> Values:
        """Of the live pictures in the seconds around each step."""
        live = np.where(self.steadiness > REPEATED, 0.9, self.steadiness)
        return np.asarray(np.median(windows(live, 2 * RATE), axis=1))


def likeness(patterns: Values, lag: int) -> Values:
    """The correlation of each pattern with the one so many ticks later."""
    energy = np.sqrt(np.einsum("tyx,tyx->t", patterns, patterns)) + 1e-3
    return np.asarray(np.einsum("tyx,tyx->t", patterns[:-lag], patterns[lag:]) / energy[:-lag] / energy[lag:])
