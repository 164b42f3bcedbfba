"""Which questions of a test a person can no longer be asked, for what they have seen."""

from collections.abc import Collection, Iterable

from sonoforge.schemas.exams import Glimpse, Shown
from sonoforge.schemas.names import name_key
from sonoforge.schemas.record import grouped
from sonoforge.schemas.reviews import Remark
from sonoforge.schemas.tables import CandidateEntry, DecisionEntry, EventEntry, QuestionEntry, RevisionEntry
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.core.decisions.reach import shares_much
from sonoforge.tasks.review.exam import Paper
from sonoforge.warehouse.snapshot import Snapshot, among


def glimpses_of(
    snapshot: Snapshot, questions: Iterable[CandidateEntry | QuestionEntry], shown: Shown
) -> list[Glimpse]:
    return [
        Glimpse(origin=_origin(snapshot, each.source_id), start_s=each.start_s, end_s=each.end_s, shown=shown)
        for each in questions
    ]


def keys_of(snapshot: Snapshot, question_ids: Collection[str]) -> list[Glimpse]:
    return glimpses_of(snapshot, snapshot.rows(CandidateEntry, among("question_id", question_ids)), Shown.KEY)


def keys_in_call(snapshot: Snapshot, call_id: str) -> list[Glimpse]:
    """A check is about its own questions. The prompts for drafts and for events hold a whole lesson."""
    checked = [each.question_id for each in snapshot.rows(DecisionEntry, call_id=call_id)]
    written = [each.question_id for each in snapshot.rows(RevisionEntry, call_id=call_id)]
    lessons = {each.source_id for each in snapshot.rows(CandidateEntry, among("question_id", written))}
    lessons |= {each.source_id for each in snapshot.rows(EventEntry, call_id=call_id)}
    where = among("question_id", checked) | among("source_id", lessons)
    return glimpses_of(snapshot, snapshot.rows(CandidateEntry, where), Shown.KEY)


def keys_reviewed(snapshot: Snapshot, decisions: Decisions, name: str) -> list[Glimpse]:
    """Those on which this person has decided or spot-checked, on whatever machine."""
    remarks: list[Remark] = [*decisions.reviews, *decisions.spot_lines]
    own = [each for each in remarks if name_key(each.reviewer) == name_key(name)]
    found = keys_of(snapshot, {each.question_id for each in own})
    for seen in filter(None, (each.footage for each in own)):
        origin = (seen.is_image and seen.checksum) or seen.video_id
        found.append(Glimpse(origin=origin, start_s=seen.start_s, end_s=seen.end_s, shown=Shown.KEY))
    return found


def given_away(snapshot: Snapshot, paper: Paper, glimpses: Iterable[Glimpse]) -> set[str]:
    """The ids of the questions on that footage, and of those that share a set or a clip with them."""
    by_origin = grouped(glimpses, lambda each: each.origin)
    sources = {name: origin for name in snapshot.sources if (origin := _origin(snapshot, name)) in by_origin}
    seen = [
        question_id
        for question_id, source_id, clip in paper.clips_of(sources)
        if any(clip.end_s == 0 or shares_much(clip, each) for each in by_origin[sources[source_id]])
    ]
    return paper.told_by(seen)


def _origin(snapshot: Snapshot, source_id: str) -> str:
    if (source := snapshot.sources.get(source_id)) is None:
        return source_id
    return source.video_id if snapshot.kind.medium.is_timed else source.checksum or source_id
