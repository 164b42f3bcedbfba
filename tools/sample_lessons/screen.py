"""What surrounds the scan: each lesson's layout, the label and the cards."""

from dataclasses import dataclass

import cv2
import numpy as np

from sonoforge.schemas.media import Rect
from tools.sample_lessons.tissue import Array

Colour = tuple[int, int, int]

LABEL_COLOUR: Colour = (255, 200, 60)
_INK: Colour = (225, 230, 235)


@dataclass(frozen=True)
class Screen:
    """Positions and sizes are in pixels."""

    size: tuple[int, int]
    scan_at: tuple[int, int]
    scan_size: tuple[int, int]
    label_at: tuple[int, int]
    caption: str
    caption_at: tuple[int, int]
    background: Colour
    card_background: Colour

    @property
    def roi(self) -> Rect:
        x, y, w, h = (round(float(n), 6) for n in np.divide((*self.scan_at, *self.scan_size), self.size * 2))
        return Rect(x=x, y=y, w=w, h=h)

    def around(self, scan: Array) -> Array:
        frame = self._labelled(self.background)
        _write(frame, self.caption, self.caption_at, 0.55, _INK)
        (x, y), (width, height) = self.scan_at, self.scan_size
        frame[y : y + height, x : x + width] = scan
        return frame

    def card(self, heading: str) -> Array:
        frame = self._labelled(self.card_background)
        x, y = self.size[0] // 8, self.size[1] // 2
        _write(frame, heading, (x, y), 1.2, _INK)
        _write(frame, "Computer-made scans and voice. Not for clinical use.", (x, y + 44), 0.55, _INK)
        return frame

    def _labelled(self, background: Colour) -> Array:
        frame = np.full((self.size[1], self.size[0], 3), background, np.uint8)
        _write(frame, "Simulated", self.label_at, 0.9, LABEL_COLOUR)
        return frame


def _write(frame: Array, text: str, at: tuple[int, int], scale: float, colour: Colour) -> None:
    cv2.putText(frame, text, at, cv2.FONT_HERSHEY_DUPLEX, scale, colour, 1, cv2.LINE_AA)


SIDE_PANEL = Screen(
    size=(768, 432),
    scan_at=(256, 24),
    scan_size=(480, 384),
    label_at=(32, 56),
    caption="Linear probe",
    caption_at=(32, 90),
    background=(18, 26, 40),
    card_background=(28, 70, 125),
)

TOP_BANNER = Screen(
    size=(640, 480),
    scan_at=(48, 64),
    scan_size=(544, 400),
    label_at=(48, 42),
    caption="Curved probe",
    caption_at=(470, 40),
    background=(26, 32, 30),
    card_background=(22, 96, 84),
)
