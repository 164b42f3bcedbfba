"""Compares two releases, question by question, from their own records alone."""

from collections.abc import Iterable

from sonoforge.schemas.questions import Format, Reason, Status
from sonoforge.schemas.release import Contents
from sonoforge.schemas.tables import CandidateEntry, QuestionEntry
from sonoforge.schemas.versions import Cause, CauseKind, Change, Diff, Difference
from sonoforge.tasks.release.disclosure.contents import as_published, project_of
from sonoforge.tasks.release.versions import image_causes
from sonoforge.tasks.release.versions.records import Records
from sonoforge.tasks.release.versions.review_causes import of_edit, of_successor
from sonoforge.tasks.release.versions.source_causes import of_clip, of_events, of_listing, of_source
from sonoforge.tasks.release.versions.steps import ReleasePair
from sonoforge.tasks.release.versions.trail_causes import of_set, of_trail
from sonoforge.warehouse.former_ids import under_ids_of
from sonoforge.warehouse.releases import Release

_FREE_SHARE = "drafting.free_response_share"
_WORDS = {"question", "options", "answer", "answer_index"}
_OF_THE_PICTURE = {
    Reason.CLIP_BLACK,
    Reason.CLIP_FAILED,
    Reason.CLIP_LENGTH,
    Reason.CLIP_MOTIONLESS,
    Reason.NOT_SHOWN,
    Reason.TEXT_LEGIBLE,
    Reason.TEXT_REMAINS,
    Reason.TOO_MUCH_MASKED,
}
_CLIP = {"start_s", "end_s", "roi", "masks", "file_name", "clip"}


def compare(before: Release, after: Release) -> Diff:
    pair = ReleasePair(*map(Records, _comparable(before, after)))
    old, new = pair.old.questions, pair.new.questions
    shared = {key: _columns(pair, old[key], new[key]) for key in new if key in old}
    return Diff(
        before=pair.old.name,
        after=pair.new.name,
        inputs=pair.inputs,
        added=tuple(_change(new[key], (), _of_presence(pair, new[key])) for key in new if key not in old),
        removed=tuple(_change(old[key], (), _of_presence(pair, old[key])) for key in old if key not in new),
        changed=tuple(
            _change(new[key], columns, _of_change(pair, old[key], new[key], {each.name for each in columns}))
            for key, columns in shared.items()
            if columns
        ),
        unchanged=sum(not columns for columns in shared.values()),
    )


def _comparable(*releases: Release) -> list[Contents]:
    """Under one set of ids, and with local names only if both have theirs."""
    pairs = zip(releases, reversed(releases), strict=True)
    views = [under_ids_of(each, other) for each, other in pairs]
    if all(each.predates_allow_list or each.private_tables.is_dir() for each in views):
        return [each.contents(with_trail=True) for each in views]
    return [as_published(each, project_of(each), with_trail=True) for each in views]


def _columns(pair: ReleasePair, old: QuestionEntry, new: QuestionEntry) -> tuple[Difference, ...]:
    """Without `siblings`, which only tells of other questions."""
    before, after = (
        question.model_dump(mode="json", exclude={"siblings"}) | {"clip": records.clip_checksum(question)}
        for question, records in ((old, pair.old), (new, pair.new))
    )
    return tuple(
        Difference(name=name, before=before[name], after=after[name])
        for name in before
        if before[name] != after[name]
    )


def _change(question: QuestionEntry, columns: tuple[Difference, ...], causes: Iterable[Cause]) -> Change:
    return Change(
        **question.model_dump(include={"question_id", "format", "source_uri", "question", "answer"}),
        columns=columns,
        causes=tuple(dict.fromkeys(causes)),
    )


def _of_presence(pair: ReleasePair, question: QuestionEntry) -> list[Cause]:
    """For a question that only one of the releases has published."""
    question_id = question.question_id
    is_added = question_id in pair.new.questions
    own, other = (pair.new, pair.old) if is_added else (pair.old, pair.new)
    if own.manifest.kind.has_lessons:
        causes, candidate = _of_video_presence(pair, question, own, other)
    else:
        causes, candidate = image_causes.of_presence(pair, question, other)
    if candidate is None:
        return causes
    kinds = {
        Status.REJECTED: CauseKind.WAS_REJECTED if is_added else CauseKind.REJECTED,
        Status.PENDING: CauseKind.WAS_PENDING if is_added else CauseKind.PENDING,
    }
    if candidate.status is Status.KEPT:
        return [*causes, *pair.unrecorded(f"{other.name} kept it but lacks it: run `sonoforge verify`.")]
    detail = f"In {other.name} it is {candidate.status} ({candidate.reason}). {candidate.detail}"
    return [*causes, Cause(kind=kinds[candidate.status], detail=detail.strip())]


