"""From the lines that were read in a picture to rectangles that cover their header whole."""

from collections.abc import Sequence

import cv2
import numpy as np

from sonoforge.schemas.media import Rect, TextLine
from sonoforge.tasks.video.ink import Trail, follow_ink
from sonoforge.tasks.video.ocr import Outline, Rgb
from sonoforge.tasks.video.roi import Box

# Of a line's height. An outline is tight at its ends, and misses the shadows of letters.
_MARGIN_ALONG = 0.35
_MARGIN_ACROSS = 0.08
# A line is followed by its ink only if its upright box is at most this much thicker than the line.
_MAX_SLANT = 1.5
# In a scrap's own heights: how far beside, above or below a line it may lie and still belong to it.
_SCRAP_ALONG, _SCRAP_ACROSS = 2.0, 0.9
# Tissue is now and then read as a few letters. They are hidden, but are no sign of a header.
_MIN_WORD = 4


class Coverage:
    def __init__(self, picture: Rgb, known: Sequence[Rect]) -> None:
        self._picture, self._size = picture, (picture.shape[1], picture.shape[0])
        self._read: list[tuple[TextLine, Outline]] = []
        self._scraps: list[Outline] = []
        self._rects = list(known)
        self._covered = np.zeros(picture.shape[:2], np.bool_)
        for rect in known:
            self._covered[rect.window(*self._size)] = True

    def covers(self, outline: Outline) -> bool:
        return bool(self._covered[self._box(outline).window].mean() > 0.97)

    def add(self, text: str, outline: Outline) -> None:
        self._read.append((self._cover(text, _rect(outline, self._size, margin=1)), outline))

    def add_scrap(self, outline: Outline) -> None:
        """A figure, a single letter or something unreadable. It is text only beside other text."""
        self._scraps.append(outline)

    def lines(self) -> list[TextLine]:
        """Those that were read, and then, without words, what else is drawn in their ink."""
        for scrap in [each for each in self._scraps if self._is_beside_text(each)]:
            if not self.covers(scrap):
                self.add("", scrap)
        read, others = [], [Box.of(each, *self._size) for each in self._rects]
        followed = []
        for line, outline in self._read:
            boxes, is_faint = self._trail(outline, others)
            read.append(line.model_copy(update={"is_faint": is_faint and len(line.text) >= _MIN_WORD}))
            for box in boxes:
                if not self._covered[box.window].all():
                    followed.append(self._cover("", box.rect(*self._size)))
        return read + followed

    def _cover(self, text: str, rect: Rect) -> TextLine:
        self._rects.append(rect)
        self._covered[rect.window(*self._size)] = True
        return TextLine(text=text, rect=rect)

    def _box(self, outline: Outline) -> Box:
        return Box.of(_rect(outline, self._size, margin=0), *self._size)

    def _is_beside_text(self, scrap: Outline) -> bool:
        box, thickness = self._box(scrap), _thickness(scrap)
        around = box.grown(round(_SCRAP_ALONG * thickness), round(_SCRAP_ACROSS * thickness), *self._size)
        height, zone = box.bottom - box.top, around.rect(*self._size)
        return any(
            zone.shared_area(rect) and height < 2 * min(rect.w * self._size[0], rect.h * self._size[1])
            for rect in (line.rect for line, _ in self._read)
        )

    def _trail(self, outline: Outline, others: Sequence[Box]) -> Trail:
        box = self._box(outline)
        width, height = box.right - box.left, box.bottom - box.top
        if min(width, height) > _MAX_SLANT * _thickness(outline) + 2:
            return Trail([])
        if height <= 1.5 * width:
            return follow_ink(self._picture, box, others)
        turned = follow_ink(
            self._picture.swapaxes(0, 1), box.transposed, [each.transposed for each in others]
        )
        return turned._replace(boxes=[each.transposed for each in turned.boxes])


def _thickness(outline: Outline) -> float:
    return float(min(cv2.minAreaRect(outline.corners)[1]))


def _rect(outline: Outline, size: tuple[int, int], margin: float) -> Rect:
    centre, (width, height), angle = cv2.minAreaRect(outline.corners)
    along, across = (2 * margin * share * min(width, height) for share in (_MARGIN_ALONG, _MARGIN_ACROSS))
    grown = (width + along, height + across) if width > height else (width + across, height + along)
    corners = cv2.boxPoints((centre, grown, angle))
    left, top = np.clip((corners.min(axis=0) - margin) / size, 0, 0.999).tolist()
    right, bottom = np.clip((corners.max(axis=0) + 1 + margin) / size, 0, 1).tolist()
    return Rect(x=left, y=top, w=max(right - left, 1e-4), h=max(bottom - top, 1e-4))
