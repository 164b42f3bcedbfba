"""Opens a release's questions for screening again. It needs no video."""

from collections import defaultdict
from collections.abc import Sequence

from sonoforge.schemas.events import Event
from sonoforge.schemas.media import ClipSpec, Span
from sonoforge.schemas.questions import Finding, Format, Reason, Wording
from sonoforge.schemas.tables import Log
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.drafting.subjects import length_finding
from sonoforge.tasks.publishing.ledger import Ledger, logged_event, new_candidate
from sonoforge.tasks.reviewing.applying import apply_reviews
from sonoforge.tasks.reviewing.decisions import load_decisions
from sonoforge.tasks.toolkit import Toolkit
from sonoforge.warehouse.parquet import read_bundle
from sonoforge.warehouse.releases import Release


def reopen(kit: Toolkit, release: Release, carry_free_response: bool) -> Ledger:
    log = read_bundle(release.audit, Log)
    sources = {source.source_id: source for source in log.sources}
    events: defaultdict[str, list[Event]] = defaultdict(list)
    for entry in log.events:
        span = Span(start_s=entry.start_s, end_s=entry.end_s)
        events[entry.source_id].append(
            logged_event(kit.tagger, span, entry.action, entry.interpretation, entry.quote)
        )
    reviews, candidates = load_decisions(kit.project), []
    for question in release.questions():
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
        if question.file_name:
            candidate.clip_path = f"releases/{release.name}/{question.file_name}"
        candidate.revise(
            Wording(stem=question.question, answer=question.answer, options=question.options), release.name
        )
        apply_reviews(candidate, reviews, kit.settings.seed)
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
            candidate.require([length_finding(candidate.spec, kit.settings.clips)])
        candidates.append(candidate)
    return Ledger(log, [], candidates)


def reject_unmatched(candidates: Sequence[Candidate]) -> None:
    problem = (
        "No three other questions were found whose answers are surely false of its clip, and it of theirs."
    )
    for candidate in candidates:
        if candidate.is_open:
            verdict = Finding.of("balanced_set", Reason.NO_SET, problem)
            candidate.note([verdict])
            candidate.close(verdict)
