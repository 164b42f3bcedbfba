"""Finds the text in one picture, be it a video's frame or a still image.

There are two searches, which rest on different principles: `find_text` asks a neural detector, and
`find_print` looks for rows of strokes. Either follows what it finds by its ink, to the header's ends.
Calipers and a ruler's figures are no text: they are part of what an operator sees.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import cv2
import numpy as np

from sonoforge.schemas.media import Rect, TextLine
from sonoforge.tasks.video.coverage import Coverage
from sonoforge.tasks.video.ocr import Outline, Reading, Rgb, outline_lines, read_line
from sonoforge.tasks.video.strokes import Row, layers
from sonoforge.tasks.video.views import View, faint_views, plain_views, stretched

_SURE = 0.9
_LEGIBLE = 0.7
_FIGURE = re.compile(r"[\Wx]*(\d{1,2}([.,]\d{1,2})?|\d{3}(?=\W*mm))?\W*([cm]m)?\W*", re.IGNORECASE)
_ID_DIGITS = 3
# Coarse speckle can look like print. The search ends once so many rows have turned out to be none.
_FALSE_ROWS = 8
# A row that stands out less than this counts only if the reader is sure of a word of this length.
_PROMINENT, _MIN_WORD = 3, 4
_IDEOGRAPHS = "\u2e80"
# The detector may take a whole scan for one huge character.
_MAX_CHARACTER = 0.25
# What crosses, ticks, dotted lines and streaks of tissue are read as.
_MARKS = re.compile(r"[\W_xX十一二三丨人米]")
# What a ruler's ticks are read as, when it is turned on its side.
_TICKS = re.compile("[1Ilijpq]{6,}")

Views = Callable[[Rgb], Iterator[View]]


def find_text(
    picture: Rgb, known: Sequence[Rect] = (), views: Sequence[Views] = (plain_views, faint_views)
) -> list[TextLine]:
    """The lines in an RGB picture, at any angle. Those within a `known` rectangle are left out."""
    found = Coverage(picture, known)
    for outline in (outline for each in views for view in each(picture) for outline in _outlines(view)):
        if found.covers(outline):
            continue
        strip = _strip(picture, outline)
        thickness, length = sorted(strip.shape[:2])
        if thickness > _MAX_CHARACTER * min(picture.shape[:2]) and length < 1.8 * thickness:
            continue
        reading = _read(strip)
        if _is_text(reading, outline, strip):
            found.add(reading.text, outline)
        elif _MARKS.sub("", reading.text):
            found.add_scrap(outline)
    return found.lines()


def find_print(picture: Rgb, known: Sequence[Rect] = ()) -> list[TextLine]:
    """The level lines, of any size, that are not within a `known` rectangle."""
    return read_rows(picture, (row for layer in layers(picture) for row in layer.rows()), known)


def read_rows(picture: Rgb, rows: Iterable[Row], known: Sequence[Rect]) -> list[TextLine]:
    """Those of the rows that are text."""
    found, false = Coverage(picture, known), 0
    for row in sorted(rows, key=lambda row: -row.prominence):
        margin = (row.box.bottom - row.box.top) // 4 + 1
        left, top, right, bottom = row.box.grown(2 * margin, margin, picture.shape[1], picture.shape[0])
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)
        outline = Outline(corners, 0)
        if (false >= _FALSE_ROWS and row.prominence <= _PROMINENT) or found.covers(outline):
            continue
        strip = _strip(picture, outline)
        reading = read_line(stretched(strip))
        is_sure = reading.score >= _SURE and len(reading.text) >= _MIN_WORD
        if not (is_sure or (row.prominence > _PROMINENT and reading.score >= _LEGIBLE)):
            false += 1
        elif _is_text(reading, outline, strip):
            found.add(reading.text, outline)
        elif _MARKS.sub("", reading.text):
            found.add_scrap(outline)
        else:
            false += 1
    return found.lines()


def _outlines(view: View) -> Iterator[Outline]:
    """In the pixels of the whole picture."""
    (left, top, right, bottom), (height, width, _) = view.part, view.pixels.shape
    scale = np.array([(right - left) / width, (bottom - top) / height], np.float32)
    for corners, score in outline_lines(view.pixels):
        yield Outline(corners * scale + np.array([left, top], np.float32), score)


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
        readings.append(read_line(stretched(np.ascontiguousarray(np.rot90(strip, turn)))))
        if readings[-1].score >= _SURE:
            break
    return max(readings, key=lambda reading: reading.score)


def _is_text(reading: Reading, outline: Outline, strip: Rgb) -> bool:
    height, width, _ = strip.shape
    signs = _MARKS.sub("", reading.text)
    if _TICKS.fullmatch(signs) and not signs.isdecimal():
        return False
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
