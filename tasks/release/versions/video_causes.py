"""Why a question about a clip came, went or changed. image_causes.py has the same two functions."""

from sonoforge.schemas.media import Span
from sonoforge.schemas.questions import Format, Reason
from sonoforge.schemas.tables import CandidateEntry, QuestionEntry
from sonoforge.schemas.versions import Cause, CauseKind
from sonoforge.tasks.core.candidate import REVIEW, TWINS_CHECK
from sonoforge.tasks.core.decisions.related import shares_much
from sonoforge.tasks.release.versions.release_pair import Records, ReleasePair
from sonoforge.tasks.release.versions.source_causes import (
    of_clip,
    of_events,
    of_listing,
    of_refutation,
    of_source,
)
from sonoforge.tasks.release.versions.trail_causes import of_set, of_trail

_FREE_SHARE = "drafting.free_response_share"
_WORDS = {"question", "options", "answer", "answer_index"}
_OF_THE_PICTURE = {
    Reason.CLIP_BLACK,
    Reason.CLIP_FAILED,
    Reason.CLIP_LENGTH,
    Reason.CLIP_MOTIONLESS,
    Reason.CONTRADICTED,
    Reason.NOT_OBSERVED,
    Reason.NOT_SHOWN,
    Reason.TEXT_LEGIBLE,
    Reason.TEXT_REMAINS,
    Reason.TOO_MUCH_MASKED,
}
_CLIP = {"start_s", "end_s", "roi", "masks", "file_name", "clip"}


def of_presence(
    pair: ReleasePair, question: QuestionEntry, other: Records
) -> tuple[list[Cause], CandidateEntry | None]:
    """Why `other` has not published the question, and its row among the candidates there, if any."""
    question_id, own = question.question_id, pair.old if other is pair.new else pair.new
    causes, candidate = of_source(pair, question.source_id), other.candidates.get(question_id)
    if not _made_alike(pair):
        causes += _of_origins(pair) if candidate or not causes else []
    elif candidate:
        events = of_events(pair, question_id)
        # An edit that left the events as they were can only have affected the checks that look at the clip.
        if not events and candidate.reason not in _OF_THE_PICTURE:
            causes = [cause for cause in causes if cause.kind is not CauseKind.SOURCE_EDITED]
        causes = causes or events or of_trail(pair, question_id, False)
    elif question.is_twin:
        causes = causes or _of_twins(pair, question, other) or of_events(pair, question_id)
        causes = causes or pair.unrecorded(f"{other.name} has no confirmed change at its times.")
    else:
        causes = causes or of_events(pair, question_id) or _of_drafting(pair, question, own, other)
    causes += _of_edit(pair, question_id)
    causes += of_refutation(pair, question_id, other) if candidate else []
    return causes + ([] if candidate else _of_successor(question, other, own is pair.new)), candidate


def of_change(pair: ReleasePair, old: QuestionEntry, new: QuestionEntry, columns: set[str]) -> list[Cause]:
    question_id = new.question_id
    edits = of_source(pair, new.source_id) if old.source_id == new.source_id else []
    events = of_events(pair, question_id) if columns & {*_WORDS, "evidence", "start_s", "end_s"} else []
    causes = [*edits, *(events if _made_alike(pair) else _of_origins(pair))]
    is_explained = bool(events)
    causes += of_listing(old, new)
    if columns & _CLIP:
        causes += [
            each for each in of_clip(pair, old, new) if not edits or each.kind != CauseKind.CLIP_CHANGED
        ]
    if edited := _of_edit(pair, question_id) if columns & _WORDS else []:
        causes += edited
    elif columns & _WORDS and _made_alike(pair):
        found = of_trail(pair, question_id, is_explained)
        causes += found or ([] if is_explained else pair.unrecorded("It was worded otherwise."))
    if "set_id" in columns or (columns & _WORDS and new.set_id and "answer" not in columns):
        causes += of_set(pair, question_id)
    return causes


def _made_alike(pair: ReleasePair) -> bool:
    """Whether both have one origin. Only then can their audit trails be compared step by step."""
    return pair.old.manifest.origin == pair.new.manifest.origin


