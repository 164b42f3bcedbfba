"""Writes new questions from a release's event logs. Only a release with clips needs its videos for that."""

from collections.abc import Callable, Sequence
from functools import partial

from sonoforge.schemas.events import Event
from sonoforge.schemas.record import grouped
from sonoforge.schemas.settings import public_path
from sonoforge.schemas.sources import SourceError, SourceReason, SourceRow
from sonoforge.schemas.tables import QuestionEntry, SourceEntry
from sonoforge.schemas.work import SourceFault, SourceStatus, SourceWork
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.core.source_list import shown
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.release.existing.reopening import events_by_source
from sonoforge.tasks.video.candidates import candidates_of
from sonoforge.tasks.video.drafting.writer import write_drafts
from sonoforge.tasks.video.stages import cut_clips
from sonoforge.warehouse.former_ids import under_public_ids
from sonoforge.warehouse.releases import Release


def has_clips(release: Release) -> bool:
    return any(name.startswith("clips/") for name in release.manifest.files)


def redraft(kit: Toolkit, release: Release, fetched: Sequence[SourceWork]) -> Ledger:
    """`fetched` are the project's videos with their scenes, from which the new clips are cut."""
    _, published, log, _ = under_public_ids(release).contents(with_trail=False)
    questions = grouped(published, lambda question: question.source_id)
    events = events_by_source(kit, log, questions)
    due = [source for source in log.sources if events[source.source_id]]
    for source in due:
        kit.project.require_defined(
            source.category, min(kit.project.question_types), f"Release {release.name}"
        )
    videos = fetched if has_clips(release) else None
    works = [_work_on(source, events[source.source_id], videos) for source in due]
    written = kit.gateway.map(partial(_guarded, partial(write_drafts, kit)), works, "draft")
    entries = {source.source_id: source for source in log.sources}
    ready, delayed = [], []
    for source, work in zip(due, written, strict=True):
        if work.video:
            # New footage has to be searched for text, so the release's own clips and masks cannot serve.
            work = _guarded(partial(cut_clips, kit.project, progress=kit.progress), work)
        else:
            work = _with_published_masks(work, questions[source.source_id])
        entry = entries[source.source_id] = _with_outcome(source, work.fault)
        if not work.fault:
            ready.append((entry, work))
        elif work.fault.passing:
            delayed.append(entry)
    log = log.model_copy(update={"sources": tuple(entries.values())})
    return Ledger(log, [], candidates_of(kit.project, ready), tuple(delayed))


def _work_on(source: SourceEntry, events: Sequence[Event], videos: Sequence[SourceWork] | None) -> SourceWork:
    """With its video, if clips are due. A source that lacks it fails before the writer is paid."""
    work = SourceWork(row=SourceRow(uri=source.uri, category=source.category), events=tuple(events))
    if videos is None or work.row.is_transcript:
        return work
    if same := [each for each in videos if each.video and each.video.checksum == source.checksum]:
        span = source.start_s, source.end_s
        video = min(same, key=lambda each: (bool(each.fault), (each.span.start_s, each.span.end_s) != span))
        row = video.row.model_copy(update={"category": source.category})
        return video.model_copy(update={"row": row, "events": work.events})
    listed = [each for each in videos if public_path(shown(each.row.uri)) == source.uri]
    if fault := next((each.fault for each in listed if each.fault), None):
        return work.model_copy(update={"fault": fault})
    problem = (
        "it has changed since the release. Put the earlier file back, or run `sonoforge build`."
        if listed
        else "sources.csv no longer lists it. Add it again."
    )
    return work.with_fault(SourceError(SourceReason.MISSING, f"New clips need this video, and {problem}"))


def _guarded(step: Callable[[SourceWork], SourceWork], work: SourceWork) -> SourceWork:
    try:
        return work if work.fault else step(work)
    except SourceError as error:
        return work.with_fault(error)


def _with_outcome(source: SourceEntry, fault: SourceFault | None) -> SourceEntry:
    """A source that had failed after its events were logged is usable once it has drafts."""
    if fault:
        changes = {"status": fault.status, "reason": fault.reason, "detail": fault.detail}
        return source.model_copy(update=changes)
    usable = {"status": SourceStatus.OK, "reason": None, "detail": None}
    return source.model_copy(update=usable) if source.reason else source


def _with_published_masks(work: SourceWork, questions: Sequence[QuestionEntry]) -> SourceWork:
    """Whatever the benchmark hides anywhere in a source is hidden in all its new clips."""
    masks = tuple(dict.fromkeys(mask for question in questions for mask in question.masks))
    drafts = (
        each.model_copy(update={"spec": each.spec.model_copy(update={"masks": masks})})
        for each in work.drafts
    )
    return work.model_copy(update={"drafts": tuple(drafts)})
