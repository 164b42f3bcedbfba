"""What a question about some events would show, and whether it can be asked at all."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from sonoforge.schemas.catalog import QuestionType, Seen, Trigger
from sonoforge.schemas.events import Event, EventKind
from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, Rect
from sonoforge.schemas.media_settings import ClipSettings
from sonoforge.schemas.questions import Finding, Reason
from sonoforge.schemas.work import Draft
from sonoforge.tasks.core.words import has_phrase
from sonoforge.tasks.video.alignment.footage import LEAD_S, TAIL_S, around_changes
from sonoforge.warehouse.project import Project

_MAX_GAP_S = 8.0
_SAME_ROI_IOU = 0.7
_NOT_DONE = {
    EventKind.ANNOUNCED: "The narrator announces it, and does it later if at all.",
    EventKind.ADVISED: "The narrator speaks of it, but does not do it.",
}


class Subject(NamedTuple):
    """A run of a source's events that one question asks about."""

    question_type: str
    first: int
    last: int


def draft_of(project: Project, events: Sequence[Event], subject: Subject) -> Draft:
    """A draft without wording. If it cannot become a question, its findings say why."""
    name, first, last = subject
    clips, hides_next = project.settings.clips, project.question_types[name].span == "before_next"
    spec = _clip(events, first, max(last - hides_next, first), clips, hides_next)
    asked = tuple(events[first : last + 1])
    spec = around_changes(spec, asked, hides_next)
    findings = (*_findings(asked, spec, clips), _one_clip_finding(asked, hides_next, clips))
    return Draft(question_type=name, events=asked, spec=spec, findings=findings)


def subjects_by_rule(project: Project, events: Sequence[Event]) -> Iterator[Subject]:
    """The subjects that each type's `when` picks, for a writer that is too small to choose."""
    types, clips = project.question_types, project.settings.clips
    singles = {name: kind for name, kind in types.items() if kind.span == "event"}
    doubles = {name: kind for name, kind in types.items() if kind.span != "event"}
    used_up_to = dict.fromkeys(doubles, -1)
    for index, event in enumerate(events):
        yield from (Subject(name, index, index) for name in types_for(event, singles))
        pair = events[max(index - 1, 0) : index + 1]
        if index and all(can_be_key(each, clips) for each in pair) and follows_on(pair[0], event, clips):
            for name in types_for(event, doubles):
                # Pairs that share an event could never be in one set, and would test the same thing twice.
                if used_up_to[name] < index - 1:
                    used_up_to[name] = index
                    yield Subject(name, index - 1, index)


def types_for(event: Event, types: Mapping[str, QuestionType]) -> list[str]:
    def is_triggered(when: object) -> bool:
        return isinstance(when, Trigger) and (
            any(move.manoeuvre in when.manoeuvres for move in event.tags.moves)
            or any(has_phrase(event.evidence, phrase) for phrase in when.words)
        )

    triggered = [name for name, kind in types.items() if is_triggered(kind.when)]
    fallback = [name for name, kind in types.items() if kind.when == "otherwise"]
    return (triggered or fallback) + [name for name, kind in types.items() if kind.when == "always"]


def follows_on(first: Event, second: Event, clips: ClipSettings) -> bool:
    """Whether one clip can hold both."""
    return (
        second.scene.start_s <= first.scene.end_s + 0.001
        and second.start_s - first.end_s <= _MAX_GAP_S
        and second.end_s - first.start_s <= clips.max_s
        and (not clips.crop or first.roi.iou(second.roi) >= _SAME_ROI_IOU)
    )


def can_be_key(event: Event, clips: ClipSettings) -> bool:
    is_in_frame = event.seen is Seen.SCAN or (event.seen is Seen.HAND and bool(event.hand or not clips.crop))
    return event.kind is EventKind.DONE and is_in_frame


