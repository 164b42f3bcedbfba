"""Colour Doppler: red or blue that flickers, and a box or scale that comes or goes with it."""

from collections.abc import Sequence

import numpy as np

from sonoforge.schemas.observations import ScanChange
from sonoforge.tasks.media.changes.drawings import Drawing
from sonoforge.tasks.media.changes.footage import ScanFootage, crop
from sonoforge.tasks.media.changes.series import RATE, Flags, Found, Values, Verdicts, around, bridged, runs

COLOURS = (ScanChange.COLOUR_ON, ScanChange.COLOUR_OFF)

_VIVID = 28
_FLICKER = 14
# Of the scan's rectangle.
_LEAST = 0.001
_MOST = 0.5
_BAR_ROWS = 3
# Flow may vanish between two beats.
_LONGEST_GAP = 2 * RATE


def _flow(footage: ScanFootage) -> tuple[Values, Values]:
    """At each tick, the share of the scan that is red or blue, and the share in which that has changed."""
    chroma = np.array([crop(sample.chroma, footage.roi) for sample in footage.samples])
    if chroma.min() > 128 - _VIVID and chroma.max() < 128 + _VIVID:
        return np.zeros(len(footage)), np.zeros(len(footage))
    luma = np.array([crop(sample.luma[1::2, 1::2], footage.roi) for sample in footage.samples])
    # A tint is colour that follows from brightness.
    some_luma, some_chroma = luma[::RATE, ::2, ::2], chroma[::RATE, :, ::2, ::2].swapaxes(0, 1) - 128.0
    bright = some_luma > max(np.quantile(some_luma, 0.7), 8)
    tints = np.median(some_chroma[:, bright] / some_luma[bright], axis=1) if bright.any() else (0, 0)
    blue, red = (
        chroma[:, i] - (luma * np.float32(tint) + 128).astype(np.int16) for i, tint in enumerate(tints)
    )
    vivid = np.maximum(blue, red) > _VIVID
    changed = np.maximum(np.abs(np.diff(blue, axis=0)), np.abs(np.diff(red, axis=0))) > _FLICKER
    flicker = (changed & (vivid[1:] | vivid[:-1])).mean(axis=(1, 2))
    return vivid.mean(axis=(1, 2)), np.append(0, flicker)


def _colour_bars(footage: ScanFootage, tick: int, has_come: bool) -> list[Drawing]:
    """A scale of unchanging red and blue that comes or goes near this tick, anywhere on the screen."""
    found = []
    for at in range(max(tick - _LONGEST_GAP, RATE), min(tick + _LONGEST_GAP, len(footage) - RATE)):
        before, after = (
            np.array([sample.chroma for sample in footage.samples[part]], np.int16)
            for part in (slice(at - RATE, at), slice(at, at + RATE))
        )
        drawn, bare = (after, before) if has_come else (before, after)
        is_bar = (drawn.min(axis=0) - bare.max(axis=0) > _VIVID) & (np.ptp(drawn, axis=0) < _FLICKER // 2)
        blue, red = (plane.sum(axis=0) for plane in is_bar)
        # One hue lies above the other.
        if np.minimum(blue, red).max() >= _BAR_ROWS:
            found.append(Drawing(at - 1, at, has_come))
    return found


def find_colours(
    footage: ScanFootage, frozen: Flags, drawings: Sequence[Drawing], verdicts: Verdicts
) -> None:
    vivid, flicker = _flow(footage)
    flickers = (flicker >= _LEAST) & (vivid < _MOST)
    for drawing in drawings:
        # It may be a box in which nothing flows.
        verdicts.doubt([COLOURS[not drawing.has_come]], around(drawing.first, drawing.last))
    is_on = bridged(flickers, _LONGEST_GAP)
    for start, stop in runs(is_on):
        # A label changes twice: when it comes, and when it goes.
        is_flow = np.count_nonzero(flickers[start:stop]) >= RATE
        size = float(np.quantile(flicker[start:stop], 0.75)) / _LEAST
        edges = (
            (ScanChange.COLOUR_ON, start - 1, start, start - _LONGEST_GAP, start),
            (ScanChange.COLOUR_OFF, stop - 2, stop - 1, stop - 2, stop + _LONGEST_GAP),
        )
        for change, first, last, earliest, latest in edges:
            # Without a box or a scale, the probe has only found or lost a vessel.
            # The box may be lost on bright tissue, and the scale may lie outside the video.
            bars = _colour_bars(footage, last, change is ScanChange.COLOUR_ON) if is_flow else []
            boxes = [
                each
                for each in sorted([*drawings, *bars])
                if each.has_come == (change is ScanChange.COLOUR_ON)
                and each.first <= latest
                and earliest <= each.last
            ]
            if is_flow and boxes and not frozen[around(earliest, latest, 2)].any():
                span = min(first, boxes[-1].first), max(last, boxes[0].last)
                verdicts.found.append(Found(change, *span, max(size, 1)))
            else:
                verdicts.doubt([change], around(earliest, latest))
