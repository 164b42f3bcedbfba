"""Gathers the echoes of a frame into panels."""

from collections.abc import Iterator
from functools import reduce
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.tasks.media.decoding.frames import Image
from sonoforge.tasks.media.scans.box import Box
from sonoforge.tasks.media.scans.field_edges import with_apex, with_skin
from sonoforge.tasks.media.scans.islands import Grounds
from sonoforge.tasks.media.scans.texture import Mask, Patch, may_be_echoes, opened, parts_of
from sonoforge.tasks.media.scans.tissue import Tissue, patches_of
from sonoforge.tasks.media.scans.traces import has_baseline, sweep_top

# Panels that do not share a dark ground lie at most this many pixels apart.
_GUTTER = 40
_SWEEP_GAP = 10
_MENU = 16
_LIT = 20
_WHITE = 225
_PALE = 12
_SCRAP = 0.03


class PanelBox(NamedTuple):
    box: Box
    is_trace: bool


def find_panels(
    image: Image, grounds: Grounds, tissue: Tissue, echoes: Mask, black: Mask, spectra: list[Box]
) -> list[PanelBox]:
    """The largest is first. `echoes` are all that may belong to one, and `spectra` are panels already."""
    bodies = list(_bodies(image, grounds, tissue, echoes, black, spectra))
    panels = [panel for body in bodies for panel in _panels(image, tissue, body, bodies, black)]
    return _merged([*panels, *(PanelBox(box, True) for box in spectra)])


def _bodies(
    image: Image, grounds: Grounds, tissue: Tissue, echoes: Mask, black: Mask, spectra: list[Box]
) -> Iterator[Mask]:
    """The pixels of each panel. Once one is certain, the others need only a milder test."""
    body = _body(echoes | tissue.certain, tissue.certain, tissue, black)
    yield body
    known, taken, size = np.zeros_like(body), body.copy(), int(np.count_nonzero(body))
    for box in (Box.around(body), *spectra):
        known[box.window] = True

    field = may_be_field(grounds, tissue)

    def is_new_panel(patch: Patch) -> bool:
        # A certain patch may lie in the empty corner of another's box.
        old = taken if np.count_nonzero(tissue.certain & patch.pixels) > 0.8 * patch.area else known
        if np.count_nonzero(old & patch.pixels) > 0.8 * patch.area or not may_be_echoes(patch):
            return False
        if patch.area < _SCRAP * body.size and patch.paper > 0.12 and patch.layering < 0.66:
            return False
        # A scrap that passed for tissue must not vouch for the whole room around it.
        if patch.area > 8 * size and patch.layering < 0.6:
            return False
        # Skin, seen from close by, is as smooth and as evenly tinted as a smoothed sepia scan.
        if patch.tint > _PALE and patch.grain < 0.04 and tissue.in_hue[patch.pixels].mean() < 0.5:
            return False
        # Without layers, only its shape and size speak for it.
        length = max(patch.width / patch.height, patch.height / patch.width)
        return (patch.layering > 0.55 and length < 8) or (
            length < 2.5 and patch.area > 0.2 * size and patch.paper < 0.17
        )

    def is_near(pixels: Mask) -> bool:
        return bool(known[Box.around(pixels).grown(_GUTTER, _GUTTER, *body.shape[::-1]).window].any())

    def layers() -> Iterator[Patch]:
        """Tendons and skin are so straight that seams cut them to shreds."""
        lit = opened(field & ~grounds.plain & ~black & ~known, 5)
        for patch in patches_of(image, lit):
            if (
                patch.area > 0.15 * size
                and is_near(patch.pixels)
                and patch.layering > 0.62
                and patch.paper < 0.15
                and patch.stray < 1
            ):
                yield patch

    neighbours = (patch for patch in tissue.others if patch.area > 0.08 * size and is_near(patch.pixels))
    for patch in filter(is_new_panel, chain(neighbours, grounds.islands(known), layers())):
        body = _body(echoes & ~known | patch.pixels, patch.pixels, tissue, black)
        known[Box.around(body).window] = True
        taken |= body
        yield body
    for tile in _tiles(field, known):
        lit = opened(tile & ~black & (grounds.luma > _LIT), 5)
        if is_near(tile) and np.count_nonzero(lit) > 0.08 * size and is_new_panel(Patch(image, lit)):
            known |= tile
            yield tile


