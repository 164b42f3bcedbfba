"""Gain: the same tissue grows brighter or darker all over the field at once, and stays so."""

import cv2
import numpy as np

from sonoforge.schemas.observations import Change
from sonoforge.tasks.media.changes.footage import SIDE, Footage
from sonoforge.tasks.media.changes.series import (
    RATE,
    Flags,
    Found,
    Values,
    Verdicts,
    around,
    climbs,
    padded,
    windows,
)
from sonoforge.tasks.media.changes.tracking import Motion

GAINS = (Change.GAIN_UP, Change.GAIN_DOWN)

# Brightness is a natural logarithm of the grey level above black, to which this floor is added.
_FLOOR = 10
_LEAST = 0.11
_SUSPECT = 0.06
_DRIFT = 0.003
_BLOCKS = 10
_MIN_BLOCKS = 10
_WHITE = 240
_HELD = round(1.4 * RATE)
_SLOWEST = 5 * RATE


def _block_means(images: Values) -> Values:
    stacked = images.reshape(-1, SIDE).astype(np.float32)
    means = cv2.resize(stacked, (_BLOCKS, _BLOCKS * len(images)), interpolation=cv2.INTER_AREA)
    return means.reshape(len(images), -1)


def _rises(footage: Footage, motion: Motion) -> tuple[Values, Flags]:
    """By step and block: how much brighter its tissue has become, and whether it holds enough to tell."""
    # Neither black nor white can follow the knob, and lettering or a frozen panel does not.
    telling = footage.inside & footage.lit & (footage.scans < _WHITE) & footage.varying
    marked = footage.scans * telling
    before = np.array(
        [
            cv2.warpAffine(scan, warp, (SIDE, SIDE))
            for scan, warp in zip(footage.scans, motion.warps, strict=False)
        ]
    )
    shared = telling[1:] & np.array(
        [
            cv2.warpAffine(scan, warp, (SIDE, SIDE), flags=cv2.INTER_NEAREST) > 0
            for scan, warp in zip(marked, motion.warps, strict=False)
        ]
    )
    share = _block_means(shared)
    old, new = (
        np.log((_block_means(scans * shared) / share.clip(0.01) - footage.black).clip(0) + _FLOOR)
        for scans in (before, footage.scans[1:])
    )
    return new - old, share > 0.3


def _median(values: Values, counted: Flags) -> Values:
    """Along the last axis, of the values that count. 0 where hardly any do."""
    ordered, count = np.sort(np.where(counted, values, np.inf)), counted.sum(axis=-1, keepdims=True)
    middle = (np.take_along_axis(ordered, (count - odd).clip(0) // 2, axis=-1) for odd in (0, 1))
    return np.where(count >= 3, sum(middle) / 2, 0)[..., 0]


def find_gains(footage: Footage, motion: Motion, verdicts: Verdicts) -> None:
    rises, counted = _rises(footage, motion)
    steps = _median(rises, counted)
    verdicts.doubt(GAINS, np.append(counted.sum(axis=1) < _MIN_BLOCKS, True))
    toll = _DRIFT + 0.5 * np.median(windows(np.abs(steps), 3 * RATE), axis=1)
    bands = _median(*(each.reshape(-1, _BLOCKS // 2, 2 * _BLOCKS) for each in (rises, counted))).T
    for change, sign in zip(GAINS, (1, -1), strict=True):
        for first, last in climbs(sign * steps, toll, _SUSPECT):
            span, size = padded(steps, first, last), abs(float(steps[first:last].sum()))
            part = slice(first, last)
            each = sign * (rises[part] * counted[part]).sum(axis=0)[counted[part].mean(axis=0) > 0.6] / size
            undone = -min(
                np.cumsum(sign * way[:_HELD]).min(initial=0) for way in (steps[last:], steps[:first][::-1])
            )
            if size >= _LEAST and last - first <= _SLOWEST and _is_the_knob(each, undone / size):
                verdicts.found.append(Found(change, *span, size / _LEAST))
            else:
                verdicts.doubt([change], around(*span))
        # A slider for one depth changes only some rows, and people call that gain too.
        for band in bands:
            for first, last in climbs(sign * band, 2 * toll, 2 * _LEAST):
                verdicts.doubt([change], around(first, last))


def _is_the_knob(rises: Values, undone: float) -> bool:
    """Each block's rise, from the top down, and the fall just before or after, are shares of the whole rise.

    A shadow that passes changes only a part, and better contact spares the layers next to the probe.
    """
    if len(rises) < _MIN_BLOCKS or np.median(rises[: len(rises) // 4]) < 0.4:
        return False
    agreeing = np.mean(rises > 0.25)
    return bool((agreeing > 0.9 and undone < 0.55) or (agreeing > 0.77 and undone < 0.25))