def _clip(events: Sequence[Event], first: int, last: int, clips: ClipSettings, hides_next: bool) -> ClipSpec:
    """The events' span, padded inside the scene. Padding stops halfway to a neighbour, if length allows.

    With `hides_next` the next event is the answer, and the clip stops short of it whatever its length.
    """
    opening, closing = events[first], events[last]
    earliest_s, latest_s = opening.scene.start_s, closing.scene.end_s
    if first > 0 and events[first - 1].scene == opening.scene:
        earliest_s = (events[first - 1].end_s + opening.start_s) / 2
    if last + 1 < len(events) and events[last + 1].scene == closing.scene:
        latest_s = (closing.end_s + events[last + 1].start_s) / 2
    start_s, end_s = max(opening.start_s - LEAD_S, earliest_s), min(closing.end_s + TAIL_S, latest_s)
    if end_s - start_s > clips.max_s:
        start_s, end_s = opening.start_s, closing.end_s
    limits = (earliest_s, latest_s), (opening.scene.start_s, latest_s if hides_next else closing.scene.end_s)
    for from_s, until_s in limits:
        if end_s - start_s < clips.min_s:
            start_s = max(min((start_s + end_s - clips.min_s) / 2, until_s - clips.min_s), from_s)
            end_s = min(start_s + clips.min_s, until_s)
    shown = events[first : last + 1]
    rois = dict.fromkeys(event.roi for event in shown)
    # Only this very rectangle was searched for faces, so every scene of the clip must have the same.
    is_one_view = len({(event.roi, event.hand) for event in shown}) == 1
    if opening.hand and is_one_view and any(event.seen is Seen.HAND for event in shown):
        rois[opening.hand] = None
    roi = reduce(Rect.hull, rois) if clips.crop else WHOLE_FRAME
    return ClipSpec(start_s=round(start_s, 6), end_s=round(end_s, 6), roi=roi)


def _findings(events: Sequence[Event], spec: ClipSpec, clips: ClipSettings) -> tuple[Finding, ...]:
    """The checks of a run of events, in which something must be done that the clip shows."""
    places = {event.seen for event in events if event.kind is EventKind.DONE} - {Seen.NARRATION_ONLY}
    is_pointing = all(event.kind is EventKind.POINTING for event in events)
    unseen = cropped = None
    if not places and not is_pointing:
        unseen = _NOT_DONE.get(events[0].kind, _NOT_DONE[EventKind.ADVISED])
    has_hand = any(
        event.hand and spec.roi.shared_area(event.hand) > 0.99 * event.hand.area for event in events
    )
    if places == {Seen.HAND} and clips.crop and not has_hand:
        cropped = "It does not show on the scan. Set clips.crop to false to keep the whole frame."
    pointing = "The narrator only names or describes what is on the screen." if is_pointing else None
    return (
        Finding.of("visible", Reason.NOT_VISIBLE, unseen),
        Finding.of("something_done", Reason.TRIVIAL, pointing),
        Finding.of("in_frame", Reason.NEEDS_WHOLE_FRAME, cropped),
        length_finding(spec, clips),
    )


def _one_clip_finding(events: Sequence[Event], hides_next: bool, clips: ClipSettings) -> Finding:
    problem = None
    if not all(follows_on(one, other, clips) for one, other in pairwise(events)):
        problem = "Its steps lie too far apart, or on different screens, for one clip."
    elif hides_next and len(events) < 2:
        problem = "It asks what comes next, and names no next step."
    elif hides_next and events[-1].kind is not EventKind.DONE:
        problem = "It asks what comes next, and the next step is only spoken of."
    return Finding.of("one_clip", Reason.NOT_VISIBLE, problem)


def length_finding(spec: ClipSpec, clips: ClipSettings) -> Finding:
    fits = clips.min_s - 0.001 <= spec.duration_s <= clips.max_s + 0.001
    problem = f"{spec.duration_s:.1f} s is outside {clips.min_s:g} to {clips.max_s:g} s."
    return Finding.of("clip_length", Reason.CLIP_LENGTH, None if fits else problem)
