"""Freezes: live speckle comes to rest, or starts again, while the view stays."""

import cv2
import numpy as np

from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.footage import ScanFootage
from sonoforge.tasks.media.changes.series import RATE, Flags, Found, Values, Verdicts, around, runs

FREEZES = (ScanChange.FREEZE, ScanChange.UNFREEZE)

# Shares of the lit pixels that change by more than an encoder's noise.
_RESTING = 0.03
_LIVE = 0.08
_NOISE = 1
# A recording may stall, or repeat its frames, for about a second.
_SHORTEST = round(1.5 * RATE)
_STALL = round(0.6 * RATE)


def _changed(footage: ScanFootage, step: int) -> float:
    changed = cv2.absdiff(footage.scans[step], footage.scans[step + 1]) > _NOISE
    lit = footage.lit[step] | footage.lit[step + 1]
    return int(np.count_nonzero(changed & lit)) / max(int(np.count_nonzero(lit)), 1)


def _rests(footage: ScanFootage, steps: Values) -> Flags:
    rests: Flags = steps < _RESTING
    for start, stop in runs(~rests):
        # A key frame redraws a frozen picture with other noise.
        if start > 1 and stop < len(steps) - 1 and stop - start <= 2:
            difference = cv2.absdiff(footage.scans[start], footage.scans[stop])[footage.lit[start]]
            is_between = rests[start - 2 : start].all() and rests[stop : stop + 2].all()
            rests[start:stop] = is_between and difference.size > 0 and difference.mean() < 2
    return rests


def _liveliness(steps: Values) -> float:
    """Of the second beside a rest, as a multiple of the least that counts as live. Some frames may repeat."""
    return float(np.median(steps)) / _LIVE if len(steps) == RATE else 0


def find_freezes(footage: ScanFootage, edits: Flags, verdicts: Verdicts) -> Flags:
    """Gives the ticks at which the picture is frozen. `edits` are those beside a cut to another view."""
    steps = np.array([_changed(footage, step) for step in range(len(footage) - 1)])
    frozen = np.zeros(len(footage), np.bool_)
    for first, last in runs(_rests(footage, steps)):
        if last - first < _SHORTEST:
            if last - first >= _STALL:
                verdicts.doubt(FREEZES, around(first, last, 2))
            continue
        frozen[first : last + 1] = True
        # An encoder goes on refining a frozen picture for a while.
        onset, usual = first, steps[max(first - 2 * RATE, 0) : first].max(initial=0)
        while onset > max(first - RATE, 0) and steps[onset - 1] < 0.4 * usual:
            onset -= 1
        before, after = _liveliness(steps[max(onset - RATE, 0) : onset]), _liveliness(steps[last:][:RATE])
        # A still image that takes the place of the scan is a slide, and so its end is no unfreezing.
        has_frozen = before >= 1 and not edits[max(onset - 2, 0) : first + 1].any()
        has_thawed = after >= 1 and (has_frozen or not edits[last])
        for found, is_plain in (
            (Found(ScanChange.FREEZE, onset - 2, first + 1, before), has_frozen),
            (Found(ScanChange.UNFREEZE, last - 1, last + 2, after), has_thawed),
        ):
            if is_plain:
                verdicts.found.append(found)
            else:
                # It may be a still image, or a scan so calm that the encoder has left out its speckle.
                verdicts.doubt([found.change], around(first, last, RATE))
    return frozen
