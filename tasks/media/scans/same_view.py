"""Whether two frames show the same view, despite a pan or a change of gain, depth or labels."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.tasks.media.decoding.frames import Image
from sonoforge.tasks.media.scans.box import Box
from sonoforge.tasks.media.scans.rectangle import locate_scan

_SIDE = 64
_SAME = 0.27
_SAME_WITHOUT_SCAN = 0.33
_PLAINLY_SAME = 0.6
# Trying many zooms finds chance matches, so the best of them has to be better.
_SAME_ZOOMED = 0.6
_ZOOMS = np.geomspace(1.04, 2.2, 20)
_SAME_SHIFTED = 0.65
_SHIFT = 12
_BLACK = 4


class Likeness:
    """Compares frames of one video. Finding the scan is the slow part, so its place is remembered."""

    def __init__(self) -> None:
        self._box: Box | None = None

    def same_view(self, before: Image, after: Image) -> bool:
        """Judged inside the scan where there is one, so that nothing around it makes or hides a cut."""
        if self._box and _scan_likeness(before, after, self._box) > _PLAINLY_SAME:
            return True
        boxes = [location.box for location in map(locate_scan, (before, after)) if location]
        self._box = None
        if not boxes:
            is_same = _correlation(_pattern(before[0]), _pattern(after[0])) > _SAME_WITHOUT_SCAN
            return is_same or _best_shift(before[0], after[0]) > _SAME_SHIFTED
        if boxes[0].iou(boxes[-1]) < 0.1:
            # Their hull would be mostly backdrop, which stays when a scan comes, goes or moves.
            return all(_scan_likeness(before, after, box) > _SAME for box in boxes)
        box = boxes[0].hull(boxes[-1])
        # One box may have taken in some of the backdrop, which would hide the cut.
        least = min(boxes, key=lambda each: each.area)
        is_padded = least.area < 0.7 * box.area and _scan_likeness(before, after, least) < _SAME / 2
        if not is_padded and _scan_likeness(before, after, box) > _SAME:
            self._box = box
            return True
        # A scan that is resized on the page is a new layout, not a zoom.
        if len(boxes) < 2 or boxes[0].iou(boxes[1]) < 0.5:
            return False
        first, second = before[0][box.window], after[0][box.window]
        if not is_padded and _best_shift(first, second) > _SAME_SHIFTED:
            return True
        return max(_best_zoom(first, second), _best_zoom(second, first)) > _SAME_ZOOMED


def _scan_likeness(before: Image, after: Image, box: Box) -> float:
    first, second = before[0][box.window], after[0][box.window]
    inside = _inside(np.maximum(first, second), _SIDE)
    return _correlation(_pattern(first) * inside, _pattern(second) * inside)


def _inside(luma: Image, side: int) -> NDArray[np.bool_]:
    """The field without its outline, which all views from one probe share."""
    lit = cv2.resize(luma, (side, side), interpolation=cv2.INTER_AREA) > _BLACK
    inside = cv2.erode(lit.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=0) > 0
    return inside if inside.mean() > 0.15 else np.ones_like(inside)


def _pattern(luma: Image, side: int = _SIDE) -> NDArray[Any]:
    """Structures larger than speckle, all at one contrast, so that neither gain nor a label weighs."""
    small = cv2.resize(luma, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    band = cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 2.5)
    return np.asarray(band / (np.sqrt(cv2.GaussianBlur(band * band, (0, 0), 3)) + 0.5))


def _correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    # With the constant, two blank pictures are alike, and a blank one is unlike any other.
    blank = 1e-4 * first.size
    energy = (np.sum(first * first) + blank) * (np.sum(second * second) + blank)
    return float((np.sum(first * second) + blank) / np.sqrt(energy))


def _best_shift(before: Image, after: Image) -> float:
    """How well the middle of one matches some part of the other, as it does in a fast pan."""
    first, second = (_pattern(luma) * _inside(luma, _SIDE) for luma in (before, after))
    middle = first[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]
    # A blank picture would match any other.
    return float(cv2.matchTemplate(second, middle, cv2.TM_CCOEFF_NORMED).max()) if middle.std() > 0.1 else 0


def _best_zoom(close: Image, wide: Image) -> float:
    """How well `close` matches some part of the wider view."""
    field = _pattern(wide) * _inside(wide, _SIDE)
    sides = (round(_SIDE / zoom) for zoom in _ZOOMS)
    parts = (_pattern(close, side) * _inside(close, side) for side in sides)
    return max(float(cv2.matchTemplate(field, part, cv2.TM_CCOEFF_NORMED).max()) for part in parts)
