"""Writes new questions from a release's event logs. Only a release with clips needs its videos for that."""

from collections.abc import Sequence
from functools import partial

from sonoforge.schemas.grouping import grouped
from sonoforge.schemas.questions import Finding, Reason
from sonoforge.schemas.sources import PassingSourceError, SourceRow
from sonoforge.schemas.tables import Log, QuestionEntry, SourceEntry
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.publishing.ledger import Ledger, candidates_of
from sonoforge.tasks.publishing.reopening import events_by_source
from sonoforge.tasks.toolkit import Toolkit
from sonoforge.tasks.video.drafting.writer import write_drafts
from sonoforge.tasks.video.stages import cut_clips
from sonoforge.warehouse.parquet import read_bundle
from sonoforge.warehouse.releases import Release


def has_clips(release: Release) -> bool:
    return any(name.startswith("clips/") for name in release.manifest.files)


def redraft(kit: Toolkit, release: Release, fetched: Sequence[SourceWork]) -> Ledger:
    """`fetched` are the project's videos with their scenes, from which the new clips are cut."""
    log = read_bundle(release.audit, Log)
    questions = grouped(release.questions(), lambda question: question.source_id)
    events = events_by_source(kit, log, questions)
    due = [source for source in log.sources if events[source.source_id]]
    for source in due:
        kit.project.require_defined(
            source.category, min(kit.project.question_types), f"Release {release.name}"
        )
    works = [
        SourceWork(row=SourceRow(uri=each.uri, category=each.category), events=tuple(events[each.source_id]))
        for each in due
    ]
    written = kit.gateway.map(partial(_write, kit), works, "draft")
    ready, delayed = [], {}
    for source, work in zip(due, written, strict=True):
        if work.fault:
            changes = {"status": work.fault.status, "reason": work.fault.reason, "detail": work.fault.detail}
            delayed[source.source_id] = source.model_copy(update=changes)
        elif has_clips(release) and not work.row.is_transcript:
            ready.append((source, _with_clips(kit, source, work, fetched)))
        else:
            ready.append((source, _with_published_masks(work, questions[source.source_id])))
    sources = tuple(delayed.get(source.source_id, source) for source in log.sources)
    return Ledger(
        log.model_copy(update={"sources": sources}),
        [],
        candidates_of(kit.project, ready),
        tuple(delayed.values()),
    )


def _write(kit: Toolkit, work: SourceWork) -> SourceWork:
    try:
        return write_drafts(kit, work)
    except PassingSourceError as error:
        return work.with_fault(error)


def _with_clips(
    kit: Toolkit, source: SourceEntry, work: SourceWork, fetched: Sequence[SourceWork]
) -> SourceWork:
    """New footage has to be searched for text, so the release's own clips and masks cannot serve."""
    same = [
        each for each in fetched if each.video and each.video.checksum == source.checksum and not each.fault
    ]
    if same:
        video = min(
            same, key=lambda each: (each.span.start_s, each.span.end_s) != (source.start_s, source.end_s)
        )
        return cut_clips(
            kit.project, video.model_copy(update={"events": work.events, "drafts": work.drafts}), kit.progress
        )
    problem = (
        f"The video of {source.uri} is no longer among the sources, or has changed. List it in sources.csv."
    )
    failure = Finding.of("clip_cut", Reason.CLIP_FAILED, problem)
    drafts = (each.model_copy(update={"findings": (*each.findings, failure)}) for each in work.drafts)
    return work.model_copy(update={"drafts": tuple(drafts)})


def _with_published_masks(work: SourceWork, questions: Sequence[QuestionEntry]) -> SourceWork:
    """Whatever the benchmark hides anywhere in a source is hidden in all its new clips."""
    masks = tuple(dict.fromkeys(mask for question in questions for mask in question.masks))
    drafts = (
        each.model_copy(update={"spec": each.spec.model_copy(update={"masks": masks})})
        for each in work.drafts
    )
    return work.model_copy(update={"drafts": tuple(drafts)})
