"""Finds all the text in a stretch of video, while reading few of its frames.

Letters have sharp upright strokes, which a scan lacks, because the beam blurs it sideways. Every
frame is searched for such strokes where the frames read so far had none, and only then is it read.
Text that is too dim for that shows in the mean of some frames if it stays, and else when it comes or goes.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from sonoforge.schemas.media import ClipSpec, MediaInfo, Rect, TextLine
from sonoforge.tasks.media.clips.cutting import clip_frames, crop_of
from sonoforge.tasks.media.clips.text_changes import Changes, TextChange
from sonoforge.tasks.media.decoding.frames import picture_of
from sonoforge.tasks.media.scans.box import Box
from sonoforge.tasks.media.text.detector_views import close_views, faint_views, plain_views
from sonoforge.tasks.media.text.header_cover import MIN_WORD
from sonoforge.tasks.media.text.in_picture import (
    Views,
    find_print,
    find_text,
    find_traces,
    find_turned_print,
    find_turned_text,
)
from sonoforge.tasks.media.text.ocr import Rgb
from sonoforge.tasks.media.text.strokes import Plane, brightest_channel

# Of the frame's height. A line that the crop cuts through cannot be read without what lies beside it.
_CONTEXT = 0.08
# Frames are weighed in batches, so that a label that fades in is read when it is clearest.
_BATCH_S = 0.5
_READS_PER_BATCH = 3
_ROUTINE_BATCHES = 5
# A stroke is new if it is this much stronger than what was there.
_FACTOR = 1.5
_STEP = 14
_CELL = 4
_WORD = (7, 3)
"""In cells: the area of a short word in small type."""
_NEW_SHARE = 0.14


def find_clip_text(path: Path, info: MediaInfo, spec: ClipSpec) -> list[TextLine]:
    """The text that a clip cut to `spec` would show, placed in fractions of the source's frame."""
    picture = picture_of(path, info)
    size, margin = (picture.width, picture.height), round(_CONTEXT * picture.height)
    wider = Box.of(spec.roi, *size).grown(margin, margin, *size).rect(*size)
    frames = clip_frames(path, info, spec.model_copy(update={"roi": wider}))
    crop, shown = crop_of(wider, picture), crop_of(spec.roi, picture)
    lines = (
        line.model_copy(update={"rect": line.rect.within(crop)})
        for line in _read(batches(frames, picture.fps))
    )
    return [line for line in lines if line.rect.shared_area(shown)]


def batches(frames: Iterator[Rgb], fps: float) -> Iterator[list[Rgb]]:
    while batch := list(islice(frames, min(max(round(fps * _BATCH_S), 1), 30))):
        yield batch


def _read(batches: Iterable[list[Rgb]]) -> list[TextLine]:
    reader, changes = _Reader(), Changes()
    for number, batch in enumerate(batches):
        waiting = [(frame, _edges(frame)) for frame in batch]
        for _ in range(min(_READS_PER_BATCH, len(batch))):
            novelty = [reader.novelty(edges) for _, edges in waiting]
            if max(novelty) < _NEW_SHARE:
                break
            reader.read(*waiting.pop(int(np.argmax(novelty))))
        if number % _ROUTINE_BATCHES == 0:
            reader.read_faint(batch)
        sudden = changes.sudden(batch, reader.known)[:_READS_PER_BATCH]
        for change in sudden:
            reader.read_change(change)
        if sudden:
            reader.lines += find_traces(sudden[0].difference, reader.rects)
    # A label that fades in is faint only at first.
    distinct = [line.rect for line in reader.lines if line.text and not line.is_faint]
    return [
        line.model_copy(update={"is_faint": False})
        if any(rect.shared_area(line.rect) > 0.7 * line.rect.area for rect in distinct)
        else line
        for line in reader.lines
    ]


def _edges(frame: Rgb) -> Plane:
    """How sharply each pixel differs from its neighbours in the row, in any colour."""
    return brightest_channel(cv2.morphologyEx(frame, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8)))


class _Reader:
    def __init__(self) -> None:
        self.lines: list[TextLine] = []
        self._limit: Plane | None = None

    def novelty(self, edges: Plane) -> float:
        """The greatest share of new strokes in any place of a word's size."""
        limit = np.full_like(edges, _STEP) if self._limit is None else self._limit
        new = cv2.compare(edges, limit, cv2.CMP_GT)
        size = [max(side // _CELL, 1) for side in edges.shape[::-1]]
        whole = new[: size[1] * _CELL, : size[0] * _CELL]
        return float(cv2.blur(cv2.resize(whole, size, interpolation=cv2.INTER_AREA), _WORD).max()) / 255

    def read(self, frame: Rgb, edges: Plane) -> None:
        self.lines += find_text(frame, self.known, [plain_views])
        self.lines += find_print(frame, self.known)
        nearby = cv2.dilate(edges, np.ones((3, 3), np.uint8))
        limit = np.asarray(cv2.convertScaleAbs(nearby, alpha=_FACTOR, beta=_STEP), np.uint8)
        self._limit = limit if self._limit is None else np.maximum(self._limit, limit)
        # What changes under a mask, such as a clock, is of no interest.
        height, width = edges.shape
        for rect in self.known:
            self._limit[rect.window(width, height)] = 255

    def read_faint(self, batch: list[Rgb]) -> None:
        """Reads the mean of the frames, in which speckle fades and faint text stays."""
        total = np.zeros(batch[0].shape, np.uint16)
        for frame in batch:
            total += frame
        mean = (total // len(batch)).astype(np.uint8)
        self._read_any_way_up(mean, [faint_views])
        self.lines += find_traces(mean, self.rects)

    def read_change(self, change: TextChange) -> None:
        """If text has come or gone, the frame that has it is searched as a still image is."""
        search = partial(find_text, change.difference, views=[partial(close_views, change.place)])
        if not search(self.known):
            return
        frame = max(change.before, change.after, key=lambda each: _edges(each[change.place.window]).sum())
        self._read_any_way_up(frame, [plain_views, faint_views])
        found = self.rects
        for line in search(self.known):
            # Where the frame itself does not show a word, it would not show the rest of its header either.
            is_new = sum(rect.shared_area(line.rect) for rect in found) < line.rect.area / 2
            is_faint = line.is_faint or (is_new and len(line.text) >= MIN_WORD)
            self.lines.append(line.model_copy(update={"is_faint": is_faint}))

    def _read_any_way_up(self, picture: Rgb, views: Sequence[Views]) -> None:
        self.lines += find_text(picture, self.known, views)
        self.lines += find_turned_text(picture, self.known)
        self.lines += find_turned_print(picture, self.known)

    @property
    def rects(self) -> list[Rect]:
        return [line.rect for line in self.lines]

    @property
    def known(self) -> list[Rect]:
        """The places that need not be read again.

        A place that was masked as a precaution is not one, since a line that appears there may reach further.
        """
        faint = [line.rect for line in self.lines if line.is_faint]
        seen = [line.rect for line in self.lines if not line.is_precaution]
        return [rect for rect in seen if not any(rect.shared_area(each) for each in faint)]
