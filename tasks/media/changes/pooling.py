"""The scan averaged over two seconds, in which a beat, a tremor and speckle cancel out."""

from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.tasks.media.changes.footage import SIDE, ScanFootage
from sonoforge.tasks.media.changes.series import RATE, Flags, Values, runs

POOL = 2 * RATE
HALF = SIDE // 2
"""The side of a pooled picture."""

# Half of the time that is left between two pools for a knob to be turned in.
_GAP = 6
_EVERY = 3
_SHORTEST = RATE
_SLIDE = HALF // 5
_SAME_VIEW = 0.5


class Pool(NamedTuple):
    grey: Values
    inside: Flags
    pattern: Values


class PoolFit(NamedTuple):
    likeness: float
    right: int
    down: int


class Pools:
    def __init__(self, footage: ScanFootage) -> None:
        self.black, self._top = footage.black, footage.rows[0] / 2
        self.greys, self.insides = (
            cv2.resize(
                each.reshape(-1, SIDE).astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
            ).reshape(-1, HALF, HALF)
            for each in (footage.scans, footage.inside & footage.varying)
        )
        ends = range(_SHORTEST, len(footage) - 2 * _GAP - _SHORTEST, _EVERY)
        self.gaps = [(first, first + 2 * _GAP) for first in ends]
        """The first and last tick of times across which to compare. They overlap."""
        self._pools: dict[tuple[int, int], Pool] = {}

    def between(self, start: int, stop: int) -> Pool:
        if (start, stop) not in self._pools:
            grey = self.greys[start:stop].mean(axis=0)
            inside = self.insides[start:stop].mean(axis=0) > 0.6
            weights = inside.astype(np.float32)
            around = cv2.blur(grey * weights, (7, 7)) / (cv2.blur(weights, (7, 7)) + 1e-3)
            band = (grey - around) * weights
            pattern = band / np.sqrt(cv2.blur(band * band, (9, 9)) + 1)
            self._pools[start, stop] = Pool(grey, inside, pattern)
        return self._pools[start, stop]

    def beside(self, first: int, last: int) -> tuple[Pool, Pool]:
        """The pool that ends with the one tick, and that which begins with the other."""
        return self.between(max(first + 1 - POOL, 0), first + 1), self.between(last, last + POOL)

    def where_the_view_changes(self, ticks: Flags) -> Flags:
        """Of these runs of ticks. Two single pictures do not tell, since those of a restless view differ."""
        changing = ticks.copy()
        for start, stop in runs(ticks):
            changing[start:stop] = self.fit(*self.beside(start, stop - 1), 0).likeness < _SAME_VIEW
        return changing

    def fit(self, before: Pool, after: Pool, scale: float, sink: int = 1, across: float = 1) -> PoolFit:
        """How well they match if the tissue has grown about the probe's face by this logarithm.

        It may also have slid sideways, and by `sink` rows up or down. `across` is the share of the growth
        that is sideways too.
        """
        wide, close = (before, after) if scale >= 0 else (after, before)
        x, y = np.exp(abs(scale) * np.array([across, 1]))
        warp = np.array([[x, 0, (1 - x) * (HALF - 1) / 2 + _SLIDE], [0, y, (1 - y) * self._top + sink]])
        grown = cv2.warpAffine(wide.pattern, warp, (HALF + 2 * _SLIDE, HALF + 2 * sink))
        _, best, _, (column, row) = cv2.minMaxLoc(
            cv2.matchTemplate(grown, close.pattern, cv2.TM_CCORR_NORMED)
        )
        return PoolFit(best, _SLIDE - column, sink - row)


def best_ramp(costs: Values) -> tuple[int, int]:
    """The last tick at the first level and the first tick at the last, for an even climb that costs least.

    `costs` are by tick and level.
    """
    ticks, levels = costs.shape
    firsts, lasts = np.triu_indices(ticks, 1)
    shares = ((np.arange(ticks) - firsts[:, None]) / (lasts - firsts)[:, None]).clip(0, 1)
    best = costs[np.arange(ticks), np.rint(shares * (levels - 1)).astype(int)].sum(axis=1).argmin()
    return int(firsts[best]), int(lasts[best])
