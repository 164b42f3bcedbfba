"""Each question's verdict as it is now: the last build's, or what people have decided since."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from sonoforge.schemas.questions import FINAL_REASONS, Reason, Status
from sonoforge.schemas.record import grouped
from sonoforge.schemas.reviews import Remark, Review
from sonoforge.schemas.tables import CandidateEntry, RevisionEntry
from sonoforge.tasks.core.candidate import REVIEW
from sonoforge.tasks.core.review_state import ReviewState
from sonoforge.tasks.review.deciding import unbuilt_wording
from sonoforge.tasks.review.intake import id_of
from sonoforge.tasks.review.review_status import ReviewStatus
from sonoforge.warehouse.selection import Selection, searchable, select
from sonoforge.warehouse.snapshot import among, records

_BY_PEOPLE = (Reason.REJECTED_BY_PERSON, Reason.NEEDS_ANOTHER_LOOK)
_CHANGED = ("status", "reason", "check_name", "detail", "question", "answer")


@dataclass(frozen=True, eq=False)
class Verdicts:
    review_status: ReviewStatus
    awaiting: frozenset[str]
    """The ids of the decisions and wrong marks that no finished build has taken in."""
    changed: dict[str, CandidateEntry]
    """The candidates whose verdict or wording is no longer the build's. A pending one has no reason."""
    shown_as: Mapping[str, Mapping[str, str]]
    """By column, the words in which its values are shown. A search finds those too."""

    @classmethod
    def of(
        cls, review_status: ReviewStatus, awaiting: frozenset[str], shown_as: Mapping[str, Mapping[str, str]]
    ) -> Self:
        return cls(
            review_status,
            awaiting,
            {each.question_id: each for each in _changed(review_status, awaiting)},
            shown_as,
        )

    @cached_property
    def table(self) -> Any:
        """The snapshot's Arrow table of candidates, with the changed ones in their places."""
        rows = self.review_status.snapshot.tables[CandidateEntry]
        if not self.changed:
            return rows
        places = pc.index_in(rows["question_id"], pa.array(list(self.changed), pa.string()))
        for name in _CHANGED:
            values = pa.array([getattr(each, name) for each in self.changed.values()], rows[name].type)
            column = pc.if_else(pc.is_valid(places), values.take(places), rows[name])
            rows = rows.set_column(rows.schema.get_field_index(name), name, column)
        return rows

    @cached_property
    def unsettled(self) -> set[str]:
        """The questions on which the next build has a decision to take in."""
        statuses = self.review_status.statuses.items()
        undone = {name for name, each in self.changed.items() if each.status is Status.PENDING}
        return undone | {name for name, each in statuses if _awaits(each.standing, self.awaiting)}

    def now(self, built: CandidateEntry) -> CandidateEntry:
        return self.changed.get(built.question_id, built)

    def rows(self, **equal: str) -> list[CandidateEntry]:
        return list(map(self.now, self.review_status.snapshot.rows(CandidateEntry, None, **equal)))

    def counts(self, *columns: str, where: Any = None) -> Counter[tuple[Any, ...]]:
        rows = self.table if where is None else self.table.filter(where)
        groups = rows.group_by(list(columns)).aggregate([([], "count_all")])
        return Counter({tuple(row[name] for name in columns): row["count_all"] for row in groups.to_pylist()})

    def select(self, selection: Selection) -> Any:
        review_status = self.review_status
        reviewed = {
            "decided": review_status.decided,
            "stale": review_status.stale,
            "awaiting": self.unsettled,
        }
        return select(
            review_status.snapshot, self.table, selection, reviewed, self._texts if selection.q else None
        )

    @cached_property
    def _texts(self) -> Any:
        said = {name: " ".join(_words(each.standing)) for name, each in self.review_status.statuses.items()}
        return searchable(self.review_status.snapshot, self.table, {**self.shown_as, "question_id": said})


def _words(now: ReviewState) -> Iterator[str]:
    for remark in _remarks(now):
        yield from (remark.reviewer, remark.note)
    yield from now.wording.options if now.wording else ()


def _remarks(now: ReviewState) -> tuple[Remark, ...]:
    return *now.reviews, *now.wrong_marks


def _awaits(now: ReviewState, awaiting: frozenset[str]) -> bool:
    return not awaiting.isdisjoint(map(id_of, _remarks(now)))


def _changed(review_status: ReviewStatus, awaiting: frozenset[str]) -> Iterator[CandidateEntry]:
    snapshot, standings = (
        review_status.snapshot,
        {name: each.standing for name, each in review_status.statuses.items()},
    )
    edited = [name for name, now in standings.items() if any(each.wording for each in now.reviews)]
    faulted = [name for name, now in standings.items() if now.rejection or now.hold]
    is_plainly_kept = (pc.field("status") == Status.KEPT.value) & (pc.field("check_name") != REVIEW)
    where = among("question_id", [*edited, *faulted]) | among("reason", _BY_PEOPLE)
    where |= among("question_id", standings) & ~is_plainly_kept
    revisions = grouped(snapshot.rows(RevisionEntry, among("question_id", edited)), lambda r: r.question_id)
    for built in records(CandidateEntry, snapshot.tables[CandidateEntry].filter(where)):
        now, found = standings.get(built.question_id, ReviewState()), built
        wording = (
            unbuilt_wording(now, revisions[built.question_id]) if built.question_id in revisions else None
        )
        if wording:
            found = found.model_copy(update={"question": wording.stem, "answer": wording.answer})
        if verdict := _verdict(built, now, _awaits(now, awaiting), is_reworded=wording is not None):
            reason, detail = verdict
            status = Status.REJECTED if reason else Status.PENDING
            found = found.model_copy(
                update={"status": status, "reason": reason, "check_name": REVIEW, "detail": detail}
            )
        if found is not built:
            yield found


def _verdict(
    built: CandidateEntry, now: ReviewState, awaits: bool, is_reworded: bool
) -> tuple[Reason | None, str] | None:
    """A reason and a sentence. None if the build's verdict still holds."""
    if (now.rejection or now.hold) and not awaits and built.reason not in (None, *_BY_PEOPLE):
        return None
    if fault := now.rejection:
        what = "rejected it" if isinstance(fault, Review) else "found its answer wrong in a spot check"
        return Reason.REJECTED_BY_PERSON, f"{fault.reviewer} {what}{': ' if fault.note else '.'}{fault.note}"
    if now.hold:
        advice = "Accept, correct or reject this one."
        return (
            Reason.NEEDS_ANOTHER_LOOK,
            f"{now.hold.reviewer} found fault with a question on this footage. {advice}",
        )
    if is_reworded:
        return None, f"{now.edit.reviewer} corrected it" if now.edit else "Its correction was undone"
    if acceptance := now.acceptance(built.revision):
        is_news = awaits and built.status is not Status.KEPT and built.reason not in FINAL_REASONS
        if is_news or built.reason in _BY_PEOPLE:
            return None, f"{acceptance.reviewer} accepted it"
    elif built.reason in _BY_PEOPLE:
        return None, "What kept it out was taken back"
    elif built.status is Status.KEPT and built.check_name == REVIEW and not now.acceptances:
        return None, "The acceptance that overruled a check was undone"
    return None
