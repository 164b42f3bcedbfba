"""A sample of kept and rejected questions, whose keys people check without knowing the verdicts."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import pyarrow.compute as pc

from sonoforge.schemas.questions import Status
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import SpotMark
from sonoforge.schemas.tables import CandidateEntry
from sonoforge.tasks.reviewing.footage import footage_of, key_of
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reviews import append
from sonoforge.warehouse.selection import can_be_judged
from sonoforge.warehouse.snapshot import Snapshot

_STRATA = ("category", "question_type", "format")
Orders = tuple[list[str], list[str]]
"""The ids of the kept questions and of the rejected ones, in the order in which they are drawn."""


def drawing_orders(snapshot: Snapshot, seed: int) -> Orders:
    return _order(snapshot, Status.KEPT, seed), _order(snapshot, Status.REJECTED, seed)


def spot_sample(orders: Orders, size: int, seed: int) -> list[str]:
    """Two kept questions for each rejected one, as far as they go, mixed so that place tells nothing."""
    kept, rejected = orders
    from_rejected = rejected[: max(size // 3, size - len(kept))]
    chosen = [*kept[: size - len(from_rejected)], *from_rejected]
    return sorted(chosen, key=lambda question_id: _lot(seed, "mixed", question_id))


def mark(project: Project, history: History, reviewer: str, is_right: bool | None, note: str) -> None:
    candidate = history.candidate
    line = SpotMark(
        created_at=datetime.now(UTC),
        reviewer=reviewer,
        question_id=candidate.question_id,
        revision=candidate.revision or "",
        was_kept=candidate.status is Status.KEPT,
        key_is_right=is_right,
        note=note.strip(),
        footage=footage_of(candidate, history.source, history.events, key_of(history.revisions)),
    )
    append(project.root, line)


def _order(snapshot: Snapshot, status: Status, seed: int) -> list[str]:
    """Every start of it holds each stratum in proportion, so the share of wrong keys needs no weights."""
    where = (pc.field("status") == status.value) & can_be_judged()
    rows = snapshot.tables[CandidateEntry].filter(where)
    strata: defaultdict[Sequence[str], list[str]] = defaultdict(list)
    for row in zip(*(rows[name].to_pylist() for name in ("question_id", *_STRATA)), strict=True):
        strata[row[1:]].append(row[0])
    places = {}
    for stratum, members in strata.items():
        start = _lot(seed, *stratum)
        for rank, question_id in enumerate(sorted(members, key=lambda each: _lot(seed, each))):
            places[question_id] = (rank + start) / len(members)
    return sorted(places, key=places.__getitem__)


def _lot(seed: int, *names: str) -> float:
    return int.from_bytes(hashlib.sha256(f"{seed} {names}".encode()).digest()[:6]) / 2**48
