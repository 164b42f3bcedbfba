"""Depth: the tissue shrinks or grows, alike in both directions, about the probe's face."""

import numpy as np

from sonoforge.schemas.observations import Change
from sonoforge.tasks.media.changes.footage import Footage
from sonoforge.tasks.media.changes.series import RATE, Flags, Found, Verdicts, around, climbs, padded
from sonoforge.tasks.media.changes.tracking import Motion

DEPTHS = (Change.DEPTH_LESS, Change.DEPTH_MORE)

# Scales are natural logarithms, and more than 0 where the tissue grows.
_LEAST = 0.08
_SUSPECT = 0.04
_DRIFT = 0.003
# How far from the field's top the point that stays may be, as a share of the field's height.
_AT_THE_PROBE = 0.27


def find_depths(footage: Footage, motion: Motion, verdicts: Verdicts) -> Flags:
    """Gives the ticks at which the scale changes, by depth or by zoom."""
    rescaled = np.zeros(len(footage), np.bool_)
    for step in np.flatnonzero(motion.is_lost):
        verdicts.doubt(DEPTHS, around(step, step + 1))
    top, bottom = footage.rows
    scales = np.log(motion.warps[:, (0, 1), (0, 1)].clip(0.5, 2))
    sinking = motion.shift_at(top)[:, 1]
    for change, sign in zip(DEPTHS, (1, -1), strict=True):
        across, down = sign * scales.T
        for first, last in climbs(down, _DRIFT, _SUSPECT):
            size, wider = float(down[first:last].sum()), across[first:last].sum()
            # The probe's pressure squeezes the tissue from above only.
            if wider < 0.3 * size and size < _LEAST:
                continue
            # What a heart or a breath does is undone before long.
            undone = -min(np.cumsum(way[:RATE]).min(initial=0) for way in (down[last:], down[:first][::-1]))
            is_rescaled = size >= _LEAST and 0.55 * size < wider < 1.8 * size and undone < 0.4 * size
            span = padded(down, first, last)
            rescaled[around(*span)] |= is_rescaled
            # A zoom holds a point within the tissue. People call it less depth too, so it refutes nothing.
            if is_rescaled and abs(sinking[first:last].sum()) < _AT_THE_PROBE * (bottom - top) * size:
                verdicts.found.append(Found(change, *span, size / _LEAST))
            else:
                verdicts.doubt([change], around(*span))
    return rescaled
