"""Runs the detectors on a few minutes of video, and settles which of them explains what."""

from collections.abc import Sequence
from typing import NamedTuple

from sonoforge.schemas.media import Rect
from sonoforge.schemas.observations import Change
from sonoforge.tasks.media.changes.footage import Footage, Sample
from sonoforge.tasks.media.changes.freezes import FREEZES, find_freezes
from sonoforge.tasks.media.changes.series import RATE, Verdicts, widened

_SHORTEST_SCENE = 2 * RATE


class ScanScene(NamedTuple):
    start: int
    stop: int
    roi: Rect


def measure(samples: Sequence[Sample], scenes: Sequence[ScanScene]) -> Verdicts:
    verdicts = Verdicts(len(samples))
    verdicts.doubt(Change, slice(None))
    for start, stop, roi in scenes:
        if stop - start < _SHORTEST_SCENE:
            continue
        own = _measure_scene(Footage(samples[start:stop], roi))
        verdicts.found += [
            each._replace(first=each.first + start, last=each.last + start) for each in own.found
        ]
        for change, unsure in own.unsure.items():
            verdicts.unsure[change][start:stop] = unsure
    return verdicts


def _measure_scene(footage: Footage) -> Verdicts:
    verdicts = Verdicts(len(footage))
    find_freezes(footage, verdicts)
    verdicts.doubt(set(Change).difference(FREEZES), slice(None))
    verdicts.withdraw(Change, widened(footage.dark, 2))
    verdicts.doubt(Change, slice(RATE))
    verdicts.doubt(Change, slice(-2 * RATE, None))
    return verdicts
