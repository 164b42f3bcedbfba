"""Where a clip may lie in its source, and where something else lies in relation to it."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Protocol

from sonoforge.schemas.media import Span

AROUND_S = 15
"""So much before and after a clip is shown with it."""
# Times are rounded when they are stored, so stretches that touch may seem to overlap or lie apart.
ROUNDING_S = 0.001


class Timed(Protocol):
    """A span, or a table's row with times."""

    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


class TimedScene(Timed, Protocol):
    @property
    def is_scan(self) -> bool: ...


class Placement(StrEnum):
    BEFORE = "before the clip"
    PARTLY = "partly inside the clip"
    INSIDE = "inside the clip"
    THROUGHOUT = "throughout the clip"
    AFTER = "after the clip"


def times_of(timed: Timed) -> Span:
    return Span(start_s=timed.start_s, end_s=timed.end_s)


def lies_within(part: Timed, whole: Timed) -> bool:
    return whole.start_s - ROUNDING_S <= part.start_s and part.end_s <= whole.end_s + ROUNDING_S


def placement(seen: Timed, clip: Timed) -> Placement:
    if lies_within(seen, clip):
        return Placement.INSIDE
    if lies_within(clip, seen):
        return Placement.THROUGHOUT
    if seen.end_s <= clip.start_s + ROUNDING_S:
        return Placement.BEFORE
    return Placement.AFTER if seen.start_s >= clip.end_s - ROUNDING_S else Placement.PARTLY


def scan_around(drafted: Span, scenes: Iterable[TimedScene]) -> Span | None:
    """The scan scenes that a clip was drafted in. Its rectangle holds only there, so it must stay inside."""
    own = [each for each in scenes if each.is_scan and drafted.overlap_s(times_of(each)) > ROUNDING_S]
    return Span(start_s=own[0].start_s, end_s=own[-1].end_s) if own else None


def surroundings(clip: Timed, limits: Timed) -> Span:
    """The clip with what comes before and after it, as far as the limits go."""
    return Span(
        start_s=min(max(clip.start_s - AROUND_S, limits.start_s), clip.start_s),
        end_s=max(min(clip.end_s + AROUND_S, limits.end_s), clip.end_s),
    )
