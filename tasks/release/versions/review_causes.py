"""Causes that lie in people's decisions, which follow a clip from one question's id to the next."""

from sonoforge.schemas.media import Span
from sonoforge.schemas.questions import Reason
from sonoforge.schemas.tables import CandidateEntry, QuestionEntry
from sonoforge.schemas.versions import Cause, CauseKind
from sonoforge.tasks.core.candidate import REVIEW
from sonoforge.tasks.core.decisions.related import shares_much
from sonoforge.tasks.release.versions.records import Records
from sonoforge.tasks.release.versions.steps import ReleasePair


def of_edit(pair: ReleasePair, question_id: str) -> list[Cause]:
    """Empty unless the question has a person's wording that it lacks in the other release."""
    old, new = (_edit(each, question_id) for each in (pair.old, pair.new))
    causes = []
    for records, edit in ((pair.old, old), (pair.new, new)):
        if edit and old != new:
            told = (each for each in records.decisions[question_id] if each.check_name == REVIEW)
            detail = (
                f"In {records.name} it has a person's wording. {next((each.detail for each in told), '')}"
            )
            causes.append(Cause(kind=CauseKind.EDITED, detail=detail.strip()))
    return causes


def of_successor(question: QuestionEntry, other: Records, is_added: bool) -> list[Cause]:
    """For a question whose id `other` does not have: what people's decisions did there to its footage."""
    span = _span(question)
    rivals = [
        each
        for source in other.videos[question.video_id]
        for each in other.drafted[source.source_id]
        if each.format is question.format and shares_much(span, _span(each))
    ]

    def distance(each: CandidateEntry) -> tuple[float, bool]:
        moved_s = abs(each.start_s - span.start_s) + abs(each.end_s - span.end_s)
        return moved_s, each.question_type != question.question_type

    heir = min(rivals, key=distance, default=None)
    if heir is None or heir.reason not in (Reason.REJECTED_BY_PERSON, Reason.NEEDS_ANOTHER_LOOK):
        return []
    detail = f"In {other.name}, {heir.question_id} stands on its footage, and is rejected ({heir.reason})."
    kind = CauseKind.WAS_REJECTED if is_added else CauseKind.REJECTED
    return [Cause(kind=kind, detail=f"{detail} {heir.detail}")]


def _span(row: QuestionEntry | CandidateEntry) -> Span:
    return Span(start_s=row.start_s, end_s=row.end_s)


def _edit(records: Records, question_id: str) -> object:
    edits = (each for each in records.revisions[question_id] if each.origin == "edit")
    return next(((each.question, each.answer, sorted(each.options)) for each in edits), None)
