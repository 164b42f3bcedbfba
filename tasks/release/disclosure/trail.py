"""The history of each question as it is published: every verdict, but only some of the sentences."""

from collections.abc import Callable, Mapping

from sonoforge.schemas.exports import PUBLISHED_RECORD
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.questions import Reason
from sonoforge.schemas.tables import CandidateEntry, DecisionEntry, SourceEntry, Trail
from sonoforge.tasks.core.candidate import REVIEW

IsLabel = Callable[[str, str], bool]
"""Whether a text may be published as the label of a task."""

_QUOTE_AN_ERROR = (Reason.MODEL_FAULT, Reason.MODEL_REFUSED, Reason.AWAITING_BATCH)
_BY_PEOPLE = {True: "A reviewer accepted it.", None: "A reviewer edited it."}


def public_trail(trail: Trail, kind: Kind, sources: Mapping[str, SourceEntry], is_label: IsLabel) -> Trail:
    """`sources` are as they are published, by id."""
    tasks = {each.question_id: each.question_type for each in trail.candidates}
    # A revision is a hash of its words, so it goes with them.
    free_text = {
        each.revision for each in trail.revisions if not is_label(tasks[each.question_id], each.answer)
    }
    online = {each.question_id for each in trail.candidates if "://" in sources[each.source_id].uri}

    def changes(row: CandidateEntry | DecisionEntry, passed: bool | None) -> dict[str, object]:
        is_listed = (
            kind.is_public_check(row.check_name, row.revision) and row.reason not in _QUOTE_AN_ERROR
        ) or (row.check_name == PUBLISHED_RECORD and row.question_id in online)
        found: dict[str, object] = {"revision": None} if row.revision in free_text else {}
        if is_listed:
            return found
        told = _BY_PEOPLE.get(passed, "") if row.check_name == REVIEW else ""
        detail = f"{row.reason.meaning}." if row.reason else told
        return found if detail == row.detail else found | {"detail": detail}

    def candidate(row: CandidateEntry) -> CandidateEntry:
        found = changes(row, True) | {"category": sources[row.source_id].category}
        return row.model_copy(update=found | {"answer": None} if row.revision in free_text else found)

    return Trail.model_construct(
        candidates=tuple(map(candidate, trail.candidates)),
        revisions=tuple(each for each in trail.revisions if each.revision not in free_text),
        decisions=tuple(
            each.model_copy(update=found) if (found := changes(each, each.passed)) else each
            for each in trail.decisions
        ),
        pairs=trail.pairs,
    )
