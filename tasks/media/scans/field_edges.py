"""Widens the box around a scan's echoes to the edges of its field."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonoforge.tasks.media.decoding.frames import Image
from sonoforge.tasks.media.scans.box import Box
from sonoforge.tasks.media.scans.texture import Mask, opened, parts_of, quantile

# Outlines are uncertain by this many pixels.
_EDGE = 2
_SKIN = 20
_TIP = 5
_SMALL = 0.1
_FADED = 25


def with_faded_edges(box: Box, luma: Image, black: Mask, black_level: int) -> Box:
    """A small scan has lost its faintest echoes to compression, so its field goes on where it fades out."""
    if box.area > _SMALL * luma.size:
        return box
    part = luma[box.window]
    rims = part[:, :4], part[:, -4:], part[-4:]
    wide = box.grown(part.shape[1] // 6, part.shape[0] // 6, *luma.shape[::-1])
    sides = (
        box._replace(left=wide.left, right=box.left),
        box._replace(left=box.right, right=wide.right),
        box._replace(top=box.bottom, bottom=wide.bottom),
    )
    for rim, side in zip(rims, sides, strict=True):
        is_open = np.count_nonzero(black[side.window]) > 0.6 * side.area
        if is_open and quantile(rim, 0.75) < black_level + _FADED:
            box = box.hull(side)
    return box


def straight_sides(box: Box, seams: Mask) -> int:
    """The number of its sides that lie on a seam or on the frame's edge."""
    count = 0
    for lines, along in ((seams, box), (seams.T, box.transposed)):
        for side in (along.top, along.bottom):
            near = lines[max(side - _TIP, 0) : side + _TIP, along.left : along.right]
            count += not _EDGE < side < len(lines) - _EDGE or near.mean(axis=1).max() > 0.8
    return count


def with_walls(box: Box, inside: Mask) -> Box:
    """Panels that are tiled beside photographs reach up to those, or to the frame's edge."""
    rows, columns = box.window
    across, down = inside[:, columns].mean(axis=1), inside[rows].mean(axis=0)
    outward = (down[: box.left][::-1], across[: box.top][::-1], down[box.right :], across[box.bottom :])
    left, top, right, bottom = (int(np.argmax(np.append(way, 0) < 0.4)) for way in outward)
    tiles = Box(box.left - left, box.top - top, box.right + right, box.bottom + bottom)
    is_walled = any((way < 0.4).any() for way in outward)
    return tiles if is_walled and tiles.area < 1.4 * box.area else box


def with_skin(box: Box, textured: Mask, black: Mask) -> Box:
    """Takes in the layers under the probe, which are so straight or so bright that they pass for seams."""
    above, dark = (mask[: box.top, box.left : box.right].mean(axis=1)[::-1] for mask in (textured, black))
    above = np.append(above, 0)
    # A sector narrows towards the probe, with black on both sides.
    apex = int(np.argmax(above < 0.15))
    if _EDGE < apex < 0.7 * (box.bottom - box.top):
        filled = above[:apex].mean()
        if filled > 0.4 and dark[:apex].mean() > max(0.85 - filled, 0.05):
            return box._replace(top=box.top - apex)
    clear = int(np.argmax(above < 0.6))
    return box._replace(top=box.top - clear) if _EDGE < clear < _SKIN else box


def with_apex(box: Box, black: Mask) -> Box:
    """Takes in the tip of a sector, which may be too small or too bright to pass for tissue."""
    lit = opened(~black[: box.top + _TIP, box.left : box.right], _TIP)
    tips = [Box.around(part) for part in parts_of(lit, 1) if part[-1].any()]
    width, height = box.right - box.left, box.bottom - box.top
    tops = [
        tip.top for tip in tips if tip.left > 0 and tip.right < width and tip.bottom - tip.top < 0.5 * height
    ]
    return box._replace(top=min([box.top, *tops]))


def with_surround(box: Box, black: Mask) -> Box:
    """Takes in the black panel that a scan sits in, where the panel's edges can be seen."""
    rows, columns = box.window
    across, down = black[:, columns].mean(axis=1), black[rows].mean(axis=0)
    limit = max(box.right - box.left, box.bottom - box.top)
    outward = (down[: box.left][::-1], across[: box.top][::-1], down[box.right :], across[box.bottom :])
    edges = [_panel_edge(blackness, limit) for blackness in outward]
    if sum(edge is not None for edge in edges) >= 2:
        # With two edges seen it is a panel, whose others may lie on the frame's edge or a dark room.
        edges = [
            _end_of_black(way, limit // 4) if e is None else e for e, way in zip(edges, outward, strict=True)
        ]
    enclosed = all(edge is not None or not len(way) for edge, way in zip(edges, outward, strict=True))
    left, top, right, bottom = (
        # A lone edge may be a banner's, so it counts only if nothing at all lies on the way.
        edge
        if edge is not None
        and (enclosed or (edge < limit / 3 and (way[_EDGE : max(edge - _EDGE, 0)] > 0.98).all()))
        else min(_EDGE, len(way))
        for edge, way in zip(edges, outward, strict=True)
    )
    panel = Box(box.left - left, box.top - top, box.right + right, box.bottom + bottom)
    # A scanner's menus enclose its scan too, but with a ruler, a grey scale and settings on the way.
    lit = np.count_nonzero(~black[panel.window]) - np.count_nonzero(~black[box.window])
    is_screen = panel.area > (1.7 if lit > 0.02 * (panel.area - box.area) else 2.5) * box.area
    return box.grown(_EDGE, _EDGE, *black.shape[::-1]) if is_screen else panel


def _panel_edge(blackness: NDArray[Any], limit: int) -> int | None:
    """The number of lines up to the first that has no black in it, nor just behind it."""
    for distance in np.flatnonzero(blackness[:limit] < 0.05):
        if blackness[distance : distance + 4].max() < 0.05:
            # A panel is black right up to its edge; the shadows in a camera picture are patchy.
            way = blackness[_EDGE : max(distance - 1, 0)]
            return int(distance) if len(way) < 4 or min(way.mean(), way[-4:].max()) > 0.8 else None
    return None


def _end_of_black(blackness: NDArray[Any], limit: int) -> int | None:
    """The number of lines up to the first that is not all black, or to the frame's edge."""
    ends = np.flatnonzero(np.append(blackness, [0] * (_EDGE + 1))[_EDGE : limit + _EDGE] < 0.9)
    return min(int(ends[0]) + _EDGE, len(blackness)) if len(ends) else None