def _of_origins(pair: ReleasePair) -> list[Cause]:
    for repair, original in ((pair.new, pair.old), (pair.old, pair.new)):
        if repair.is_repair_of(original):
            detail = (
                f"{repair.name} is a repair of {original.name}, which wrote or screened its questions again."
            )
            return [Cause(kind=CauseKind.REPAIRED, detail=detail)]
    origins = [f'{each.name} comes from "{each.manifest.origin}"' for each in (pair.old, pair.new)]
    detail = f"{' and '.join(origins)}, so their steps cannot be compared."
    return [Cause(kind=CauseKind.UNRECORDED, detail=detail)]


def _of_drafting(pair: ReleasePair, question: QuestionEntry, own: Records, other: Records) -> list[Cause]:
    """Why the other release never drafted the question, although it has its events."""
    events = own.candidates[question.question_id].event_ids
    has_other_format = any(
        each.event_ids == events and each.question_type == question.question_type
        for each in other.drafted[question.source_id]
    )
    if has_other_format and question.format is Format.FREE:
        # A clip gets a free-response question if its seeded random number falls below the share.
        with_it, without = (each.number(_FREE_SHARE) for each in (own, other))
        causes = pair.settings(_FREE_SHARE) if with_it > without else []
        causes += pair.settings("seed") if without > 0 and with_it < 1 else []
        if causes:
            return causes
    fact = f"{other.name} has its events, but no {question.question_type} question on them."
    return ([] if has_other_format else pair.drafted_otherwise(question.source_id)) or pair.unrecorded(fact)


def _of_twins(pair: ReleasePair, twin: QuestionEntry, other: Records) -> list[Cause]:
    """Why `other` made no twins of this footage: its settings, or what an ordinary question's trail says."""
    if other.settings.get("screening.twins") is not True or not other.settings.get("screening.sets"):
        return pair.settings("screening.twins", "screening.sets")
    return pair.settings("screening.set_sizes") + [
        Cause(kind=CauseKind.CHECK_CHANGED, detail=f"{each.question_id} in {other.name}: {row.detail}")
        for each in other.drafted[twin.source_id]
        if shares_much(_span(twin), _span(each))
        for row in other.decisions[each.question_id]
        if row.check_name == TWINS_CHECK and row.passed is None
    ]


def _of_edit(pair: ReleasePair, question_id: str) -> list[Cause]:
    """A reviewer's wording that the question has in only one of the releases."""
    old, new = (_edit(each, question_id) for each in (pair.old, pair.new))
    causes = []
    for records, edit in ((pair.old, old), (pair.new, new)):
        if edit and old != new:
            reviews = (each for each in records.decisions[question_id] if each.check_name == REVIEW)
            detail = (
                f"In {records.name} it has a person's wording. {next((each.detail for each in reviews), '')}"
            )
            causes.append(Cause(kind=CauseKind.EDITED, detail=detail.strip()))
    return causes


def _of_successor(question: QuestionEntry, other: Records, is_added: bool) -> list[Cause]:
    """A reviewer's rejection of the same footage, which `other` has under another question id."""
    span = _span(question)
    overlapping = [
        each
        for source in other.videos[question.video_id]
        for each in other.drafted[source.source_id]
        if each.format is question.format and shares_much(span, _span(each))
    ]

    def distance(each: CandidateEntry) -> tuple[float, bool]:
        moved_s = abs(each.start_s - span.start_s) + abs(each.end_s - span.end_s)
        return moved_s, each.question_type != question.question_type

    nearest = min(overlapping, key=distance, default=None)
    if nearest is None or nearest.reason not in (Reason.REJECTED_BY_PERSON, Reason.NEEDS_ANOTHER_LOOK):
        return []
    detail = (
        f"In {other.name}, {nearest.question_id} stands on its footage, and is rejected ({nearest.reason})."
    )
    kind = CauseKind.WAS_REJECTED if is_added else CauseKind.REJECTED
    return [Cause(kind=kind, detail=f"{detail} {nearest.detail}")]


def _span(row: QuestionEntry | CandidateEntry) -> Span:
    return Span(start_s=row.start_s, end_s=row.end_s)


def _edit(records: Records, question_id: str) -> object:
    edits = (each for each in records.revisions[question_id] if each.origin == "edit")
    return next(((each.question, each.answer, sorted(each.options)) for each in edits), None)
