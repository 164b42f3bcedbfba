"""Gain by the pools before and after, which a restless view disturbs less than it does single pictures."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.pooling import HALF, POOL, Pools, best_ramp
from sonoforge.tasks.media.changes.series import RATE, Flags, Found, Values, Verdicts, around

GAINS = (ScanChange.GAIN_UP, ScanChange.GAIN_DOWN)

# Brightness is a natural logarithm of the grey level above black, to which this floor is added.
_FLOOR = 20
_LEAST = 0.085
_SUSPECT = 0.045
_SUSPECT_BAND = 0.17
_BLOCKS = 10
_MIN_BLOCKS = 10
_WHITE = 235
_SAME_VIEW = 0.3
_HELD = round(2.6 * RATE)


class Rise(NamedTuple):
    blocks: Values
    """How much brighter the tissue of each has become, from the top down."""
    likeness: float
    shared: Flags

    @property
    def size(self) -> float:
        return float(np.median(self.blocks))

    @property
    def is_the_knob(self) -> bool:
        if abs(self.size) < _LEAST or self.likeness < _SAME_VIEW:
            return False
        # Better contact spares the layers next to the probe, and a shadow that passes changes only a part.
        shares = self.blocks / self.size
        return bool(np.mean(shares > 0.3) > 0.85 and np.median(shares[: len(shares) // 4]) > 0.4)


def _brightness(grey: Values, black: float) -> Values:
    return np.asarray(np.log((grey - black).clip(0) + _FLOOR))


def rise_across(pools: Pools, first: int, last: int) -> Rise | None:
    """None where too little tissue is seen on both sides."""
    before, after = pools.beside(first, last)
    fit = pools.fit(before, after, 0, sink=2)
    shift = np.array([[1.0, 0, fit.right], [0, 1, fit.down]])
    grey, inside = (
        cv2.warpAffine(each.astype(np.float32), shift, (HALF, HALF)) for each in (before.grey, before.inside)
    )
    shared = (inside > 0) & after.inside & (np.minimum(grey, after.grey) < _WHITE)
    share, old, new = (
        cv2.resize(each * shared, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
        for each in (inside, grey, after.grey)
    )
    counted, in_place = share > 0.4, shared & before.inside
    if np.count_nonzero(counted) < _MIN_BLOCKS or not in_place.any():
        return None
    old, new = (_brightness(each[counted] / share[counted], pools.black) for each in (old, new))
    return Rise(new - old, fit.likeness, in_place)


def by_the_pools(pools: Pools, verdicts: Verdicts) -> Iterator[Found]:
    """Also doubts the gain where the pools differ as by a slow turn, or a slider for one depth."""
    candidates = []
    for first, last in pools.gaps:
        middle = around((first + last) // 2, (first + last) // 2, 1)
        if not (rise := rise_across(pools, first, last)):
            verdicts.doubt(GAINS, middle)
            continue
        bands = np.array([np.median(band) for band in np.array_split(rise.blocks, 4)])
        for change, sign in zip(GAINS, (1, -1), strict=True):
            if sign * rise.size > _SUSPECT or (sign * bands).max() > _SUSPECT_BAND:
                verdicts.doubt([change], middle)
        if rise.is_the_knob:
            candidates.append((first, last, rise))
    taken: list[Found] = []
    for first, last, rise in sorted(candidates, key=lambda each: -abs(each[2].size)):
        is_new = all(last < other.first or other.last < first for other in taken)
        if is_new and (found := _timed(pools, first, last, rise)):
            taken.append(found)
            yield found


def _timed(pools: Pools, first: int, last: int, rise: Rise) -> Found | None:
    """A knob takes the brightness from one level to another, and both last."""
    origin = max(first - POOL, 0)
    levels = _brightness(pools.greys[:, rise.shared], pools.black).mean(axis=1)
    old, new = np.median(levels[origin : first + 1]), np.median(levels[last : last + POOL])
    if (new - old) / rise.size < 0.5:
        return None
    shares = (levels - old) / (new - old)
    start, stop = best_ramp(abs(shares[origin : last + POOL, None] - np.linspace(0, 1, 11)))
    first, last = origin + start, origin + stop
    before, after = shares[max(first - _HELD, 0) : first + 1], shares[last : last + _HELD]
    if last - first > 3.2 * RATE or min(len(before), len(after)) < RATE:
        return None
    # A second's mean is rid of the heartbeat.
    strays = [np.convolve(each, np.ones(RATE) / RATE, "valid") for each in (before, after - 1)]
    if np.sqrt(np.mean(np.concatenate(strays) ** 2)) > 0.3:
        return None
    margin = 3 if last - first <= 1 else 4
    change = ScanChange.GAIN_UP if rise.size > 0 else ScanChange.GAIN_DOWN
    return Found(change, max(first - margin, 0), min(last + margin, len(levels) - 1), abs(rise.size) / _LEAST)
