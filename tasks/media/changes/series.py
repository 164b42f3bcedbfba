"""Series with one value for each tick of the observer's clock, and what is found in them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.observations import ScanChange

RATE = 5
"""Ticks a second. Every length of time in this package is in ticks, unless its name ends in `_s`."""

_LONGEST_PAUSE = round(1.4 * RATE)

Flags = NDArray[np.bool_]
Values = NDArray[Any]


class Found(NamedTuple):
    change: ScanChange
    first: int
    """The last tick before it."""
    last: int
    """The first tick after it."""
    size: float
    """As a multiple of the least that is reported."""


class Verdicts:
    """What the detectors have found in a run of ticks, and where they could not tell."""

    def __init__(self, ticks: int) -> None:
        self.found: list[Found] = []
        self.unsure = {change: np.zeros(ticks, np.bool_) for change in ScanChange}

    def doubt(self, changes: Iterable[ScanChange], where: Flags | slice) -> None:
        for change in changes:
            self.unsure[change][where] = True

    def withdraw(self, changes: Iterable[ScanChange], where: Flags) -> None:
        """Something else explains what these changes seem to do there."""
        for change in changes:
            self.unsure[change] |= where
            for each in [each for each in self.found if each.change is change]:
                if where[each.first : each.last + 1].any():
                    self.found.remove(each)
                    self.unsure[change][each.first : each.last + 1] = True

    def add_new(self, found: Iterable[Found]) -> None:
        """Adds those that no change of their kind has been found in yet."""
        for each in found:
            if not self.during([each.change])[around(each.first, each.last)].any():
                self.found.append(each)

    def take(self, other: "Verdicts", start: int) -> None:
        """Adds those on a part of these ticks."""
        self.found += [
            each._replace(first=each.first + start, last=each.last + start) for each in other.found
        ]
        for change, unsure in other.unsure.items():
            self.unsure[change][start : start + len(unsure)] |= unsure

    def during(self, changes: Iterable[ScanChange], margin: int = 0) -> Flags:
        wanted, flags = set(changes), np.zeros_like(self.unsure[ScanChange.FREEZE])
        for each in self.found:
            flags[around(each.first, each.last, margin)] |= each.change in wanted
        return flags


def around(first: int, last: int, margin: int = 0) -> slice:
    return slice(max(first - margin, 0), last + margin + 1)


def runs(flags: Flags) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def widened(flags: Flags, margin: int) -> Flags:
    return np.asarray(cv2.dilate(flags.astype(np.uint8)[None], np.ones((1, 2 * margin + 1), np.uint8))[0] > 0)


def bridged(flags: Flags, gap: int) -> Flags:
    """With the gaps of at most this length filled, other than those at the ends."""
    filled = flags.copy()
    for start, stop in runs(~flags):
        filled[start:stop] = start > 0 and stop < len(flags) and stop - start <= gap
    return filled


def lasting(flags: Flags, length: int) -> Flags:
    """Without the runs that are shorter than this."""
    kept = flags.copy()
    for start, stop in runs(flags):
        kept[start:stop] = stop - start >= length
    return kept


def windows(values: Values, reach: int) -> Values:
    """For each tick, the values within reach of it, along a new last axis."""
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), mode="reflect")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)


def climbs(steps: Values, toll: Values | float, least: float) -> list[tuple[int, int]]:
    """The first and last tick of each stretch over which a level climbs by at least so much.

    `steps` are its changes from tick to tick. Each pays a toll, so that drift adds up to nothing, while
    a pause between two clicks of a knob is bridged.
    """
    level = np.concatenate([[0], np.cumsum(steps - toll)]).tolist()
    found, foot, peak = [], 0, 0
    for tick, height in enumerate([*level, -np.inf]):
        if height > level[peak]:
            peak = tick
        elif height <= level[foot] or tick - peak > _LONGEST_PAUSE:
            if steps[foot:peak].sum() >= least:
                found.append(_without_drift(steps, foot, peak))
            foot = peak = min(range(peak, min(tick + 1, len(level))), key=level.__getitem__)
            peak = max(range(foot, min(tick + 1, len(level))), key=level.__getitem__)
    return found


def _without_drift(steps: Values, first: int, last: int) -> tuple[int, int]:
    """A climb from its first steep step to its last."""
    ordered = np.sort(steps[first:last].clip(0))
    # Half of the climb is made in steps at least as high as this one.
    usual = ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)]
    steep = first + np.flatnonzero(steps[first:last] >= 0.33 * usual)
    return int(steep[0]), int(steep[-1]) + 1


def padded(steps: Values, first: int, last: int) -> tuple[int, int]:
    """A climb with its ends, which are lost in the noise where a knob is turned smoothly."""
    climb = steps[first:last]
    is_smooth = len(climb) > 2 and np.median(climb) > 0.4 * climb.mean()
    margin = 4 if is_smooth else 1
    return max(first - margin, 0), min(last + margin, len(steps))


def undone(steps: Values, first: int, last: int, reach: int) -> float:
    """The most by which the level has just fallen before a climb, or falls soon after it."""
    return -float(min(np.cumsum(way[:reach]).min(initial=0) for way in (steps[last:], steps[:first][::-1])))
