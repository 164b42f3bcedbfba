"""Depth: the tissue shrinks or grows, alike in both directions, about the probe's face."""

import numpy as np

from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.footage import ScanFootage
from sonoforge.tasks.media.changes.pooled_depth import LEAST, by_the_pools, by_the_ruler, is_belied
from sonoforge.tasks.media.changes.pooling import Pools
from sonoforge.tasks.media.changes.ruler import ruler_spacing
from sonoforge.tasks.media.changes.series import RATE, Flags, Found, Verdicts, around, climbs, padded, undone
from sonoforge.tasks.media.changes.tracking import Motion

DEPTHS = (ScanChange.DEPTH_LESS, ScanChange.DEPTH_MORE)

# Scales are natural logarithms, and more than 0 where the tissue grows.
_SUSPECT = 0.04
_DRIFT = 0.003
_CLICKS_APART = 3
_BRIEF = 4 * RATE
# How far from the field's top the point that stays may be, as a share of the field's height.
_AT_THE_PROBE = 0.27


def find_depths(footage: ScanFootage, motion: Motion, pools: Pools, verdicts: Verdicts) -> Flags:
    """Gives the ticks at which the scale changes, by depth or by zoom."""
    followed, rescaled = _followed(footage, motion, pools, verdicts)
    # The best witness of the time goes first. What is followed for long has some drift in it.
    verdicts.add_new(by_the_ruler(pools, ruler_spacing(footage)))
    ruled = verdicts.during(DEPTHS)
    followed = [each for each in followed if not ruled[around(each.first, each.last)].any()]
    verdicts.add_new(each for each in followed if each.last - each.first <= _BRIEF)
    verdicts.add_new(by_the_pools(pools))
    verdicts.add_new(followed)
    return rescaled | verdicts.during(DEPTHS)


def _followed(
    footage: ScanFootage, motion: Motion, pools: Pools, verdicts: Verdicts
) -> tuple[list[Found], Flags]:
    found = []
    rescaled = np.zeros(len(footage), np.bool_)
    for step in np.flatnonzero(motion.is_lost).tolist():
        verdicts.doubt(DEPTHS, around(step, step + 1))
    top, bottom = footage.rows
    unread = footage.blank | np.append(motion.jumps, False)
    scales = np.log(motion.warps[:, (0, 1), (0, 1)].clip(0.5, 2))
    sinking = motion.shift_at(top)[:, 1]
    for change, sign in zip(DEPTHS, (1, -1), strict=True):
        across, down = sign * scales.T
        for first, last in climbs(down, _DRIFT, _SUSPECT):
            size, wider = float(down[first:last].sum()), across[first:last].sum()
            # The probe's pressure squeezes the tissue from above only.
            if wider < 0.3 * size and size < LEAST:
                continue
            # What a heart or a breath does is undone before long.
            lasts = undone(down, first, last, RATE) < 0.4 * size
            is_rescaled = lasts and size >= LEAST and 0.55 * size < wider < 1.8 * size
            span = _with_lost_clicks(padded(down, first, last), unread)
            is_rescaled = is_rescaled and not is_belied(pools, *span, sign * size)
            rescaled[around(*span)] |= is_rescaled
            # A zoom holds a point within the tissue. People call it less depth too, so it refutes nothing.
            if is_rescaled and abs(sinking[first:last].sum()) < _AT_THE_PROBE * (bottom - top) * size:
                found.append(Found(change, *span, size / LEAST))
            else:
                verdicts.doubt([change], around(*span))
    return found, rescaled


def _with_lost_clicks(span: tuple[int, int], unread: Flags) -> tuple[int, int]:
    """A blank or a jump right beside a change of depth is one more click of the knob."""
    first, last = span
    near = [tick for tick in range(first - _CLICKS_APART, last + _CLICKS_APART) if 0 < tick < len(unread) - 2]
    clicks = [tick for tick in near if unread[tick]]
    return (min(first, clicks[0] - 1), max(last, clicks[-1] + 2)) if clicks else span
