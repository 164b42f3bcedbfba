"""The scan's rectangle: in a frame, over a scene, and across the scenes of one layout."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.media import Rect
from sonoforge.tasks.media.decoding.frames import Image
from sonoforge.tasks.media.scans.tissue import Mask, Tissue, find_tissue, opened, quantile

# How far above a screen's black its noise reaches, and how far its faintest echoes do.
_NOISE = 3
_FAINT = 40
# Outlines are uncertain by this many pixels.
_EDGE = 2
_SKIN = 20
_LIVE = 3
_GRID = (96, 54)
# A scan may be too dark or too washed out to be recognised for much of its scene.
_MIN_SHARE_OF_SCENE = 0.3
_MAX_LOCATIONS = 128


class Box(NamedTuple):
    """In pixels; `right` and `bottom` lie outside."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, rect: Rect, width: int, height: int) -> "Box":
        rows, columns = rect.window(width, height)
        return cls(columns.start, rows.start, min(columns.stop, width), min(rows.stop, height))

    @property
    def transposed(self) -> "Box":
        return Box(self.top, self.left, self.bottom, self.right)

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    def hull(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def grown(self, along: int, across: int, width: int, height: int) -> "Box":
        """Wider and higher on every side, as far as a picture of this size allows."""
        left, top = max(self.left - along, 0), max(self.top - across, 0)
        return Box(left, top, min(self.right + along, width), min(self.bottom + across, height))

    def rect(self, width: int, height: int) -> Rect:
        x, y = round(self.left / width, 4), round(self.top / height, 4)
        return Rect(x=x, y=y, w=round(self.right / width - x, 4), h=round(self.bottom / height - y, 4))


class ScanLocation(NamedTuple):
    """Where a scan is in one frame."""

    box: Box
    clutter: Mask
    """What is neither scan nor black: titles, a presenter, the slide."""
    doubtful: Mask | None
    """The tissue, if one frame is not enough to be sure of it."""


class Placement(NamedTuple):
    """Where a scan is throughout one scene."""

    roi: Rect
    clutter: Mask
    """On a coarse grid."""


def locate_scan(image: Image) -> ScanLocation | None:
    tissue = find_tissue(image)
    if tissue is None:
        return None
    core = _bounds(tissue.certain)
    luma = image[0]
    black_level = min(int(quantile(luma[core.window], 0.005)), 20)
    neutral = np.abs(image[1:].astype(np.int16) - 128).max(axis=0) < 5
    black = neutral & (luma <= black_level + _NOISE)
    faint = tissue.in_hue & (luma <= black_level + _FAINT) & ~_page(image, tissue, core)
    echoes = opened((tissue.possible | faint) & ~black & ~tissue.seams, 7)
    body = _body(echoes | tissue.certain, tissue, black)
    box = _with_skin(_bounds(body), tissue.in_hue & ~tissue.flat & ~black, black)
    return ScanLocation(
        _with_surround(box, black), ~black & ~echoes, tissue.certain if tissue.is_doubtful else None
    )


def _bounds(mask: Mask) -> Box:
    x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
    return Box(x, y, x + w, y + h)


def _page(image: Image, tissue: Tissue, core: Box) -> Mask:
    """A dark backdrop, which would pass for faint echoes."""
    outside = tissue.flat.copy()
    outside[core.window] = False
    common = np.bincount(image[0][outside], minlength=256) > 0.02 * outside.size
    shade = np.convolve(common, np.ones(3), "same") > 0
    return cv2.LUT(image[0], shade.view(np.uint8)) > 0


def _body(echoes: Mask, tissue: Tissue, black: Mask) -> Mask:
    """The largest patch of tissue, with the pieces that fluid, shadow or colour flow part from it."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(echoes.view(np.uint8), connectivity=4)
    certain = np.bincount(labels[tissue.certain], minlength=count)
    textured = np.bincount(labels[tissue.possible], minlength=count)
    body: Mask = labels == certain.argmax()
    for label in np.argsort(-textured):
        if label == 0 or label == certain.argmax() or textured[label] < 0.001 * echoes.size:
            continue
        box = _bounds(body)
        x, y, w, h, _ = stats[label].tolist()
        across = min(box.right, x + w) - max(box.left, x)
        down = min(box.bottom, y + h) - max(box.top, y)
        size = max(box.right - box.left, box.bottom - box.top)
        if across > 0.7 * min(w, box.right - box.left) and min(w, h) > 9:
            # Fluid can leave a wide gap between the near and the far field.
            reach, distance = (1.0 if certain[label] else 0.5) * size, -down
        elif down > 0.5 * min(h, box.bottom - box.top) and certain[label]:
            reach, distance = 0.5 * size, -across
        else:
            continue
        left, right = sorted((max(box.left, x), min(box.right, x + w)))
        top, bottom = sorted((max(box.top, y), min(box.bottom, y + h)))
        if not certain[label] and _is_walled_off(tissue.seams[max(top - 2, 0) : bottom + 2, left:right]):
            continue
        gap = (black | echoes)[top:bottom, left:right]
        # Between two halves of one width, whatever is not black is flow.
        is_half = certain[label] and across > 0.7 * max(w, box.right - box.left) and distance < 0.4 * size
        if distance <= 7 or is_half or (distance < reach and gap.mean() > 0.6):
            body = body | (labels == label)
    return body


def _is_walled_off(seams: Mask) -> bool:
    return seams.size > 0 and bool(seams.mean(axis=1).max() > 0.5)


def _with_skin(box: Box, textured: Mask, black: Mask) -> Box:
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


def _with_surround(box: Box, black: Mask) -> Box:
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
        if edge is not None and (enclosed or (way[_EDGE : max(edge - _EDGE, 0)] > 0.98).all())
        else min(_EDGE, len(way))
        for edge, way in zip(edges, outward, strict=True)
    )
    return Box(box.left - left, box.top - top, box.right + right, box.bottom + bottom)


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


class SceneSurvey:
    """Gathers the places of the scan in one scene, in bounded memory."""

    def __init__(self) -> None:
        self._frames = 0
        self._locations = 0
        self._boxes: list[Box] = []
        self._stride = 1
        self._clutter = np.zeros(_GRID[::-1], np.float32)
        self._size = (1, 1)
        self._last: Image | None = None

    def add(self, image: Image) -> None:
        self._frames += 1
        location = locate_scan(image)
        last, self._last = self._last, image[0]
        if location is None:
            return
        # Live speckle never rests, and furniture does.
        if location.doubtful is not None and (
            last is None or np.median(cv2.absdiff(last, image[0])[location.doubtful]) < _LIVE
        ):
            return
        self._size = (image.shape[2], image.shape[1])
        self._clutter += cv2.resize(location.clutter.astype(np.float32), _GRID, interpolation=cv2.INTER_AREA)
        if self._locations % self._stride == 0:
            self._boxes.append(location.box)
        self._locations += 1
        if len(self._boxes) == _MAX_LOCATIONS:
            self._boxes, self._stride = self._boxes[::2], self._stride * 2

    def placement(self) -> Placement | None:
        """None if the scene shows no scan."""
        if not self._boxes or self._locations < _MIN_SHARE_OF_SCENE * self._frames:
            return None
        # Nearly the hull: a scan fills more of its field in some frames, and a few frames mislead.
        sides = np.sort(np.array(self._boxes), axis=0)
        skip = (len(sides) + 2) // 8
        box = Box(*sides[skip, :2].tolist(), *sides[-1 - skip, 2:].tolist())
        return Placement(box.rect(*self._size), self._clutter > 0.25 * self._locations)


def share_layouts(placements: Sequence[Placement | None]) -> list[Rect | None]:
    """One ROI per scene, the same for scenes that show their scan in the same place."""
    layouts: list[tuple[Rect, dict[int, Placement]]] = []
    scans = [(index, placement) for index, placement in enumerate(placements) if placement]
    for index, placement in sorted(scans, key=lambda scan: -scan[1].roi.area):
        for position, (roi, members) in enumerate(layouts):
            hull = roi.hull(placement.roi)
            if _fits(placement, hull) and (hull == roi or all(_fits(m, hull) for m in members.values())):
                members[index] = placement
                layouts[position] = (hull, members)
                break
        else:
            layouts.append((placement.roi, {index: placement}))
    rois = {index: roi for roi, members in layouts for index in members}
    return [rois.get(index) for index in range(len(placements))]


def _fits(placement: Placement, roi: Rect) -> bool:
    """Whether widening the scene's ROI to this one adds little, and nothing but black."""
    if placement.roi.area < 0.5 * roi.area:
        return False
    added = _cells(roi, margin=0) & ~_cells(placement.roi, margin=1)
    return int((added & placement.clutter).sum()) <= 2


def _cells(rect: Rect, margin: int) -> Mask:
    columns, rows = _GRID
    left, right = round(rect.x * columns) - margin, round((rect.x + rect.w) * columns) + margin
    top, bottom = round(rect.y * rows) - margin, round((rect.y + rect.h) * rows) + margin
    cells = np.zeros((rows, columns), np.bool_)
    cells[max(top, 0) : bottom, max(left, 0) : right] = True
    return cells
