"""Made-up scans whose knobs can be turned, and what the observer makes of them."""

import cv2
import numpy as np

from sonoforge.schemas.media import Span
from sonoforge.schemas.observations import ScanChange
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.media.changes.observer import Observer
from sonoforge.tasks.media.changes.probe import PROBE
from sonoforge.tasks.media.decoding.frames import Frame
from tests.video.makers import BLACK, FPS, page, placed, rect_of, scan

AT, SIZE = (120, 30), (240, 200)
ROI = rect_of(AT, SIZE)
TISSUE, OTHER_TISSUE = (next(scan(seed, 1, size=(480, 320)))[..., 0] for seed in (3, 4))
SPECKLE = [cv2.resize(each, SIZE) for each in np.random.default_rng(0).normal(0, 5, (7, 50, 60))]


def ramp(time_s, start_s=4, end_s=4):
    return (
        float(time_s >= end_s) if start_s == end_s else np.clip((time_s - start_s) / (end_s - start_s), 0, 1)
    )


def view(time_s, gain=1, lift=0, scale=1, about=0, slide=0, tissue=TISSUE):
    """A live scan. `about` is the row that stays where it is when the scale changes."""
    warp = np.array([[scale, 0, 120 - 240 * scale + slide], [0, scale, about * (1 - scale)]], float)
    grey = (cv2.warpAffine(tissue, warp, SIZE) + SPECKLE[round(time_s * FPS) % 7]) * gain + lift
    return cv2.merge([grey.clip(0, 255).astype(np.uint8)] * 3)


def screen(picture):
    return next(placed([picture], page(BLACK), AT))


def frames_of(show, length_s=9):
    pictures = (show(number / FPS) for number in range(length_s * FPS))
    return (screen(each) if each.shape[1] == SIZE[0] else each for each in pictures)


def observed(show, length_s=9, times=None):
    observer = Observer(lambda: ROI)
    for number, picture in enumerate(frames_of(show, length_s)):
        if times is None or times(number / FPS):
            luma, red, blue = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb))
            observer.add(Frame(number / FPS, np.array([luma, blue, red])))
    return work_of(observer.finish())


def work_of(changes):
    return SourceWork(row=SourceRow(uri="scan.mp4", category="any"), **dict(changes))


def switched(work):
    return [each for each in work.observations if each.change not in PROBE]


def assert_only(work, *expected):
    """Each is a change with its start and end, which its observation holds tightly."""
    assert [each.change for each in switched(work)] == [change for change, _, _ in expected]
    for each, (_, start_s, end_s) in zip(switched(work), expected, strict=True):
        assert start_s - 1.5 <= each.start_s < start_s + 0.01
        assert end_s <= each.end_s <= end_s + 1.5


def covered(work, start_s=3, end_s=6):
    return {change for change in ScanChange if work.would_observe(change, Span(start_s=start_s, end_s=end_s))}


def with_colour(time_s, is_on, has_box=True, flows=True):
    picture = view(time_s)
    if has_box and is_on:
        cv2.rectangle(picture, (60, 50), (170, 150), (200, 200, 200))
    # Nothing flows in half of each beat.
    if flows and is_on and time_s % 1 < 0.55:
        cv2.ellipse(picture, (110, 100), (12 + round(30 * (time_s % 1)), 8), 0, 0, 360, (220, 30, 20), -1)
    return picture


def with_trace(time_s, start_s, end_s, scrolls):
    if not start_s <= time_s < end_s:
        return view(time_s)
    frame, written = page(BLACK), round((time_s - start_s) * 80)
    frame[30:130, 180:300] = cv2.resize(view(time_s), (120, 100), interpolation=cv2.INTER_AREA)
    columns = np.arange(written)
    spectrum = 160 * (np.arange(100)[::-1, None] < 15 + 70 * np.exp(-(columns % 70) / 15))
    first = 440 - written if scrolls else 40
    frame[150:250, first : first + written] = spectrum[..., None]
    return frame


def marked(time_s, mark):
    picture = view(time_s if time_s < 2 else 2)
    for since_s, at in ((4, (80, 90)), (5, (150, 120))):
        if time_s >= since_s:
            mark(picture, at)
    return picture


def clicks(time_s, *times):
    return sum(time_s >= each for each in times)
