"""How the tissue as a whole moves and is stretched from each tick to the next."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.tasks.media.changes.footage import REPEATED, SIDE, ScanFootage
from sonoforge.tasks.media.changes.series import Flags, Values

_GRID = np.linspace(7, SIDE - 8, 8).round().astype(int)
_POINTS = np.array([(x, y) for y in _GRID for x in _GRID], np.float32)
_MIN_POINTS = 6
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_ZOOMS = np.exp(np.arange(0.04, 0.6, 0.03))
_SLACK = 8
# Correlations of patterns.
_NO_MATCH = 0.25
_MATCH = 0.4
_MATCH_AT_A_CUT = 0.5


class Motion(NamedTuple):
    """One entry for each step from a tick to the next."""

    warps: Values
    """Affine maps, from a place in the one scan to the same tissue in the next."""
    is_lost: Flags
    """The tissue could not be followed, and the map leaves it in place."""
    jumps: Flags
    """Another view follows at once."""

    @property
    def beside_jumps(self) -> Flags:
        """By tick."""
        return np.asarray(np.append(self.jumps, False) | np.append(False, self.jumps))

    def shift_at(self, row: float) -> Values:
        """How far the tissue in the middle of this row moves to the right, and down."""
        place = np.array([SIDE / 2, row, 1])
        return np.asarray(self.warps @ place - place[:2])


def track(footage: ScanFootage, cuts: Flags) -> Motion:
    """`cuts` are the steps at which a scene has been thought to end."""
    motion, steadiness = _followed(footage), footage.steadiness
    usual = footage.usual_steadiness
    is_stretched = abs(motion.warps[:, 1, 1] - 1) > 0.02
    for step in np.flatnonzero(cuts | (steadiness < 0.7 * usual) & (motion.is_lost | is_stretched)):
        before, after = footage.patterns[step : step + 2]
        shifted, _ = _match(after, before, 1)
        larger, smaller = (
            max((_match(close, wide, zoom) for zoom in _ZOOMS), key=lambda each: each[0])
            for close, wide in ((after, before), (before, after))
        )
        best, least = max(larger[0], smaller[0]), _MATCH_AT_A_CUT if cuts[step] else _MATCH
        if best > max(shifted + 0.08, least):
            motion.warps[step] = smaller[1] if smaller[0] == best else cv2.invertAffineTransform(larger[1])
            motion.is_lost[step] = False
        elif shifted < (least if cuts[step] else min(0.5 * usual[step], _NO_MATCH)):
            motion.warps[step], motion.is_lost[step], motion.jumps[step] = np.eye(2, 3), True, True
    return motion


def _followed(footage: ScanFootage) -> Motion:
    """Follows a grid of points, and fits one map to most of them."""
    images = [cv2.convertScaleAbs(pattern, alpha=40, beta=128) for pattern in footage.patterns]
    columns, rows = _POINTS.astype(int).T
    lit = footage.inside[:, rows, columns]
    usable = lit[:-1] & lit[1:]
    flow = np.zeros((*usable.shape, 2), np.float32)
    for step in np.flatnonzero((footage.steadiness < REPEATED) & (usable.sum(axis=1) >= _MIN_POINTS)):
        points = _POINTS[usable[step]]
        moved, _, _ = cv2.calcOpticalFlowPyrLK(
            images[step],
            images[step + 1],
            points,
            points.copy(),
            winSize=(16, 16),
            maxLevel=1,
            criteria=_STOP,
        )
        flow[step, usable[step]] = moved - points
    places = np.column_stack([_POINTS - SIDE / 2, np.ones(len(_POINTS))])
    weights = usable.astype(float)
    for tolerance in (2, 1, 0.6, 0.4, 0.4):
        weighted = places.T * weights[:, None]
        fit = np.linalg.solve(weighted @ places + np.diag([30, 30, 0.01]), weighted @ flow)
        miss = np.square(places @ fit - flow).sum(axis=2)
        weights = usable / np.square(1 + miss / tolerance**2)
    is_lost = (usable & (miss < 1)).sum(axis=1) < np.maximum(0.35 * usable.sum(axis=1), _MIN_POINTS)
    fit[:, 2] -= fit[:, :2].sum(axis=1) * SIDE / 2
    warps = np.eye(2, 3) + np.where(is_lost[:, None, None], 0, fit.swapaxes(1, 2))
    return Motion(warps, is_lost, np.zeros_like(is_lost))


def _match(close: Values, wide: Values, zoom: float) -> tuple[float, Values]:
    """How well `close`, made smaller, fits into the wider view, and the map that takes it there."""
    side = round(SIDE / zoom)
    margin = max(_SLACK - math.ceil((SIDE - side) / 2), 3)
    part = cv2.resize(close, (side, side))[margin:-margin, margin:-margin]
    _, best, _, (column, row) = cv2.minMaxLoc(cv2.matchTemplate(wide, part, cv2.TM_CCORR_NORMED))
    return best, np.array([[side / SIDE, 0, column - margin], [0, side / SIDE, row - margin]])
