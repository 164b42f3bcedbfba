"""Causes that lie in people's decisions, which follow a clip from one question's id to the next."""

from sonoforge.schemas.media import Span
from sonoforge.schemas.questions import Reason
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.versions import Cause, CauseKind
from sonoforge.tasks.core.candidate import REVIEW
from sonoforge.tasks.reviewing.reach import shares_much
from sonoforge.tasks.versions.records import Records
from sonoforge.tasks.versions.steps import Pair


def of_edit(pair: Pair, question_id: str) -> list[Cause]:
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
    span = Span(start_s=question.start_s, end_s=question.end_s)
    return [
        Cause(
            kind=CauseKind.WAS_REJECTED if is_added else CauseKind.REJECTED,
            detail=f"In {other.name}, {each.question_id} stands on its footage, and is rejected "
            f"({each.reason}). {each.detail}",
        )
        for source in other.videos[question.video_id]
        for each in other.drafted[source.source_id]
        if each.reason in (Reason.REJECTED_BY_PERSON, Reason.NEEDS_ANOTHER_LOOK)
        and each.format is question.format
        and shares_much(span, Span(start_s=each.start_s, end_s=each.end_s))
    ]


def _edit(records: Records, question_id: str) -> object:
    edits = (each for each in records.revisions[question_id] if each.origin == "edit")
    return next(((each.question, each.answer, sorted(each.options)) for each in edits), None)
