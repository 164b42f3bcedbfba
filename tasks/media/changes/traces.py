"""Spectral and M-mode traces: a strip that scrolls or is swept, on a screen that has made room for it.

The whole frame is searched, through cuts too, since a scanner's new layout is often taken for one.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.footage import Sample
from sonoforge.tasks.media.changes.series import (
    RATE,
    Flags,
    Found,
    Values,
    Verdicts,
    around,
    bridged,
    lasting,
    runs,
)

TRACES = (ScanChange.TRACE_ON, ScanChange.TRACE_OFF)

_BAND = 8
_INK = 16
# Shares of the frame's width that a trace moves on in a tick: it is crossed in 2 to 25 seconds.
_SLOWEST = 1 / (25 * RATE)
_FASTEST = 1 / (2 * RATE)
_LEAST_WAY = 0.25
_SHORTEST = 2 * RATE
# Of the frame, which turns from black to lit or back.
_NEW_LAYOUT = 0.025
_SETTLED = 3


def _bands(image: Values) -> Values:
    """The mean of each column in bands of rows. A trace is never at the very top."""
    count = max(len(image) * 3 // 4 // _BAND, 1)
    return cv2.resize(image[-count * _BAND :], (image.shape[1], count), interpolation=cv2.INTER_AREA)


def _sweeps(samples: Sequence[Sample]) -> Values:
    """By tick and band: how far a narrow bar, in which all that is new lies, has moved to the right."""
    lumas = [sample.luma for sample in samples]
    new = np.array(
        [
            _bands(cv2.threshold(cv2.absdiff(before, after), _INK, 8 * _BAND, cv2.THRESH_BINARY)[1])
            for before, after in zip([lumas[0], *lumas], lumas, strict=False)
        ]
    )
    width = new.shape[2]
    rows = new.reshape(-1, width).astype(np.float32) / 8
    near = cv2.boxFilter(
        rows, -1, (round(_FASTEST * width) | 1, 1), normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    peaks = cv2.blur(near, (round(_FASTEST * width) | 1, 1)).argmax(axis=1).reshape(new.shape[:2])
    is_narrow = (near.max(axis=1) > np.maximum(0.75 * rows.sum(axis=1), 3)).reshape(new.shape[:2])
    advance = np.diff(peaks, axis=0, prepend=peaks[:1]) / width
    return np.asarray(
        advance * (is_narrow & np.roll(is_narrow, 1, axis=0) & (advance >= _SLOWEST) & (advance <= _FASTEST))
    )


def _scrolls(samples: Sequence[Sample]) -> Values:
    """By tick and band: how far all that has changed has moved to the left."""
    profiles = np.array([_bands(sample.luma) for sample in samples])
    _, count, width = profiles.shape
    rows, fastest = profiles.reshape(-1, width), max(round(_FASTEST * width), 2)
    before, after = rows[:-count], rows[count:, :-fastest]
    difference = cv2.absdiff(before[:, :-fastest], after)
    changed = cv2.threshold(difference, _INK // 2, 255, cv2.THRESH_BINARY)[1]

    def misfit(shift: int) -> Values:
        left = cv2.bitwise_and(cv2.absdiff(before[:, shift : shift + after.shape[1]], after), changed)
        return np.asarray(cv2.reduce(left, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0])

    in_place = misfit(0)
    shifts = np.arange(max(round(_SLOWEST * width), 2), fastest + 1)
    misfits = np.array([misfit(shift) for shift in shifts])
    fits = (misfits.min(axis=0) < 0.35 * in_place) & (np.count_nonzero(changed, axis=1) > 0.03 * width)
    return np.append(np.zeros(count), fits * shifts[misfits.argmin(axis=0)] / width).reshape(-1, count)


def _running(samples: Sequence[Sample], layouts: Sequence[Found]) -> Flags:
    """What has moved on the screen before a new layout does not count towards a trace after it."""
    settled = np.ones(len(samples), np.bool_)
    for each in layouts:
        settled[each.first] = each.size < 2
    running = np.zeros(len(samples), np.bool_)
    for advances in (*_sweeps(samples).T, *_scrolls(samples).T):
        for start, stop in runs(lasting(bridged(advances > 0, RATE - 1) & settled, _SHORTEST)):
            moves = advances[start:stop][advances[start:stop] > 0]
            speed = np.median(moves)
            # A sliding probe keeps up no even speed, nor for so long.
            is_even = np.count_nonzero(abs(moves - speed) <= 0.5 * speed) >= 0.45 * (stop - start)
            running[start:stop] |= is_even and speed * (stop - start) >= _LEAST_WAY
    return bridged(running, 2 * RATE)


def _turning(samples: Sequence[Sample]) -> tuple[list[Found], list[Found]]:
    """Where much of the screen goes black for good, as when the scan shrinks, and where it lights up."""
    small = np.array([sample.luma[2::4, 2::4] for sample in samples])
    black = min(np.quantile(small[::RATE], 0.05), 24)
    views = np.lib.stride_tricks.sliding_window_view(small, _SETTLED, axis=0)
    is_black, is_lit = views.max(axis=-1) <= black + 3, views.min(axis=-1) > black + 9
    # Two ticks are left out, in which the screen may be blank.
    lag = _SETTLED + 2

    def layouts(change: ScanChange, before: Flags, after: Flags) -> list[Found]:
        turned, found = (before[:-lag] & after[lag:]).mean(axis=(1, 2)), []
        for start, stop in runs(turned >= _NEW_LAYOUT):
            most = float(turned[start:stop].max())
            plain = start + np.flatnonzero(turned[start:stop] > 0.6 * most)
            # A trace that fills its strip lights the screen little by little.
            if len(plain) > lag:
                continue
            ends = int(plain[-1]) + _SETTLED - 1, int(plain[0]) + lag
            found.append(
                Found(change, min(ends) - 1, min(max(ends) + 1, len(samples) - 1), most / _NEW_LAYOUT)
            )
        return found

    return layouts(ScanChange.TRACE_ON, is_lit, is_black), layouts(ScanChange.TRACE_OFF, is_black, is_lit)


def find_traces(samples: Sequence[Sample], verdicts: Verdicts) -> Flags:
    """Gives the ticks at which a trace runs."""
    shrinking, growing = _turning(samples)
    running = _running(samples, shrinking)
    for each in (*shrinking, *growing):
        # It may be for a trace that has not been started.
        verdicts.doubt(TRACES, around(each.first, each.last))
    for start, stop in runs(running):
        # If the scan keeps its place, the trace has only been paused, or has lost its signal.
        for change, layouts, earliest, latest in (
            (ScanChange.TRACE_ON, shrinking, start - 2 * RATE, start + 1),
            (ScanChange.TRACE_OFF, growing, stop - RATE, stop + RATE),
        ):
            if near := [each for each in layouts if each.first <= latest and earliest <= each.last]:
                layout = max(near, key=lambda each: each.size)
                # A trace is on once some of it has been written.
                verdicts.found.append(layout._replace(last=max(layout.last, start + 2)))
            else:
                verdicts.doubt([change], around(earliest, latest))
    return running
