"""What shines out of the plain, dark ground of a scanner's screen."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from sonoforge.tasks.media.decoding.frames import Image
from sonoforge.tasks.media.scans.box import Box
from sonoforge.tasks.media.scans.texture import Mask, Patch, opened, parts_of

_DARK = 40
_NOISE = 4
_MIN_GROUND = 0.02
_MIN_AREA = 0.008
_MIN_SIDE = 24
_SHORE = 9


class Grounds:
    """The plain, dark shades of a frame. A screen's may differ from the black of the bars around it."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self.luma = cv2.blur(image[0], (3, 3))
        self.plain: Mask = cv2.morphologyEx(self.luma, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) < 3
        self.chroma: Image = np.maximum(
            *(cv2.absdiff(plane, np.full_like(plane, 128)) for plane in image[1:])
        )
        self.neutral: Mask = self.chroma < 6
        shades = cv2.calcHist(
            [self.luma], [0], (self.plain & self.neutral).view(np.uint8), [_DARK], [0, _DARK]
        )
        counts = np.convolve(shades.ravel(), [0.9, 1, 0.9], "same")
        self.share = float(shades.sum()) / self.luma.size
        """Of the frame."""
        self.levels: list[int] = []
        while len(self.levels) < 2 and counts.max() > _MIN_GROUND * self.luma.size:
            self.levels.append(level := int(counts.argmax()))
            counts[max(level - 6, 0) : level + 7] = 0

    def at(self, level: int) -> Mask:
        return np.asarray(self.neutral & (cv2.absdiff(self.luma, np.full_like(self.luma, level)) <= _NOISE))

    @cached_property
    def page(self) -> Mask:
        """What is plain and light, such as the slide that a scan lies on."""
        light = (self.plain & (self.luma > 2 * _DARK)).view(np.uint8)
        return cv2.dilate(light, np.ones((9, 9), np.uint8)) > 0

    def islands(self, known: Mask | None = None) -> Iterator[Patch]:
        """The lit patches outside `known` that have ground along much of their outline."""
        free = ~self.page if known is None else ~self.page & ~known
        for level in self.levels:
            lit = opened((self.luma > level + _NOISE + 3) & free, 5)
            for part in parts_of(lit, _MIN_AREA * lit.size):
                box = Box.around(part)
                if min(box.right - box.left, box.bottom - box.top) < _MIN_SIDE:
                    continue
                window = box.grown(_SHORE, _SHORE, *lit.shape[::-1]).window
                own, ground = part[window], (self.at(level) & self.plain)[window]
                near = cv2.dilate(ground.view(np.uint8), np.ones((2 * _SHORE + 1,) * 2, np.uint8)) > 0
                outline = own & (cv2.erode(own.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=0) == 0)
                if near[outline].mean() > 0.4:
                    yield Patch(self._image, part)
