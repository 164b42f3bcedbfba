"""Finds the text in one picture, be it a video's frame or a still image.

Calipers and a ruler's figures are no text: they are part of what an operator sees.
"""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from sonoforge.schemas.media import Rect, TextLine
from sonoforge.tasks.video.blocks import find_blocks
from sonoforge.tasks.video.ocr import Outline, Reading, Rgb, outline_lines, read_line
from sonoforge.tasks.video.roi import Box

# The cost grows with the area. Small pictures are enlarged, because so is their lettering.
_MIN_SIDE = 512
_MAX_AREA = 1280 * 720
_SURE = 0.9
_LEGIBLE = 0.7
# Of a line's height. An outline is tight at its ends, and misses the shadows of letters.
_MARGIN_ALONG = 0.35
_MARGIN_ACROSS = 0.08
_FIGURE = re.compile(r"[\Wx]*(\d{1,2}([.,]\d{1,2})?|\d{3}(?=\W*mm))?\W*([cm]m)?\W*", re.IGNORECASE)
_ID_DIGITS = 3
# Coarse speckle can look like a block of print. It is given up when none of its longest rows can be read.
_ROWS_TRIED = 2
_IDEOGRAPHS = "\u2e80"
# The detector may take a whole scan for one huge character.
_MAX_CHARACTER = 0.25
# What crosses, ticks, dotted lines and streaks of tissue are read as.
_MARKS = re.compile(r"[\W_xX十一二三丨人米]")


def reading_size(width: int, height: int) -> tuple[int, int]:
    """The width and height at which a picture of this size is read."""
    scale = min(max(_MIN_SIDE / max(width, height), 1), (_MAX_AREA / (width * height)) ** 0.5)
    return max(32 * round(width * scale / 32), 32), max(32 * round(height * scale / 32), 32)


def find_text(picture: Rgb, known: Sequence[Rect] = ()) -> list[TextLine]:
    """The lines in an RGB picture, at any angle. Those within a `known` rectangle are left out."""
    size = reading_size(picture.shape[1], picture.shape[0])
    how = cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_CUBIC
    picture = np.asarray(cv2.resize(picture, size, interpolation=how), np.uint8)
    lines = _outlined_lines(picture, known)
    for rows in find_blocks(picture):
        lines += _block_lines(picture, rows, [*known, *(line.rect for line in lines)])
    return lines


def heightened(picture: Rgb) -> Rgb:
    """Without broad shading, and at twice the contrast. Faint text shows, and the detector errs otherwise."""
    return np.asarray(cv2.addWeighted(picture, 2, cv2.blur(picture, (31, 31)), -2, 110), np.uint8)


def _outlined_lines(picture: Rgb, known: Sequence[Rect]) -> list[TextLine]:
    size = picture.shape[1], picture.shape[0]
    lines = []
    for outline in outline_lines(picture):
        if _is_within(_rect(outline, size, margin=0), known):
            continue
        strip = _strip(picture, outline)
        thickness, length = sorted(strip.shape[:2])
        if thickness > _MAX_CHARACTER * min(size) and length < 1.8 * thickness:
            continue
        reading = _read(strip)
        if _is_text(reading, outline, strip):
            lines.append(TextLine(text=reading.text, rect=_rect(outline, size, margin=1)))
    return lines


def _block_lines(picture: Rgb, rows: Sequence[Box], known: Sequence[Rect]) -> list[TextLine]:
    """The rows that are not known yet, if the block is text. A figure among them is no ruler's."""
    size = picture.shape[1], picture.shape[0]
    legible = [row for row in rows if _is_within(row.rect(*size), known)]
    has_text = bool(legible)
    read: dict[Box, TextLine] = {}
    for row in sorted((row for row in rows if row not in legible), key=lambda row: row.left - row.right):
        if len(read) == _ROWS_TRIED and not legible:
            break
        outline = _outline(row)
        strip = _strip(picture, outline)
        reading = read_line(strip) if _has_strokes(strip) else Reading("", 0)
        read[row] = TextLine(text=reading.text, rect=_rect(outline, size, margin=1))
        if reading.score >= _LEGIBLE and _MARKS.sub("", reading.text):
            legible.append(row)
            has_text = has_text or (reading.score >= _SURE and _is_text(reading, outline, strip))
    if not has_text or len(legible) < max(len(rows) / 2, 2):
        return []
    # What cannot be read is print if it lies between two rows that can, and may be tissue at either end.
    tops = [row.top for row in legible]
    return [read[row] for row in rows if row in read and min(tops) <= row.top <= max(tops)]


