"""The probe: whether the view changes for good. A beat or a breath comes back, and spares the body wall."""

import cv2
import numpy as np

from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.footage import SIDE, ScanFootage, likeness
from sonoforge.tasks.media.changes.series import (
    RATE,
    Flags,
    Found,
    Values,
    Verdicts,
    bridged,
    lasting,
    runs,
    widened,
    windows,
)
from sonoforge.tasks.media.changes.tracking import Motion

PROBE = (ScanChange.PROBE_MOVES, ScanChange.PROBE_STILL)

# Correlations of patterns, which are at least twice this many ticks apart.
_GAP = 3
_OTHER_VIEW = 0.6
_SAME_VIEW = 0.8
# The share of the field, from the top, that is taken for the body wall.
_WALL = 0.35
# How far the wall is seen to slide in two seconds, as shares of the scan's width.
_SLIDING = 0.05
_RESTING = 0.02
_SHORTEST_MOVE = RATE
_SHORTEST_REST = 2 * RATE


def _best_across(patterns: Values, gap: int) -> Values:
    """For each tick, how well any pattern of a second before the gap matches any of a second after it."""
    reach = gap + RATE
    padded = np.pad(patterns, [(reach, reach), (0, 0), (0, 0)], mode="edge")
    best = np.zeros(len(patterns))
    for lag in range(2 * gap, 2 * reach + 1):
        alike = likeness(padded, lag)
        for back in range(max(gap, lag - reach), min(reach, lag - gap) + 1):
            best = np.maximum(best, alike[reach - back :][: len(patterns)])
    return best


def find_movement(footage: ScanFootage, motion: Motion, hidden: Flags, verdicts: Verdicts) -> None:
    """`hidden` are the ticks at which the picture says nothing of the probe."""
    stacked = cv2.resize(
        footage.patterns.reshape(-1, SIDE), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )
    patterns = stacked.reshape(-1, SIDE // 2, SIDE // 2)
    top, bottom = footage.rows
    depth = _WALL * (bottom - top)
    wall = patterns[:, top // 2 : top // 2 + max(round(depth / 2), 2)]
    whole, near, slow = _best_across(patterns, _GAP), _best_across(wall, _GAP), _best_across(wall, 3 * _GAP)
    sideways = np.append(motion.shift_at(top + depth / 2)[:, 0], 0) * ~hidden
    slid = abs(windows(sideways, RATE).sum(axis=1)) / SIDE
    blind = widened(hidden | (np.count_nonzero(wall, axis=(1, 2)) < SIDE // 4), _GAP)
    is_other = (whole < _OTHER_VIEW) & (near < np.where(slid > _SLIDING, _SAME_VIEW, _OTHER_VIEW))
    moves = lasting(bridged(is_other, RATE) & ~blind, _SHORTEST_MOVE)
    is_same = (near > _SAME_VIEW) & (np.minimum(whole, slow) > _OTHER_VIEW) & (slid < _RESTING)
    # Lone echoes show a movement, but not a rest: a wire looks the same all along its length.
    rests = lasting(~footage.dark & is_same & ~blind & ~widened(moves, _GAP), _SHORTEST_REST)
    for change, flags, sizes, margin in (
        (ScanChange.PROBE_MOVES, moves, (1 - whole) / (1 - _OTHER_VIEW), _GAP - 1),
        (ScanChange.PROBE_STILL, rests, (1 - _SAME_VIEW) / (1.001 - near), 0),
    ):
        for start, stop in runs(widened(flags, margin)):
            verdicts.found.append(Found(change, start, stop - 1, max(float(np.median(sizes[start:stop])), 1)))
    verdicts.doubt(PROBE, ~moves & ~rests)
