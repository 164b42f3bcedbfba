"""Follows a video as it is decoded, and measures its changes a minute or two at a time."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np

from sonoforge.schemas.media import Rect, Span
from sonoforge.schemas.observations import CoveredSpan, Observation, ScanChange
from sonoforge.schemas.record import Record
from sonoforge.tasks.media.changes.footage import Sample, sample_of
from sonoforge.tasks.media.changes.measuring import ScanScene, measure
from sonoforge.tasks.media.changes.series import RATE, Flags, runs
from sonoforge.tasks.media.decoding.frames import Frame

# The samples that are held: a part that is measured, and on each side enough to tell what went on there.
_PART = 90 * RATE
_CONTEXT = 12 * RATE
_LASTING = (ScanChange.PROBE_MOVES, ScanChange.PROBE_STILL)
_ROUNDING_S = 1e-3

Timed = TypeVar("Timed", Observation, CoveredSpan)


class ObservedChanges(Record):
    observations: tuple[Observation, ...] = ()
    coverage: tuple[CoveredSpan, ...] = ()

    def within(self, spans: Sequence[Span]) -> "ObservedChanges":
        """What lies in these spans, which are in order. A knob's turn has to lie there whole."""
        parts: list[tuple[float, float]] = []
        for span in spans:
            start_s = parts.pop()[0] if parts and parts[-1][1] >= span.start_s else span.start_s
            parts.append((start_s, span.end_s))
        observations = (
            part
            for each in self.observations
            for part in _trimmed(each, parts)
            if part == each or each.change in _LASTING
        )
        coverage = (part for each in self.coverage for part in _trimmed(each, parts))
        kept = ObservedChanges(observations=tuple(observations), coverage=tuple(coverage))
        # What is left of a change that has lost an end must not pass for a time in which nothing happened.
        for lost in self.observations:
            if lost.change not in _LASTING and _trimmed(lost, parts) not in ([], [lost]):
                kept = kept.uncovered([lost.change], lost)
        return kept

    def uncovered(self, changes: Collection[ScanChange], span: Span) -> "ObservedChanges":
        """With no coverage of these changes in the span."""
        outside = [(0, span.start_s), (span.end_s, math.inf)]
        parts = (_trimmed(each, outside) if each.change in changes else [each] for each in self.coverage)
        return self.model_copy(update={"coverage": tuple(chain.from_iterable(parts))})


def _trimmed(timed: Timed, parts: Iterable[tuple[float, float]]) -> list[Timed]:
    return [
        timed.model_copy(update={"start_s": max(timed.start_s, start_s), "end_s": min(timed.end_s, end_s)})
        for start_s, end_s in parts
        if start_s < timed.end_s and timed.start_s < end_s
    ]


class Observer:
    """`scan` says where the scan is in the scene under way, as far as is known. None means no scan."""

    def __init__(self, scan: Callable[[], Rect | None]) -> None:
        self._scan = scan
        self._samples: list[Sample] = []
        self._origin = 0
        """The tick of the first sample that is held."""
        self._measured = 0
        """The first tick that is still to be measured."""
        self._scenes: list[ScanScene] = []
        self._scene_start, self._is_edited = 0, False
        self._shown: Frame | None = None
        self._observations: dict[ScanChange, list[Observation]] = {change: [] for change in ScanChange}
        self._covered: dict[ScanChange, list[Flags]] = {}

    @property
    def _now(self) -> int:
        return self._origin + len(self._samples)

    def add(self, frame: Frame) -> None:
        if self._shown is None:
            # Where the sound begins before the picture, or outlasts it, nothing is frozen.
            self._origin = self._measured = self._scene_start = math.ceil(frame.time_s * RATE)
            self._covered = {change: [np.zeros(self._origin, np.bool_)] for change in ScanChange}
        self._show_until(frame.time_s)
        self._shown = frame

    def cut(self, time_s: float, is_edit: bool) -> None:
        """Ends the scene under way. `is_edit` is true where it is certain that no knob has done that."""
        self._show_until(time_s)
        self._scenes += self._open_scene()
        self._scene_start, self._is_edited = self._now, is_edit

    def finish(self) -> ObservedChanges:
        self._measure(self._now)
        coverage = (
            CoveredSpan(start_s=start / RATE, end_s=(stop - 1) / RATE, change=change)
            for change, parts in self._covered.items()
            for start, stop in runs(np.concatenate(parts))
            if stop - start > 1
        )
        observations = sorted(chain(*self._observations.values()), key=lambda each: each.start_s)
        return ObservedChanges(observations=tuple(observations), coverage=tuple(coverage))

    def _show_until(self, time_s: float) -> None:
        # Ticks, not frames, are counted: at a variable rate a frozen picture is a single frame.
        while self._shown and self._now / RATE < time_s - _ROUNDING_S:
            self._samples.append(sample_of(self._shown.image, self._now))
            if self._now >= self._measured + _PART + _CONTEXT:
                self._measure(self._measured + _PART)

    def _open_scene(self) -> list[ScanScene]:
        roi = self._scan()
        return [ScanScene(self._scene_start, self._now, roi, self._is_edited)] if roi else []

    def _measure(self, until: int) -> None:
        origin = self._origin
        scenes = [
            each._replace(start=max(each.start - origin, 0), stop=each.stop - origin)
            for each in (*self._scenes, *self._open_scene())
        ]
        verdicts = measure(self._samples, scenes)
        for change, parts in self._covered.items():
            parts.append(~verdicts.unsure[change][self._measured - origin : until - origin])
        for change, first, last, size in sorted(verdicts.found):
            first, last = first + origin, last + origin
            if change in _LASTING:
                first, last = max(first, self._measured), min(last, until)
            if first < last and first < until and self._measured <= last:
                self._keep(change, first / RATE, last / RATE, round(min(size / 2, 1), 2))
        self._measured, self._origin = until, max(until - _CONTEXT, origin)
        del self._samples[: self._origin - origin]
        self._scenes = [scene for scene in self._scenes if scene.stop > self._origin]

    def _keep(self, change: ScanChange, start_s: float, end_s: float, strength: float) -> None:
        """Joins it to one of its kind that it touches, such as its beginning in the part before."""
        kept = self._observations[change]
        while kept and kept[-1].end_s >= start_s:
            last = kept.pop()
            start_s, end_s = min(last.start_s, start_s), max(last.end_s, end_s)
            strength = max(last.strength, strength)
        kept.append(Observation(start_s=start_s, end_s=end_s, change=change, strength=strength))
