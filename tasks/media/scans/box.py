"""A rectangle of pixels."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.media import Rect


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

    @classmethod
    def around(cls, mask: NDArray[np.bool_]) -> "Box":
        x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
        return cls(x, y, x + w, y + h)

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    def shared_area(self, other: "Box") -> int:
        width = min(self.right, other.right) - max(self.left, other.left)
        return max(width, 0) * max(min(self.bottom, other.bottom) - max(self.top, other.top), 0)

    def iou(self, other: "Box") -> float:
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared)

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