def _outline(row: Box) -> Outline:
    left, top, right, bottom = row.left - 2, row.top - 1, row.right + 2, row.bottom + 1
    return Outline(np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32), 0)


def _is_within(rect: Rect, others: Sequence[Rect]) -> bool:
    return any(other.shared_area(rect) > 0.97 * rect.area for other in others)


def _strip(picture: Rgb, outline: Outline) -> Rgb:
    first, second, _, last = outline.corners
    width, height = (max(round(float(np.linalg.norm(corner - first))), 1) for corner in (second, last))
    flat = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    warp = cv2.getPerspectiveTransform(outline.corners, flat)
    strip = cv2.warpPerspective(picture, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(strip, np.uint8)


def _read(strip: Rgb) -> Reading:
    """The best reading among the ways that the line may run."""
    height, width, _ = strip.shape
    turns = (1, 3, 0) if height > 1.5 * width else (0, 2) if width > 1.5 * height else (0,)
    readings = []
    for turn in turns:
        readings.append(read_line(np.ascontiguousarray(np.rot90(strip, turn))))
        if readings[-1].score >= _SURE:
            break
    return max(readings, key=lambda reading: reading.score)


def _is_text(reading: Reading, outline: Outline, strip: Rgb) -> bool:
    height, width, _ = strip.shape
    signs = _MARKS.sub("", reading.text)
    if reading.text and reading.score >= _LEGIBLE:
        if signs.isdecimal():
            is_ruler = height > width and not re.search(r"\d{5}|\d[/:]\d", reading.text)
            return len(signs) >= _ID_DIGITS and not is_ruler and not _FIGURE.fullmatch(reading.text)
        if _FIGURE.fullmatch(reading.text):
            return False
        # One letter marks the probe's side or a caliper; one Chinese character is a word.
        return len(signs) > 1 or (reading.score >= _SURE and signs >= _IDEOGRAPHS and _has_strokes(strip))
    # A script that the reader does not know, or a line too blurred for it.
    is_line = max(width, height) > 2 * min(width, height) and outline.score > 0.6
    is_marks = reading.text and not signs and reading.score > 0.5
    return is_line and not is_marks and _has_strokes(strip if width > height else np.rot90(strip))


def _has_strokes(strip: Rgb) -> bool:
    """Whether sharp strokes cross the line for most of its length, as neither echoes nor dots do."""
    steps = np.abs(np.diff(strip.astype(np.int16), axis=1)).max(axis=2)
    strong = steps > max(0.2 * float(np.ptp(strip, axis=(0, 1)).max()), 12)
    return bool(np.mean(strong.mean(axis=0) > 0.2) > 0.2)


def _rect(outline: Outline, size: tuple[int, int], margin: float) -> Rect:
    centre, (width, height), angle = cv2.minAreaRect(outline.corners)
    along, across = (2 * margin * share * min(width, height) for share in (_MARGIN_ALONG, _MARGIN_ACROSS))
    grown = (width + along, height + across) if width > height else (width + across, height + along)
    corners = cv2.boxPoints((centre, grown, angle))
    left, top = np.clip((corners.min(axis=0) - margin) / size, 0, 0.999).tolist()
    right, bottom = np.clip((corners.max(axis=0) + 1 + margin) / size, 0, 1).tolist()
    return Rect(x=left, y=top, w=max(right - left, 1e-4), h=max(bottom - top, 1e-4))
