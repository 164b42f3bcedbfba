"""How far each clip of a set may be shortened or lengthened, and one length that suits them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from sonoforge.schemas.clip_times import ROUNDING_S, lies_within, times_of
from sonoforge.schemas.events import Event, EventKind
from sonoforge.schemas.media import Span
from sonoforge.schemas.media_settings import ClipSettings
from sonoforge.schemas.observations import ScanChange
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.picture_terms import LASTING
from sonoforge.tasks.core.tagger import Tagger
from sonoforge.tasks.screening.exclusion import Claim, Exclusion
from sonoforge.tasks.video.alignment.footage import LEAD_S, TAIL_S, gap_s
from sonoforge.tasks.video.candidates import event_id

# A change can only be seen with the picture before and after it.
_AROUND_CHANGE_S = 0.5


@dataclass(frozen=True)
class Leeway:
    """A clip's times, between the least that it must show and the most that it may."""

    least: Span
    now: Span
    most: Span

    def at_length(self, length_s: float) -> Span:
        """The clip with this length, moved as little as possible."""
        if abs(length_s - self.now.duration_s) <= ROUNDING_S:
            return self.now
        inner, outer = (self.now, self.most) if length_s > self.now.duration_s else (self.least, self.now)
        centred_s = (self.now.start_s + self.now.end_s - length_s) / 2
        earliest_s = max(outer.start_s, inner.end_s - length_s)
        start_s = round(max(min(centred_s, inner.start_s, outer.end_s - length_s), earliest_s), 6)
        return Span(start_s=start_s, end_s=round(start_s + length_s, 6))


def equal_times(leeways: Sequence[Leeway], clips: ClipSettings) -> list[Span] | None:
    """Times of one length, which leave most clips as they are. None if no length suits all."""
    lengths = [each.now.duration_s for each in leeways]
    low = max(min(clips.min_s, *lengths), *(each.least.duration_s for each in leeways))
    high = min(max(clips.max_s, *lengths), *(each.most.duration_s for each in leeways))
    if low > high + ROUNDING_S:
        return None

    def cost(length_s: float) -> tuple[int, float, float]:
        changes = [abs(length_s - each) for each in lengths]
        return sum(each > ROUNDING_S for each in changes), round(sum(changes), 3), -length_s

    best = min((min(max(each, low), high) for each in (*lengths, median(lengths))), key=cost)
    return [each.at_length(best) for each in leeways]


def leeway_of(
    candidate: Candidate,
    others: Sequence[Candidate],
    work: SourceWork,
    barred: Sequence[Span],
    tagger: Tagger,
) -> Leeway:
    """`others` are the rest of its set, and `barred` is footage of its video that must stay out."""
    clip, now = candidate.clip, times_of(candidate.clip.spec)
    if clip.given_times:
        return Leeway(now, now, now)
    asked = [each for each in clip.lesson if event_id(candidate.source, each) in clip.event_ids]
    claims = [Exclusion(tagger).claim(each.answer) for each in others]
    obstacles = [
        *barred,
        *_neighbours_halves(candidate, others),
        *_telling_steps(candidate, asked, claims, tagger),
        *_telling_changes(now, work, claims),
    ]
    scenes: Sequence[Span] = [each for each in work.scenes if each.overlap_s(now) > ROUNDING_S] or [now]
    before = (each.end_s for each in obstacles if each.start_s < now.start_s)
    after = (each.start_s for each in obstacles if each.end_s > now.end_s)
    start_s = min(max([scenes[0].start_s, *before]), now.start_s)
    # What follows a clip that stops short of its answer is that answer.
    end_s = now.end_s if clip.hides_answer else max(min([scenes[-1].end_s, *after]), now.end_s)
    return Leeway(_least(candidate, asked), now, Span(start_s=start_s, end_s=end_s))


def _least(candidate: Candidate, asked: Sequence[Event]) -> Span:
    """The confirmed change. Without one, all that the clip holds of its steps and of their changes."""
    clip, now = candidate.clip, candidate.clip.spec
    # A key that a reviewer gave, or upheld against a check, may be anywhere in the clip that they watched.
    if not clip.is_confirmed and (candidate.overruled or candidate.answer != candidate.revisions[0].answer):
        return times_of(now)
    changes = [clip.confirmed] if clip.confirmed else [each.shown for each in asked if each.shown]
    parts = [_widened(each, _AROUND_CHANGE_S, _AROUND_CHANGE_S) for each in changes]
    if not clip.confirmed:
        # What the picture does meanwhile may be the step, though no event was paired with it.
        moving = (each for each in clip.observations if each.change is not ScanChange.PROBE_STILL)
        parts += [*asked, *(each for each in moving if clip.is_confirmed or any(map(each.overlap_s, asked)))]
    parts = [each for each in parts if each.overlap_s(now)] or [now]
    return Span(
        start_s=max(min(each.start_s for each in parts), now.start_s),
        end_s=now.end_s if clip.hides_answer else min(max(each.end_s for each in parts), now.end_s),
    )


def _neighbours_halves(candidate: Candidate, others: Sequence[Candidate]) -> Iterator[Span]:
    """The set's other clips in this video, each with half the gap, since clips of a set never overlap."""
    own = candidate.clip.spec
    for other in (each.clip.spec for each in others if each.source.video_id == candidate.source.video_id):
        half_s = gap_s(own, other) / 2
        yield _widened(other, half_s, half_s)


def _telling_steps(
    candidate: Candidate, asked: Sequence[Event], claims: Sequence[Claim], tagger: Tagger
) -> Iterator[Span]:
    """On each side, the nearest step with which a wrong option is not surely false, or the key is undone."""
    clip, exclusion = candidate.clip, Exclusion(tagger)
    own = {move.manoeuvre for move in exclusion.claim(candidate.answer).moves}
    steps = [
        each
        for each in clip.lesson
        if each.kind in (EventKind.DONE, EventKind.ANNOUNCED)
        and each not in asked
        and any(each.scene == one.scene for one in clip.events)
    ]
    before = [each for each in reversed(steps) if each.start_s < clip.spec.start_s]
    after = [each for each in steps if each.end_s > clip.spec.end_s]
    # An option of two steps may need one from each side, so they are tried together.
    shown = list(clip.events)
    for side in (before, after):
        for step in side:
            content = exclusion.clip_content(replace(candidate, about=replace(clip, events=(*shown, step))))
            done = {move.manoeuvre for move in step.tags.moves}
            if not done or done & own or not all(exclusion.rules_out(each, content) for each in claims):
                yield _widened(step, LEAD_S, TAIL_S)
                break
            shown.append(step)


def _telling_changes(now: Span, work: SourceWork, claims: Sequence[Claim]) -> Iterator[Span]:
    """Any turn of a knob, and a movement or rest of the probe unless all wrong options are about knobs."""
    expected = [[each for step in claim.expected for each in step] for claim in claims]
    named = {change for own in expected for each in own for change in each.changes}
    if not all(own and all(each.changes for each in own) for own in expected):
        named.add(ScanChange.PROBE_MOVES)
    harmless = set(LASTING) - named
    return (each for each in work.observations if each.change not in harmless and not lies_within(each, now))


def _widened(span: Span, before_s: float, after_s: float) -> Span:
    return Span(start_s=max(span.start_s - before_s, 0), end_s=span.end_s + after_s)
