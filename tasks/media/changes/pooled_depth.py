"""Depth where the tissue is too restless to follow: by the ruler, or by the pools before and after."""

from collections.abc import Iterator

import numpy as np

from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.pooling import HALF, Pool, Pools, best_ramp
from sonoforge.tasks.media.changes.series import RATE, Found, Values, climbs

LEAST = 0.08
"""Scales are natural logarithms, and more than 0 where the tissue grows."""

_STEP = 0.04
_SCALES = _STEP * np.array([step for step in range(-11, 12) if abs(step) >= 2])
_LEVELS = 5
# Correlations of pooled patterns, and by how much one must beat another.
_UNCHANGED = 0.75
_MATCH = 0.38
_MATCH_BY_A_RULER = 0.2
_CLEARLY = 0.12
_SLIGHTLY = 0.04


def _found(first: int, last: int, scale: float) -> Found:
    return Found(
        ScanChange.DEPTH_LESS if scale > 0 else ScanChange.DEPTH_MORE, first, last, abs(scale) / LEAST
    )


def _is_zoom(pools: Pools, before: Pool, after: Pool, scale: float, likeness: float) -> bool:
    sunk = (pools.fit(before, after, scale * more, sink=HALF // 5).likeness for more in (1, 1.5, 2))
    return max(sunk) > likeness + 2 * _SLIGHTLY


def is_belied(pools: Pools, first: int, last: int, scale: float) -> bool:
    """Whether the tissue has plainly kept its size, or has done the opposite."""
    before, after = pools.beside(first, last)
    opposites = _SCALES[_SCALES * scale < 0]
    scaled, *others = (pools.fit(before, after, each).likeness for each in (scale, 0, *opposites))
    return max(others) > max(_MATCH, scaled + _CLEARLY)


def by_the_ruler(pools: Pools, spacing: Values) -> Iterator[Found]:
    """A ruler may also change its unit, or follow a zoom, so the tissue has to agree with it."""
    read = np.flatnonzero(np.isfinite(spacing))
    steps = np.diff(np.log(spacing[read]))
    for sign in (1, -1):
        for start, stop in climbs(sign * steps, 0.004, LEAST):
            first, last, scale = int(read[start]), int(read[stop]), float(steps[start:stop].sum())
            if last - first > 5 * RATE:
                continue
            # Marks move by whole rows, which hides the ends of a smooth turn.
            margin = 3 if np.count_nonzero(steps[start:stop]) > 2 else 1
            first, last = max(first - margin, 0), min(last + margin, len(spacing) - 1)
            before, after = pools.beside(first, last)
            likeness, opposite = (pools.fit(before, after, each).likeness for each in (scale, -scale))
            is_agreed = likeness > max(_MATCH_BY_A_RULER, opposite) and not is_belied(
                pools, first, last, scale
            )
            if is_agreed and not _is_zoom(pools, before, after, scale, likeness):
                yield _found(first, last, scale)


def by_the_pools(pools: Pools) -> Iterator[Found]:
    candidates = []
    for first, last in pools.gaps[::2]:
        before, after = pools.beside(first, last)
        if (unchanged := pools.fit(before, after, 0).likeness) > _UNCHANGED:
            continue
        likeness, scale = max((pools.fit(before, after, each).likeness, float(each)) for each in _SCALES)
        if likeness < max(_MATCH, unchanged + _CLEARLY) or abs(scale) <= LEAST:
            continue
        nearly = pools.fit(before, after, np.sign(scale) * _STEP).likeness
        # The probe's pressure squeezes the tissue from above only.
        squeezed = pools.fit(before, after, scale, across=0).likeness
        is_best = likeness > max(nearly + _CLEARLY, squeezed - _SLIGHTLY)
        if is_best and not _is_zoom(pools, before, after, scale, likeness):
            candidates.append((likeness - unchanged, first, last, scale))
    taken: list[int] = []
    for _, first, last, scale in sorted(candidates, reverse=True):
        if all(abs(first - other) > 3 * RATE for other in taken):
            taken.append(first)
            yield from _timed(pools, first, last, scale)


def _timed(pools: Pools, first: int, last: int, scale: float) -> Iterator[Found]:
    """Holds each picture against both pools, at the scales between them."""
    before, after = pools.beside(first, last)
    ticks = range(max(first - 2 * RATE, 0), min(last + 2 * RATE, len(pools.greys)))
    likenesses = [
        [
            pools.fit(before, picture, share * scale).likeness
            + pools.fit(picture, after, (1 - share) * scale).likeness
            for share in np.linspace(0, 1, _LEVELS)
        ]
        for picture in (pools.between(tick, tick + 1) for tick in ticks)
    ]
    start, stop = best_ramp(-np.array(likenesses))
    if start >= 3 and stop < len(ticks) - 3 and stop - start <= 4 * RATE:
        margin = 4
        yield _found(max(ticks[start] - margin, 0), min(ticks[stop] + margin, ticks[-1]), scale)
