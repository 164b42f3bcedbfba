"""What a measurement wants drawn, in the image's coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sonoforge.tasks.chest.inputs.region import CroppedMask, Point

Line = tuple[Point, Point]


class Caption(NamedTuple):
    at: Point
    text: str


@dataclass(frozen=True)
class Figure:
    regions: Sequence[CroppedMask] = ()
    lines: Sequence[Line] = ()
    labels: Sequence[Caption] = ()


def across(left: float, right: float, y: float) -> Line:
    return Point(left, y), Point(right, y)


def down(x: float, top: float, bottom: float) -> Line:
    return Point(x, top), Point(x, bottom)
