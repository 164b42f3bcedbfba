"""Gain: the same tissue grows brighter or darker all over the field at once, and stays so."""

from collections.abc import Iterator

import cv2
import numpy as np

from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.footage import SIDE, ScanFootage
from sonoforge.tasks.media.changes.pooled_gain import GAINS, by_the_pools, rise_across
from sonoforge.tasks.media.changes.pooling import Pools
from sonoforge.tasks.media.changes.series import (
    RATE,
    Flags,
    Found,
    Values,
    Verdicts,
    around,
    climbs,
    padded,
    undone,
    windows,
)
from sonoforge.tasks.media.changes.tracking import Motion

# Brightness is a natural logarithm of the grey level above black, to which this floor is added.
_FLOOR = 10
_LEAST = 0.1
_SUSPECT = 0.04
_DRIFT = 0.002
_BLOCKS = 10
_MIN_BLOCKS = 10
_WHITE = 240
_SAME_VIEW = 0.7
_HELD = round(1.4 * RATE)
_SLOWEST = 5 * RATE


def _block_means(images: Values) -> Values:
    stacked = images.reshape(-1, SIDE).astype(np.float32)
    means = cv2.resize(stacked, (_BLOCKS, _BLOCKS * len(images)), interpolation=cv2.INTER_AREA)
    return means.reshape(len(images), -1)


def _rises(footage: ScanFootage, motion: Motion) -> tuple[Values, Flags]:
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


def _joint(rises: Values, counted: Flags) -> Values:
    """The median rise, which counts in full only if nearly all blocks go the same way."""
    usual = _median(rises, counted)
    together = (counted & (rises * usual[..., None] > 0)).sum(axis=-1) / counted.sum(axis=-1).clip(1)
    return np.asarray(usual * ((together - 0.5) / 0.4).clip(0, 1))


def find_gains(footage: ScanFootage, motion: Motion, pools: Pools, verdicts: Verdicts) -> None:
    verdicts.add_new(by_the_pools(pools, verdicts))
    rises, counted = _rises(footage, motion)
    verdicts.doubt(GAINS, np.append(counted.sum(axis=1) < _MIN_BLOCKS, True))
    # Fast breathing loses the tissue all the time, and that says nothing of the probe.
    is_lost = motion.is_lost & (footage.steadiness < 0.8 * footage.usual_steadiness)
    # Another view has another brightness.
    jumps = motion.beside_jumps
    for change, sign in zip(GAINS, (1, -1), strict=True):
        for found in _followed(change, sign * rises, counted, is_lost, verdicts):
            span, pooled = around(found.first, found.last), rise_across(pools, found.first, found.last)
            is_as_before = (
                pooled and pooled.likeness > _SAME_VIEW and sign * pooled.size < 0.3 * found.size * _LEAST
            )
            if is_as_before or jumps[span].any():
                verdicts.doubt([change], span)
            else:
                verdicts.add_new([found])


def _followed(
    change: ScanChange, rises: Values, counted: Flags, is_lost: Flags, verdicts: Verdicts
) -> Iterator[Found]:
    usual = _median(rises, counted)
    steps = _joint(rises, counted)
    toll = _DRIFT + 0.5 * np.median(windows(np.abs(steps), 3 * RATE), axis=1)
    for first, last in climbs(steps, toll, _SUSPECT):
        part, span = slice(first, last), padded(steps, first, last)
        size = float(usual[part].sum())
        blocks = (rises[part] * counted[part]).sum(axis=0)[counted[part].mean(axis=0) > 0.6]
        is_followed = usual[part][is_lost[part]].sum() < 0.6 * size
        is_plain = size >= _LEAST and last - first <= _SLOWEST and len(blocks) >= _MIN_BLOCKS
        if is_plain and _is_the_knob(blocks, size, undone(steps, first, last, _HELD), is_followed):
            yield Found(change, *span, size / _LEAST)
        elif len(blocks) < _MIN_BLOCKS or (size >= _LEAST and np.mean(blocks > 0.25 * size) > 0.7):
            # A knob that is turned and turned back leaves nothing in the pools.
            verdicts.doubt([change], around(*span))


def _is_the_knob(blocks: Values, size: float, fall: float, is_followed: bool) -> bool:
    """`blocks` are their rises, from the top down. `fall` is how much of `size` does not last."""
    # Better contact spares the layers next to the probe, and a shadow that passes changes only a part.
    if np.median(blocks[: len(blocks) // 4]) < 0.4 * size:
        return False
    agreeing = np.mean(blocks > 0.25 * size)
    # When the probe is lifted or put down, the tissue comes or goes with the brightness.
    if not is_followed:
        return bool(agreeing > 0.93 and fall < 0.3 * size)
    if agreeing > 0.86:
        return fall < 0.5 * size
    return bool(agreeing > 0.77 and fall < 0.22 * size and size > 1.3 * _LEAST)
