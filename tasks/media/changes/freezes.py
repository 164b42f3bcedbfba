"""Freezes: live speckle comes to rest, or starts again, while the view stays."""

import cv2
import numpy as np

from sonoforge.schemas.observations import Change
from sonoforge.tasks.media.changes.footage import Footage
from sonoforge.tasks.media.changes.series import RATE, Flags, Found, Verdicts, around, runs

FREEZES = (Change.FREEZE, Change.UNFREEZE)

# Shares of the lit pixels that change by more than an encoder's noise.
_RESTING = 0.03
_LIVE = 0.08
_NOISE = 1
# A recording may stall, or repeat its frames, for about a second.
_SHORTEST = round(1.5 * RATE)
_STALL = round(0.6 * RATE)


def _changed(footage: Footage, first: int, second: int) -> float:
    changed = cv2.absdiff(footage.scans[first], footage.scans[second]) > _NOISE
    lit = footage.lit[first] | footage.lit[second]
    return np.count_nonzero(changed & lit) / max(np.count_nonzero(lit), 1)


def find_freezes(footage: Footage, edits: Flags, verdicts: Verdicts) -> Flags:
    """Gives the ticks at which the picture is frozen. `edits` are those beside a cut to another view."""
    ticks = len(footage)
    steps = np.array([_changed(footage, tick, tick + 1) for tick in range(ticks - 1)])
    rests = steps < _RESTING
    for start, stop in runs(~rests):
        # A key frame redraws a frozen picture with other noise.
        if start > 1 and stop < ticks - 2 and stop - start <= 2:
            difference = cv2.absdiff(footage.scans[start], footage.scans[stop])[footage.lit[start]]
            is_between = rests[start - 2 : start].all() and rests[stop : stop + 2].all()
            rests[start:stop] = is_between and difference.size > 0 and difference.mean() < 2
    frozen = np.zeros(ticks, np.bool_)
    for first, last in runs(rests):
        if last - first < _SHORTEST:
            if last - first >= _STALL:
                verdicts.doubt(FREEZES, around(first, last, 1))
            continue
        frozen[first : last + 1] = True
        sides = (
            (Change.FREEZE, first - 1, steps[max(first - RATE, 0) : first]),
            (Change.UNFREEZE, last, steps[last : last + RATE]),
        )
        is_live = [len(live) == RATE and np.sort(live)[-3] >= _LIVE for _, _, live in sides]
        # A still image that takes the place of the scan is a slide, and so its end is no unfreezing.
        if edits[max(first - 2, 0) : first + 1].any():
            is_live[0] = False
        if edits[last] and not is_live[0]:
            is_live[1] = False
        for (change, tick, live), is_plain in zip(sides, is_live, strict=True):
            if is_plain:
                # An encoder goes on refining a frozen picture for a few frames.
                verdicts.found.append(Found(change, tick - 1, tick + 2, float(np.sort(live)[-3]) / _LIVE))
            elif len(live):
                verdicts.doubt([change], around(tick, tick, RATE))
        if not any(is_live):
            # It may be a still image, or a scan so calm that the encoder has left out its speckle.
            verdicts.doubt(FREEZES, around(first, last))
    return frozen
