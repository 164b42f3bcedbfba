"""Which of the newest questions people have decided on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow.compute as pc

from sonoforge.schemas.reviews import Action, Review, ReviewEntry, basis_of
from sonoforge.schemas.tables import CandidateEntry, RevisionEntry
from sonoforge.tasks.core.standing import by_question, entries
from sonoforge.warehouse.selection import Selection, select
from sonoforge.warehouse.snapshot import Snapshot, among


@dataclass(frozen=True)
class Docket:
    snapshot: Snapshot
    reviews: dict[str, list[Review]]
    decided: dict[str, ReviewEntry]
    """An edit that a build has taken in is a new wording, which is open to review again."""
    stale: dict[str, ReviewEntry]

    @classmethod
    def of(cls, snapshot: Snapshot, reviews: Sequence[Review], earlier: Self | None = None) -> Self:
        """What `earlier` knows of the same snapshot and the same decisions is taken over."""
        own = by_question(reviews)
        known = earlier if earlier and earlier.snapshot is snapshot else cls(snapshot, {}, {}, {})
        settled = {name for name, each in own.items() if known.reviews.get(name) == each}
        decided, stale = (
            {name: entry for name, entry in found.items() if name in settled}
            for found in (known.decided, known.stale)
        )
        reviewed = among("question_id", own.keys() - settled)
        drafts = snapshot.tables[RevisionEntry].filter(reviewed & (pc.field("number") == 0))
        first = {name: rest for name, *rest in _rows(drafts, "question_id", "answer", "revision")}
        candidates = snapshot.tables[CandidateEntry].filter(reviewed & pc.field("revision").is_valid())
        for name, start, end, revision in _rows(candidates, "question_id", "start_s", "end_s", "revision"):
            answer, first_revision = first[name]
            for entry in entries(own[name], basis_of(answer, start, end), first_revision, revision):
                if entry.state == "stale":
                    stale[name] = entry
                elif entry.state == "standing" and (
                    entry.action != Action.EDIT or entry.revision == revision
                ):
                    decided[name] = entry
        return cls(
            snapshot, own, decided, {name: each for name, each in stale.items() if name not in decided}
        )

    def select(self, selection: Selection) -> Any:
        return select(self.snapshot, selection, self.decided, self.stale)


def _rows(table: Any, *columns: str) -> list[tuple[Any, ...]]:
    return list(zip(*(table[name].to_pylist() for name in columns), strict=True))