def _of_video_presence(
    pair: ReleasePair, question: QuestionEntry, own: Records, other: Records
) -> tuple[list[Cause], CandidateEntry | None]:
    question_id = question.question_id
    causes, candidate = of_source(pair, question.source_id), other.candidates.get(question_id)
    if not _made_alike(pair):
        causes += _of_origins(pair) if candidate or not causes else []
    elif candidate:
        events = of_events(pair, question_id)
        # An edit that left the events as they were can only have told on the checks that look at the clip.
        if not events and candidate.reason not in _OF_THE_PICTURE:
            causes = [cause for cause in causes if cause.kind is not CauseKind.SOURCE_EDITED]
        causes = causes or events or of_trail(pair, question_id, False)
    else:
        causes = causes or of_events(pair, question_id) or _of_drafting(pair, question, own, other)
    causes += of_edit(pair, question_id)
    return causes + ([] if candidate else of_successor(question, other, own is pair.new)), candidate


def _made_alike(pair: ReleasePair) -> bool:
    """Otherwise their trails start from different places, and cannot be laid side by side."""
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
    """The other release has its events, and yet never considered it."""
    events = own.candidates[question.question_id].event_ids
    has_twin = any(
        each.event_ids == events and each.question_type == question.question_type
        for each in other.drafted[question.source_id]
    )
    if has_twin and question.format is Format.FREE:
        # The seed draws a lot for each clip, which must fall below the share.
        with_it, without = (each.number(_FREE_SHARE) for each in (own, other))
        causes = pair.settings(_FREE_SHARE) if with_it > without else []
        causes += pair.settings("seed") if without > 0 and with_it < 1 else []
        if causes:
            return causes
    fact = f"{other.name} has its events, but no {question.question_type} question on them."
    return ([] if has_twin else pair.drafted_otherwise(question.source_id)) or pair.unrecorded(fact)


def _of_change(pair: ReleasePair, old: QuestionEntry, new: QuestionEntry, columns: set[str]) -> list[Cause]:
    explain = _of_video_change if pair.new.manifest.kind.has_lessons else image_causes.of_change
    causes = explain(pair, old, new, columns)
    if "headline" in columns:
        causes += _of_gate(pair, old, new)
    if "verified" in columns:
        detail = f'It was verified as "{old.verified}", and is as "{new.verified}".'
        causes += [*_of_checkers(pair), Cause(kind=CauseKind.CHECK_CHANGED, detail=detail)]
    return causes or pair.unrecorded(f"It differs in {', '.join(sorted(columns))}.")


def _of_video_change(
    pair: ReleasePair, old: QuestionEntry, new: QuestionEntry, columns: set[str]
) -> list[Cause]:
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
    if edited := of_edit(pair, question_id) if columns & _WORDS else []:
        causes += edited
    elif columns & _WORDS and _made_alike(pair):
        found = of_trail(pair, question_id, is_explained)
        causes += found or ([] if is_explained else pair.unrecorded("It was worded otherwise."))
    if "set_id" in columns or (columns & _WORDS and new.set_id and "answer" not in columns):
        causes += of_set(pair, question_id)
    return causes


def _of_gate(pair: ReleasePair, old: QuestionEntry, new: QuestionEntry) -> list[Cause]:
    verdicts = []
    for question, records in ((old, pair.old), (new, pair.new)):
        name = "sets" if question.set_id else "turns" if question.turn else "singles"
        groups = (group for group in records.manifest.screening.gate.groups if group.name == name)
        verdicts += [f"{group.verdict} for the {name} of {records.name}" for group in groups]
    return [Cause(kind=CauseKind.GATE_CHANGED, detail=f"The gate says {', and '.join(verdicts)}.")]


def _of_checkers(pair: ReleasePair) -> list[Cause]:
    old, new = (each.manifest.screening.checkers for each in (pair.old, pair.new))
    trusted = [{(each.role, each.fault) for each in side if each.trusted} for side in (old, new)]
    if trusted[0] == trusted[1]:
        return []
    counts = [[(each.planted, each.caught) for each in side] for side in (old, new)]
    if counts[0] == counts[1]:
        return pair.settings("screening.checker_floor")
    if not (old and new) and (switched := pair.settings("screening.planted_faults")):
        return switched
    faults = ", ".join(sorted(fault for _, fault in trusted[0] ^ trusted[1]))
    detail = f"The checkers were trusted in only one of the releases on these planted faults: {faults}."
    return [Cause(kind=CauseKind.CHECK_CHANGED, detail=detail)]
