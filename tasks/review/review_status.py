"""Which of the newest questions people have decided on."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pyarrow.compute as pc

from sonoforge.schemas.record import grouped
from sonoforge.schemas.reviews import Action, Footage, Remark, Review, ReviewEntry
from sonoforge.schemas.tables import CandidateEntry, EventEntry, RevisionEntry, SourceEntry
from sonoforge.tasks.core.decisions.footage import narration_of
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.core.decisions.outdated import entries, idle_edits, to_look_at
from sonoforge.tasks.core.decisions.reach import Drafted
from sonoforge.tasks.core.review_state import ReviewState
from sonoforge.tasks.review.deciding import is_built
from sonoforge.warehouse.snapshot import Snapshot, among, records

_FOOTAGE = ("start_s", "end_s", "question_type", "format", "box")


@dataclass(frozen=True)
class _Status:
    """Of a question that a decision reaches."""

    standing: ReviewState
    decision: ReviewEntry | None
    """An edit that a build has taken in is a new wording, which is open to review again."""
    is_stale: bool


@dataclass(frozen=True)
class ReviewStatus:
    snapshot: Snapshot
    decisions: Decisions
    statuses: dict[str, _Status]

    @classmethod
    def of(cls, snapshot: Snapshot, decisions: Decisions, earlier: Self | None = None) -> Self:
        """What `earlier` knows of the same snapshot and the same decisions is taken over."""
        known = earlier if earlier and earlier.snapshot is snapshot else None
        changed = _remarks(decisions) ^ (_remarks(known.decisions) if known else set())
        undone = {each.undoes for each in changed if isinstance(each, Review)}
        changed |= {each for each in decisions.reviews if each.review_id in undone}
        rows = _reached(snapshot, {name for each in changed for name in decisions.filed_under(each)})
        names = set(rows["question_id"].to_pylist())
        statuses = {name: each for name, each in known.statuses.items() if name not in names} if known else {}
        return cls(snapshot, decisions, statuses | dict(_statuses(snapshot, decisions, rows)))

    @cached_property
    def reviews(self) -> dict[str, list[Review]]:
        """By the id of the question that they were made on."""
        return dict(grouped(self.decisions.reviews, lambda each: each.question_id))

    @cached_property
    def decided(self) -> dict[str, ReviewEntry]:
        return {name: each.decision for name, each in self.statuses.items() if each.decision}

    @cached_property
    def stale(self) -> set[str]:
        """The questions that need another look."""
        return {name for name, each in self.statuses.items() if each.is_stale}

    @cached_property
    def idle_edits(self) -> list[Remark]:
        used = {review.review_id for each in self.statuses.values() for review in each.standing.reviews}
        return idle_edits(self.decisions, used, {each.video_id for each in self.snapshot.sources.values()})


def _remarks(decisions: Decisions) -> set[Remark]:
    return {*decisions.reviews, *decisions.marks}


def _reached(snapshot: Snapshot, names: Collection[str | None]) -> Any:
    """An Arrow table of the candidates that decisions filed under these names may concern."""
    where = pc.field("revision").is_valid()
    if None not in names:
        known = list(filter(None, names))
        sources = snapshot.tables[SourceEntry].filter(among("video_id", known) | among("checksum", known))
        where &= among("source_id", sources["source_id"].to_pylist()) | among("question_id", known)
    return snapshot.tables[CandidateEntry].filter(where)


def _statuses(snapshot: Snapshot, decisions: Decisions, rows: Any) -> Iterator[tuple[str, _Status]]:
    is_written = (pc.field("number") == 0) | (pc.field("origin") == "edit")
    written = snapshot.tables[RevisionEntry].filter(
        among("question_id", rows["question_id"].to_pylist()) & is_written
    )
    revisions = grouped(records(RevisionEntry, written), lambda each: each.question_id)
    cited = among("event_id", pc.list_flatten(rows["event_ids"]).to_pylist())
    events = {each.event_id: each for each in snapshot.rows(EventEntry, cited)}
    for row in rows.select(
        ["question_id", "revision", "source_id", "reason", "event_ids", *_FOOTAGE]
    ).to_pylist():
        name, source = row["question_id"], snapshot.sources[row["source_id"]]
        first, clip = revisions[name][0], {column: row[column] for column in _FOOTAGE}
        clip["narration"] = narration_of(events[each] for each in row["event_ids"] if each in events)
        footage = Footage(video_id=source.video_id, checksum=source.checksum, answer=first.answer, **clip)
        now = decisions.standing(Drafted(name, first.revision, first.question, footage))
        if now.reviews or now.wrong_marks:
            yield name, _status(now, row["revision"], row["reason"], is_built(now, revisions[name]))


def _status(now: ReviewState, revision: str, reason: str | None, is_edit_built: bool) -> _Status:
    if to_look_at(now, revision, reason):
        return _Status(now, None, is_stale=True)
    holding = [each for each in entries(now, revision) if each.state == "standing"]
    decisions = [each for each in holding if each.action is not Action.EDIT or not is_edit_built]
    return _Status(now, decisions[-1] if decisions else None, is_stale=False)