def may_be_field(grounds: Grounds, tissue: Tissue) -> Mask:
    """What is pale or dark enough to lie in a scan's field."""
    is_pale = tissue.in_hue | (grounds.chroma < _PALE)
    return np.asarray(is_pale & ~grounds.page & (grounds.luma < _WHITE))


def _tiles(field: Mask, known: Mask) -> Iterator[Mask]:
    """The rectangles in `field` that stand apart from all that is known."""
    for part in parts_of(opened(field, 5), 0.02 * field.size):
        area, shared = np.count_nonzero(part), np.count_nonzero(known & part)
        if area > 0.75 * Box.around(part).area and shared < 0.05 * min(area, np.count_nonzero(known)):
            yield part


def _panels(image: Image, tissue: Tissue, body: Mask, bodies: list[Mask], black: Mask) -> Iterator[PanelBox]:
    """One, or two where a picture and the M-mode trace below it were taken for one body."""
    box = Box.around(body)
    if (top := sweep_top(box, black, reduce(np.logical_or, bodies))) is not None:
        yield PanelBox(box._replace(top=top), True)
        if not (above := opened(body[: top - _SWEEP_GAP], 7)).any():
            return
        box = Box.around(above)
    is_trace = top is None and len(bodies) > 1 and has_baseline(image, body)
    yield PanelBox(with_apex(with_skin(box, tissue.in_hue & ~tissue.flat & ~black, black), black), is_trace)


def _merged(panels: list[PanelBox]) -> list[PanelBox]:
    merged: list[PanelBox] = []
    for panel in sorted(panels, key=lambda panel: -panel.box.area):
        for index, (box, is_trace) in enumerate(merged):
            if is_trace == panel.is_trace and _is_one_panel(box, panel.box):
                merged[index] = PanelBox(box.hull(panel.box), is_trace)
                break
        else:
            merged.append(panel)
    return merged


def _is_one_panel(large: Box, small: Box) -> bool:
    """Whether they overlap much, or are the halves on both sides of a vessel."""
    hull = large.hull(small)
    width = hull.right - hull.left
    is_halved = (
        min(box.right - box.left for box in (large, small)) > 0.9 * width
        and hull.bottom - hull.top < 1.4 * width
    )
    return is_halved or large.shared_area(small) > 0.3 * small.area


def _body(echoes: Mask, seed: Mask, tissue: Tissue, black: Mask) -> Mask:
    """The largest patch of `seed`, with the pieces that fluid, shadow or colour flow part from it."""
    least = 0.001 * echoes.size
    parts = parts_of(echoes, min(least, int(np.count_nonzero(seed))))
    body = max(parts, key=lambda part: np.count_nonzero(part & seed))
    textured = [(np.count_nonzero(part & tissue.possible), part) for part in parts if part is not body]
    for area, part in sorted(textured, key=lambda each: -each[0]):
        if area < least:
            break
        box, is_certain = Box.around(body), bool((part & seed).any())
        x, y, w, h = cv2.boundingRect(part.view(np.uint8))
        across = min(box.right, x + w) - max(box.left, x)
        down = min(box.bottom, y + h) - max(box.top, y)
        size = max(box.right - box.left, box.bottom - box.top)
        # Two pictures, one above the other, are both about as high as they are wide.
        is_panel = (
            is_certain and h > 0.7 * w and box.bottom - box.top > 0.7 * (box.right - box.left) and down < 7
        )
        is_menu = (
            not is_certain and w > 4 * h and (w > 1.6 * (box.right - box.left) or (h < _MENU and down < -7))
        )
        if across <= 0.7 * min(w, box.right - box.left) or min(w, h) <= 9 or is_panel or is_menu:
            continue
        # Fluid can leave a wide gap between the near and the far field.
        reach, distance = (1.0 if is_certain else 0.5) * size, -down
        left, right = sorted((max(box.left, x), min(box.right, x + w)))
        top, bottom = sorted((max(box.top, y), min(box.bottom, y + h)))
        if not is_certain and _is_walled_off(tissue.seams[max(top - 2, 0) : bottom + 2, left:right]):
            continue
        gap = (black | echoes)[top:bottom, left:right]
        # Between two halves of one width, whatever is not black is flow.
        is_half = is_certain and across > 0.7 * max(w, box.right - box.left) and distance < 0.4 * size
        if distance <= 7 or is_half or (distance < reach and gap.mean() > 0.6):
            body = body | part
    return body


def _is_walled_off(seams: Mask) -> bool:
    return seams.size > 0 and bool(seams.mean(axis=1).max() > 0.5)
