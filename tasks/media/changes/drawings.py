"""What the scanner draws over its scan: a colour box, a ruler, calipers."""

from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.schemas.media import Rect
from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.footage import SHARP_EVERY, ScanFootage, crop
from sonoforge.tasks.media.changes.series import Flags, Found, Values, Verdicts, around, bridged, runs
from sonoforge.tasks.media.decoding.frames import Image

_LINE = 14
_STEADY = 3
_INK = 24
# Of the scan's height: the two sides of a small colour box.
_LEAST_LINES = 0.2


class Drawing(NamedTuple):
    """Thin lines that come or go between two ticks, and then stay so."""

    first: int
    last: int
    has_come: bool


def _sharp(footage: ScanFootage, roi: Rect) -> tuple[list[int], list[Image]]:
    kept = {
        tick: crop(sample.sharp, roi)
        for tick, sample in enumerate(footage.samples)
        if sample.sharp is not None and not footage.blank[tick]
    }
    return list(kept), list(kept.values())


def find_drawings(footage: ScanFootage) -> list[Drawing]:
    """Only upright lines count: a scan is blurred sideways, so tissue has none."""
    ticks, images = _sharp(footage, footage.roi)
    if not images or images[0].shape[1] < 5:
        return []
    ridges = [cv2.subtract(image[:, 2:-2], cv2.max(image[:, :-4], image[:, 4:])) for image in images]
    least = _LEAST_LINES * len(images[0])
    drawings = []
    for index in range(1, len(ticks)):
        before, after = ridges[max(index - _STEADY, 0) : index], ridges[index : index + _STEADY]
        for has_come, drawn, bare in ((True, after, before), (False, before, after)):
            lines = (np.minimum.reduce(drawn) > _LINE) & (np.maximum.reduce(bare) < _LINE // 2)
            if len(drawn) == _STEADY and np.count_nonzero(lines) >= least:
                drawings.append(Drawing(ticks[index - 1], ticks[index], has_come))
    return drawings


def _crosses(ink: Values) -> int:
    """The number of marks like + or x that stand apart from lettering. Their centres may be open."""
    height, width = ink.shape
    wide = np.pad(ink, 4)
    centres = np.zeros(ink.shape, np.bool_)
    for reach in (2, 3, 4):
        upright, slanted = (
            [wide[4 + y * reach :, 4 + x * reach :][:height, :width] for y, x in ways]
            for ways in (((0, 1), (0, -1), (1, 0), (-1, 0)), ((1, 1), (1, -1), (-1, 1), (-1, -1)))
        )
        for arms, gaps in ((upright, slanted), (slanted, upright)):
            # The dotted line of a measurement may fill one gap.
            centres |= np.minimum.reduce(arms) > np.sort(gaps, axis=0)[-2].astype(int) + _LINE
    own, around_it = (
        cv2.boxFilter(ink * (ink > _INK), cv2.CV_32F, size, normalize=False, borderType=cv2.BORDER_CONSTANT)
        for size in ((13, 13), (33, 23))
    )
    centres &= around_it < 1.5 * own
    return int(cv2.connectedComponents(cv2.dilate(centres.view(np.uint8), np.ones((3, 3), np.uint8)))[0]) - 1


def find_calipers(footage: ScanFootage, frozen: Flags, verdicts: Verdicts) -> None:
    """A pair of crosses that comes onto a frozen picture. On a live one they are lost in the speckle."""
    verdicts.doubt([ScanChange.CALIPERS], ~frozen)
    ticks, images = _sharp(footage, footage.roi)
    for start, stop in runs(frozen[ticks]):
        inked = [np.count_nonzero(cv2.absdiff(*images[i : i + 2]) > _INK) > 3 for i in range(start, stop - 1)]
        for first, last in runs(bridged(np.array(inked, np.bool_), 5)):
            ink = cv2.subtract(images[start + last], images[start + first])
            x, y, w, h = cv2.boundingRect((ink > _INK).view(np.uint8))
            count = _crosses(ink[y : y + h, x : x + w]) if w else 0
            span = ticks[start + first], ticks[start + last]
            if count >= 2:
                verdicts.found.append(Found(ScanChange.CALIPERS, *span, count / 2))
            else:
                verdicts.doubt([ScanChange.CALIPERS], around(*span))
        # What is drawn with the freeze itself has no picture before it to be held against.
        verdicts.doubt([ScanChange.CALIPERS], around(ticks[start], ticks[start], SHARP_EVERY))
