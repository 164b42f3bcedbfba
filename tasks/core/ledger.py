"""What a build has found: its sources, and every question that it has considered."""

from dataclasses import dataclass

from sonoforge.schemas.record import digest
from sonoforge.schemas.sources import SourceReason
from sonoforge.schemas.tables import Log, SourceEntry, WordEntry
from sonoforge.tasks.core.candidate import Candidate


@dataclass(frozen=True)
class Ledger:
    log: Log
    words: list[WordEntry]
    candidates: list[Candidate]
    delayed_sources: tuple[SourceEntry, ...] = ()
    """Those with a fault that may pass."""
    notes: tuple[str, ...] = ()

    @property
    def unfinished_categories(self) -> set[str]:
        reasons = (SourceReason.MODEL_FAULT, SourceReason.AWAITING_BATCH)
        return {source.category for source in self.log.sources if source.reason in reasons}


def new_question_id(taken: set[str], *origin: object) -> str:
    """Overlapping segments of one video can give the same origin twice. The duplicate check settles that."""
    question_id = digest(origin, length=12)
    while question_id in taken:
        question_id = digest(question_id, length=12)
    taken.add(question_id)
    return question_id
