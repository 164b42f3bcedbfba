"""Opens a release's questions for screening again. It needs no video."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pyarrow.compute as pc

from sonoforge.schemas.catalog import Seen, Vocabulary
from sonoforge.schemas.events import Event, EventKind, Move, Tags
from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, Span
from sonoforge.schemas.questions import Finding, Format, Reason, Status, Wording
from sonoforge.schemas.record import grouped
from sonoforge.schemas.tables import CandidateEntry, EventEntry, Log, QuestionEntry, SceneEntry
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.decisions.applying import apply_reviews
from sonoforge.tasks.core.decisions.loading import load_decisions
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.core.tie_breaks import imported_tie_break, narrated_tie_break
from sonoforge.tasks.media.clips.masking import masked_again
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.video.candidates import logged_event, new_candidate
from sonoforge.tasks.video.drafting.subjects import length_finding
from sonoforge.tasks.video.splits import as_first_seen
from sonoforge.warehouse.former_ids import under_public_ids
from sonoforge.warehouse.releases import Release, written_by

_LOGGED = ("seen", "call_id", "target", "question_type", "episode", "corrections")
# For a log that does not say of what kind its events are.
_KINDS = {Seen.NARRATION_ONLY: EventKind.ADVISED}
_UNMATCHED = {
    Format.MCQ: (
        "No other question was found whose answer is surely false of its clip, and its own of theirs."
    ),
    Format.FREE: "Free response joins no set, and --sets-only skips the blind loop that would check it.",
}


def reopen(kit: Toolkit, release: Release, carry_free_response: bool) -> Ledger:
    _, questions, log, _ = under_public_ids(release).contents(with_trail=False)
    sources = {source.source_id: source for source in log.sources}
    events = events_by_source(kit, log, grouped(questions, lambda question: question.source_id))
    reviews, candidates, tie_breaks = load_decisions(kit.project), [], _tie_breaks(kit, release, log)
    for question in questions:
        kit.project.require_defined(question.category, question.question_type, f"Release {release.name}")
        candidate = new_candidate(
            question.question_id,
            question.format,
            question.question_type,
            sources[question.source_id],
            ClipSpec(start_s=question.start_s, end_s=question.end_s, roi=question.roi, masks=question.masks),
            events[question.source_id],
            evidence=question.evidence,
        )
        candidate.tie_break = tie_breaks.get(question.question_id, question.question_id)
        if question.file_name:
            candidate.clip.path = f"releases/{release.name}/{question.file_name}"
        candidate.revise(
            Wording(stem=question.question, answer=question.answer, options=question.options), release.name
        )
        apply_reviews(candidate, reviews, kit.settings.seed)
        if candidate.is_open and release.predates_allow_list and kit.settings.masks.enabled:
            _hide_text_left(kit, candidate)
        if (
            carry_free_response
            and question.format is Format.FREE
            and candidate.is_open
            and not candidate.reviews.edit
        ):
            verdict = Finding(
                check_name="repair", passed=None, detail=f"Carried over from {release.name} unchecked."
            )
            candidate.note([verdict])
            candidate.close(verdict)
            candidate.verified = question.verified
        else:
            candidate.require([length_finding(candidate.clip.spec, kit.settings.clips)])
        candidates.append(candidate)
    return Ledger(log, [], candidates)


def _hide_text_left(kit: Toolkit, candidate: Candidate) -> None:
    if candidate.clip.path is None:
        return
    made = masked_again(kit.project, kit.project.root / candidate.clip.path, candidate.source.category)
    if made.spec.masks:
        masks = (
            *candidate.clip.spec.masks,
            *(each.within(candidate.clip.spec.roi) for each in made.spec.masks),
        )
        candidate.clip.spec, candidate.clip.path = (
            candidate.clip.spec.model_copy(update={"masks": masks}),
            made.clip.path,
        )
    candidate.require(made.findings)


def _tie_breaks(kit: Toolkit, release: Release, log: Log) -> dict[str, str]:
    """Those that its questions had, so that the same sets are asked about in the same words."""
    is_imported = written_by(release.root, release.manifest.origin).startswith("import")
    sources, events = as_first_seen(kit.project, log.sources), {each.event_id: each for each in log.events}
    tie_breaks = {}
    for row in release.audit_rows("candidates", CandidateEntry, pc.field("status") == Status.KEPT.value):
        told = [] if is_imported else [events[name] for name in row.event_ids if name in events]
        times = (told[0].start_s, told[-1].end_s) if told else (row.start_s, row.end_s)
        tie_break_of = narrated_tie_break if told else imported_tie_break
        tie_breaks[row.question_id] = tie_break_of(
            sources[row.source_id], *times, row.question_type, row.format
        )
    return tie_breaks


def events_by_source(
    kit: Toolkit, log: Log, questions: Mapping[str, Sequence[QuestionEntry]]
) -> defaultdict[str, list[Event]]:
    """An imported log has no scenes, so its source is one scene, with the crop of its questions."""
    sources = {source.source_id: source for source in log.sources}
    scenes = grouped(log.scenes, lambda scene: scene.source_id)
    events: defaultdict[str, list[Event]] = defaultdict(list)
    for source_id, entries in grouped(log.events, lambda entry: entry.source_id).items():
        source, last_s = sources[source_id], max(entry.end_s for entry in entries)
        whole = Span(
            start_s=min(max(source.start_s or 0, 0), entries[0].start_s), end_s=max(source.end_s or 0, last_s)
        )
        crop = next((question.roi for question in questions.get(source_id, ())), WHOLE_FRAME)
        for entry in sorted(entries, key=lambda entry: entry.start_s):
            span = Span(start_s=entry.start_s, end_s=entry.end_s)
            scene = max(scenes[source_id], key=lambda each: _shared_s(each, span), default=None)
            event = logged_event(kit.tagger, span, entry.action, entry.interpretation, entry.quote)
            logged = {name: getattr(entry, name) for name in _LOGGED}
            logged["kind"] = entry.kind or _KINDS.get(entry.seen, EventKind.DONE)
            logged["scene"] = Span(start_s=scene.start_s, end_s=scene.end_s) if scene else whole
            logged["roi"] = (scene.roi or WHOLE_FRAME) if scene else crop
            logged["tags"] = _with_logged_tags(event.tags, entry, kit.project.vocabulary)
            events[source_id].append(event.model_copy(update=logged))
    return events


def _with_logged_tags(tags: Tags, entry: EventEntry, vocabulary: Vocabulary) -> Tags:
    """The model that wrote the log may have read a manoeuvre or an organ that the word lists miss."""
    organs, moves = tags.organs, tags.moves
    if entry.organ and entry.organ not in organs:
        organs = (entry.organ, *organs)
    known = {move.manoeuvre for move in moves}
    if entry.manoeuvre and entry.manoeuvre in vocabulary.manoeuvres.keys() - known:
        direction = entry.direction if entry.direction in vocabulary.directions else None
        moves = (Move(manoeuvre=entry.manoeuvre, direction=direction), *moves)
    return tags.model_copy(update={"organs": organs, "moves": moves})


def _shared_s(scene: SceneEntry, span: Span) -> float:
    return min(scene.end_s, span.end_s) - max(scene.start_s, span.start_s)


def reject_unmatched(candidates: Sequence[Candidate]) -> None:
    for candidate in candidates:
        if candidate.is_open:
            verdict = Finding.of("balanced_set", Reason.NO_SET, _UNMATCHED[candidate.format])
            candidate.note([verdict])
            candidate.close(verdict)
