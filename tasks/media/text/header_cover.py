"""From the lines that were read in a picture to rectangles that cover their header whole."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from sonoforge.schemas.media import Rect, TextLine
from sonoforge.tasks.media.scans.box import Box
from sonoforge.tasks.media.text.line_ends import InkRun, follow_ink
from sonoforge.tasks.media.text.ocr import Outline, Rgb

# Of a line's height. An outline is tight at its ends, and misses the shadows of letters.
_MARGIN_ALONG = 0.35
_MARGIN_ACROSS = 0.08
# A line is followed by its ink only if its upright box is at most this much thicker than the line.
_MAX_SLANT = 1.5
# In a fragment's own heights: how far beside, above or below a line it may lie and still belong to it.
_FRAGMENT_ALONG, _FRAGMENT_ACROSS = 2.0, 0.9
# In heights of their masks: the widest gap between two lines of one block, and how well they line up.
_BLOCK_GAP, _BLOCK_INDENT = 1.5, 1.5
# Tissue is now and then read as a few letters. They are hidden, but are no sign of a header.
MIN_WORD = 4


class HeaderCover:
    """Collects what was found in one picture. A header is a block of text, such as a patient's details."""

    def __init__(self, picture: Rgb, known: Sequence[Rect]) -> None:
        self._picture, self._size = picture, (picture.shape[1], picture.shape[0])
        self._read: list[tuple[TextLine, Outline]] = []
        self._fragments: list[Outline] = []
        self._figures: list[Outline] = []
        self._blocks: list[Outline] = []
        self._rects, self._known_count = list(known), len(known)
        self._covered = np.zeros(picture.shape[:2], np.bool_)
        for rect in known:
            self._covered[rect.window(*self._size)] = True

    def covers(self, outline: Outline) -> bool:
        return bool(self._covered[self._box(outline).window].mean() > 0.97)

    def add(self, text: str, outline: Outline) -> None:
        self._read.append((self._cover(text, _rect(outline, self._size, margin=1)), outline))

    def add_block(self, outline: Outline) -> None:
        """Adds an outline around several lines. It is masked as it is, and its ink is not followed."""
        self._blocks.append(outline)

    def add_fragment(self, outline: Outline, is_figure: bool) -> None:
        """Adds a figure, a single letter or something unreadable, which is masked only beside other text."""
        (self._figures if is_figure else self._fragments).append(outline)

    def lines(self) -> list[TextLine]:
        """The lines that were read, and then, without words, what else belongs to their headers."""
        words = [line.rect for line, _ in self._read]
        # Beside any mask, one figure of a ruler would lead to the next.
        figures = self._related(self._figures, words, _is_beside)
        for fragment in figures + self._related(self._fragments, self._rects, _is_beside):
            if not self.covers(fragment):
                self.add("", fragment)
        read, others = [], [Box.of(each, *self._size) for each in self._rects]
        followed: list[TextLine] = []
        dim: list[Box] = []
        for line, outline in self._read:
            run, is_word = self._ink_run(outline, others), len(line.text) >= MIN_WORD
            read.append(line.model_copy(update={"is_faint": run.is_faint and is_word}))
            followed += self._cover_new(run.boxes)
            dim += run.dim if is_word else ()
        fragments = self._related(self._fragments, [line.rect for line in followed], _is_beside)
        columns = self._related(self._fragments + self._figures, words, _is_column_with)
        followed += self._cover_new(
            Box.of(_rect(each, self._size, margin=1), *self._size) for each in fragments
        )
        followed += self._cover_new(map(self._box, columns + self._blocks))
        places = self._cover_new([*dim, *self._gaps()])
        return read + followed + [line.model_copy(update={"is_precaution": True}) for line in places]

    def _gaps(self) -> list[Box]:
        """Between two lines of a block there may be a third, which neither search has seen."""
        boxes = [Box.of(rect, *self._size) for rect in self._rects]
        pairs = ((boxes[at], other) for at in range(self._known_count, len(boxes)) for other in boxes[:at])
        return [gap for pair in pairs if (gap := _gap(*pair))]

    def _cover_new(self, boxes: Iterable[Box]) -> list[TextLine]:
        return [
            self._cover("", box.rect(*self._size)) for box in boxes if not self._covered[box.window].all()
        ]

    def _cover(self, text: str, rect: Rect) -> TextLine:
        self._rects.append(rect)
        self._covered[rect.window(*self._size)] = True
        return TextLine(text=text, rect=rect)

    def _box(self, outline: Outline) -> Box:
        return Box.of(_rect(outline, self._size, margin=0), *self._size)

    def _related(
        self, fragments: Sequence[Outline], rects: Sequence[Rect], relation: Callable[[Box, Box], bool]
    ) -> list[Outline]:
        """The fragments that stand in this relation to one of the lines, once that line is made level."""
        lines = [Box.of(rect, *self._size) for rect in rects]
        return [
            fragment
            for fragment, box in zip(fragments, map(self._box, fragments), strict=True)
            if any(
                relation(box.transposed, line.transposed) if _is_turned(line) else relation(box, line)
                for line in lines
            )
        ]

    def _ink_run(self, outline: Outline, others: Sequence[Box]) -> InkRun:
        box = self._box(outline)
        width, height = box.right - box.left, box.bottom - box.top
        if min(width, height) > _MAX_SLANT * _thickness(outline) + 2:
            return InkRun([])
        if not _is_turned(box):
            return follow_ink(self._picture, box, others)
        turned = follow_ink(
            self._picture.swapaxes(0, 1),
            box.transposed,
            [each.transposed for each in others],
            is_mirrored=True,
        )
        boxes, dim = ([each.transposed for each in part] for part in (turned.boxes, turned.dim))
        return InkRun(boxes, turned.is_faint, dim)


def _is_turned(box: Box) -> bool:
    return box.bottom - box.top > 1.5 * (box.right - box.left)


def _is_beside(fragment: Box, line: Box) -> bool:
    along = max(fragment.left - line.right, line.left - fragment.right)
    across = max(fragment.top - line.bottom, line.top - fragment.bottom)
    is_like = fragment.bottom - fragment.top < 2 * _short_side(line)
    return (
        is_like
        and along < _FRAGMENT_ALONG * _short_side(fragment)
        and across < _FRAGMENT_ACROSS * _short_side(fragment)
    )


def _is_column_with(fragment: Box, line: Box) -> bool:
    """The detector may outline a column of short lines as one."""
    indent = max(abs(fragment.left - line.left), abs(fragment.right - line.right))
    overlaps = fragment.top < line.bottom and line.top < fragment.bottom
    return _is_turned(fragment) and overlaps and indent < _short_side(line)


def _short_side(box: Box) -> int:
    return min(box.right - box.left, box.bottom - box.top)


def _gap(one: Box, other: Box) -> Box | None:
    """What lies between two lines, if they are flush left, flush right or centred, and close."""
    if _is_turned(one) and _is_turned(other):
        gap = _gap(one.transposed, other.transposed)
        return gap.transposed if gap else None
    upper, lower = sorted((one, other), key=lambda box: box.top)
    height = min(_short_side(one), _short_side(other))
    left, right = one.left - other.left, one.right - other.right
    is_lined_up = min(abs(left), abs(right), abs(left + right)) <= _BLOCK_INDENT * height
    if is_lined_up and 0 < lower.top - upper.bottom <= _BLOCK_GAP * height:
        # It overlaps both, so that they merge and no rounding leaves a slit.
        return one.hull(other)._replace(top=upper.bottom - 1, bottom=lower.top + 1)
    return None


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
