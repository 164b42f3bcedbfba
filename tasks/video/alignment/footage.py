"""The times of a clip that is cut around a change."""

from collections.abc import Iterable, Sequence

from sonoforge.schemas.events import Event, EventKind
from sonoforge.schemas.media import ClipSpec, Span
from sonoforge.schemas.media_settings import ClipSettings
from sonoforge.schemas.observations import Observation
from sonoforge.tasks.core.picture_terms import LASTING

LEAD_S, TAIL_S = 0.5, 1.0
"""Operators start a little before they speak, and finish after."""
# How long the picture is shown in its old state, and in its new one.
_STATE_S = 1.5


def gap_s(one: Span, other: Span) -> float:
    return max(one.start_s - other.end_s, other.start_s - one.end_s, 0)


def is_within(inner: Span, outer: Span) -> bool:
    return outer.start_s - 1e-6 <= inner.start_s and inner.end_s <= outer.end_s + 1e-6


def hull(spans: Iterable[Span]) -> Span:
    times = [time for each in spans for time in (each.start_s, each.end_s)]
    return Span(start_s=min(times), end_s=max(times))


def spoken_span(event: Event) -> Span:
    """Where a step is taken to happen if the picture does not say."""
    start_s, end_s = event.start_s - LEAD_S, event.end_s + TAIL_S
    return Span(start_s=max(start_s, event.scene.start_s), end_s=min(end_s, event.scene.end_s))


def footage_of(change: Span, scene: Span, seen: Sequence[Observation], clips: ClipSettings) -> Span:
    """The change with the state before and after it. Padding stops halfway to another change.

    To reach the shortest length, it goes up to that change, and at last anywhere in the scene.
    """
    knobs = [each for each in seen if each.change not in LASTING and not is_within(each, change)]
    before = [min(each.end_s, change.start_s) for each in knobs if each.start_s < change.start_s]
    after = [max(each.start_s, change.end_s) for each in knobs if each.end_s > change.end_s]
    start_s = max(change.start_s - _STATE_S, scene.start_s, *((t + change.start_s) / 2 for t in before))
    end_s = min(change.end_s + _STATE_S, scene.end_s, *((t + change.end_s) / 2 for t in after))
    clear = max([scene.start_s, *before]), min([scene.end_s, *after])
    for from_s, until_s in (clear, (scene.start_s, scene.end_s)):
        if end_s - start_s < clips.min_s:
            start_s = max(min((start_s + end_s - clips.min_s) / 2, until_s - clips.min_s), from_s)
            end_s = min(start_s + clips.min_s, until_s)
    return Span(start_s=round(start_s, 3), end_s=round(end_s, 3))


def around_changes(narrated: ClipSpec, events: Sequence[Event], hides_last: bool) -> ClipSpec:
    """The clip of a run of events, moved to where the picture shows them.

    With `hides_last` the last event is the answer, and the clip stops short of it.
    """
    if not any(each.shown for each in events):
        return narrated
    shown, hidden = (events[:-1], events[-1]) if hides_last and len(events) > 1 else (events, None)
    span: Span = narrated
    if any(each.footage for each in shown):
        span = hull(each.footage or spoken_span(each) for each in shown if each.kind is EventKind.DONE)
    end_s = max(min(span.end_s, (hidden.shown or hidden).start_s), span.start_s) if hidden else span.end_s
    return narrated.model_copy(update={"start_s": round(span.start_s, 6), "end_s": round(end_s, 6)})
