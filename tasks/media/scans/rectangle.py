"""The scan's rectangle in one frame, and the panels in it."""

from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.tasks.media.decoding.frames import Image
from sonoforge.tasks.media.scans.box import Box
from sonoforge.tasks.media.scans.field_edges import (
    straight_sides,
    with_faded_edges,
    with_surround,
    with_walls,
)
from sonoforge.tasks.media.scans.islands import Grounds
from sonoforge.tasks.media.scans.panels import PanelBox, find_panels, may_be_field
from sonoforge.tasks.media.scans.texture import Mask, opened, parts_of, quantile
from sonoforge.tasks.media.scans.tissue import Tissue, find_tissue
from sonoforge.tasks.media.scans.traces import find_spectra

# How far above a screen's black its noise reaches, and how far its faintest echoes do.
_NOISE = 3
_FAINT = 40
_AROUND = 20
_ROOM = 40
_TRUE_BLACK = 10


class ScanLocation(NamedTuple):
    """Where a scan is in one frame."""

    box: Box
    """It holds all the panels."""
    panels: list[PanelBox]
    clutter: Mask
    """What is neither scan nor black: titles, a presenter, the slide."""
    doubtful: Mask | None
    """The tissue, if one frame is not enough to be sure of it."""


def locate_scan(image: Image) -> ScanLocation | None:
    grounds = Grounds(image)
    tissue = find_tissue(image, grounds)
    if tissue is None:
        return None
    core = Box.around(tissue.certain)
    luma = image[0]
    black_level = _black_level(luma, grounds, core)
    black = grounds.neutral & (luma <= black_level + _NOISE)
    faint = tissue.in_hue & (luma <= black_level + _FAINT) & ~_page(image, tissue, core)
    echoes = opened((tissue.possible | faint) & ~black & ~tissue.seams, 7)
    spectra = find_spectra(image, grounds, black_level, tissue.certain)
    for box in spectra:
        echoes[box.window] = False
    panels = find_panels(image, grounds, tissue, echoes, black, spectra)
    fields = [with_surround(panel.box, black) for panel in panels]
    box = reduce(
        Box.hull, [*fields, *(with_faded_edges(panel.box, luma, black, black_level) for panel in panels)]
    )
    if _is_in_room(grounds, tissue, box):
        return None
    fills_frame = max(box.right - box.left, box.bottom - box.top) > 0.8 * max(luma.shape)
    if len(panels) > 1 or fills_frame:
        box = with_walls(box, may_be_field(grounds, tissue))
    around = _around(core, black, _AROUND)
    is_on_screen = np.count_nonzero(around & black & grounds.plain) > 0.25 * np.count_nonzero(around)
    is_doubtful = tissue.is_doubtful and not is_on_screen
    return ScanLocation(box, panels, ~black & ~echoes, tissue.certain if is_doubtful else None)


def _around(box: Box, like: Mask, reach: int) -> Mask:
    """The pixels that lie outside the box and within reach of it."""
    around = np.zeros_like(like)
    around[box.grown(reach, reach, *like.shape[::-1]).window] = True
    around[box.window] = False
    return around


def _is_in_room(grounds: Grounds, tissue: Tissue, box: Box) -> bool:
    """Whether what was found is only part of a camera's picture, such as a monitor that stands in it."""
    # A scan that was laid over the picture has a true black or level edges. A filmed one has neither.
    if box.area > 0.3 * grounds.luma.size or quantile(grounds.luma[box.window], 0.02) < _TRUE_BLACK:
        return False
    foreign = ~tissue.in_hue & ~grounds.neutral & (grounds.luma > _FAINT)
    around = _around(box, foreign, _ROOM)
    is_on_page = grounds.plain[around].mean() > 0.3 and (foreign & ~grounds.plain)[around].mean() < 0.3
    return _is_askew(grounds, box) if is_on_page else straight_sides(box, tissue.seams) < 3


def _is_askew(grounds: Grounds, box: Box) -> bool:
    """Whether the dark screen around the box is seen in perspective, clear of the frame's edges."""
    dark = grounds.luma < quantile(grounds.luma[box.window], 0.1) + 2 * _NOISE
    dark[box.window] = True
    screen = next(part for part in parts_of(opened(dark, 5), 1) if part[box.window].any())
    bounds = Box.around(screen)
    if not bounds.left or not bounds.top or bounds.right == dark.shape[1] or bounds.bottom == len(dark):
        return False
    contours, _ = cv2.findContours(screen.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    is_upright = cv2.contourArea(cv2.convexHull(contours[0])) > 0.93 * bounds.area
    # Menus can cut a corner off too, but then much of the frame is plain.
    return not is_upright and bool(grounds.plain.mean() < 0.45)


def _black_level(luma: Image, grounds: Grounds, core: Box) -> int:
    """Some screens are drawn on dark grey, and no echo is darker than that."""
    darkest = int(quantile(luma[core.window], 0.005))
    around = core.grown(_AROUND, _AROUND, *luma.shape[::-1]).window
    for level in grounds.levels:
        if 8 < level <= darkest + 2 * _NOISE and grounds.at(level)[around].mean() > 0.15:
            return level + 1
    return min(darkest, 20)


def _page(image: Image, tissue: Tissue, core: Box) -> Mask:
    """A dark backdrop, which would pass for faint echoes."""
    outside = tissue.flat.copy()
    outside[core.window] = False
    common = np.bincount(image[0][outside], minlength=256) > 0.02 * outside.size
    shade = np.convolve(common, np.ones(3), "same") > 0
    return cv2.LUT(image[0], shade.view(np.uint8)) > 0
