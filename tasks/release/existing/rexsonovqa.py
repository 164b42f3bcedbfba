"""The published ReXSonoVQA folder as a release: nothing is reworded, reordered or withheld."""

import logging
from pathlib import Path

from sonoforge.schemas.catalog import ImportMapping
from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.events import Event
from sonoforge.schemas.exports import PUBLISHED_RECORD, PublishedRecord
from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, Span
from sonoforge.schemas.questions import Finding, Format, Reason, Wording
from sonoforge.schemas.release import Screening
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.tables import Log, SourceEntry
from sonoforge.schemas.work import SourceStatus, Stage
from sonoforge.tasks.audit.rexsonovqa import RexQuestion, RexSegment, read_rexsonovqa
from sonoforge.tasks.core.addresses import canonical_url
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.ledger import Ledger, new_question_id
from sonoforge.tasks.core.tie_breaks import imported_tie_break
from sonoforge.tasks.core.words import has_phrase
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.release.publishing.ending import summary
from sonoforge.tasks.release.publishing.publisher import publish
from sonoforge.tasks.screening.conclusion import gate_report
from sonoforge.tasks.video.candidates import event_entry, logged_event, new_candidate
from sonoforge.tasks.video.source_rows import segment_id
from sonoforge.tasks.video.splits import VideoNames, VideoRegistry
from sonoforge.warehouse import database
from sonoforge.warehouse.project import Project

ORIGIN = "import rexsonovqa"
_MAPPING = "imports/rexsonovqa.yaml"
_log = logging.getLogger(__name__)


def import_release(kit: Toolkit, folder: Path) -> BuildResult:
    project = kit.project
    mapping = project.read(_MAPPING, ImportMapping)
    segments = read_rexsonovqa(folder)
    _check(mapping, project, segments)
    for segment in segments:
        if segment.published.roi and not segment.published.rect:
            _log.warning(
                "The ROI of %s is in pixels of an unknown frame, so its clips will show the whole frame. "
                "Give it as x_prop, y_prop, w_prop and h_prop, and import again.",
                segment.name,
            )
    sources = _sources(project, mapping, segments)
    taken: set[str] = set()
    events, candidates = [], []
    for source, segment in zip(sources, segments, strict=True):
        log = [
            logged_event(kit.tagger, _span(segment, each.start, each.end), each.action, each.interpretation)
            for each in segment.events
        ]
        events += [event_entry(source, event) for event in log]
        candidates += [_candidate(each, segment, source, log, mapping, taken) for each in segment.questions]
    ledger = Ledger(Log(sources=tuple(sources), events=tuple(events)), [], candidates)
    screening = Screening(gate=gate_report(candidates, project), enforced=False)
    release = publish(kit, ledger, screening, ORIGIN)
    database.rebuild(project)
    return summary(kit, ledger, screening, release, Stage.PUBLISH)


def _check(mapping: ImportMapping, project: Project, segments: tuple[RexSegment, ...]) -> None:
    published = {question.published.question_type for segment in segments for question in segment.questions}
    for what, names, known in (
        (
            "category",
            {*mapping.segments.values(), *mapping.keywords, mapping.otherwise},
            set(project.categories),
        ),
        ("segment", set(mapping.segments), {segment.name for segment in segments}),
        ("question type", set(mapping.types.values()), set(project.question_types)),
        ("published type", published, set(mapping.types)),
    ):
        for name in sorted(names - known):
            raise InputError(f'{_MAPPING}: the {what} "{name}" is not known. {did_you_mean(name, known)}')


def _category(mapping: ImportMapping, name: str) -> str:
    by_keyword = (each for each, words in mapping.keywords.items() if any(has_phrase(name, w) for w in words))
    return mapping.segments.get(name) or next(by_keyword, mapping.otherwise)


def _sources(project: Project, mapping: ImportMapping, segments: tuple[RexSegment, ...]) -> list[SourceEntry]:
    named_videos = [
        VideoNames(
            (canonical_url(segment.published.youtube_url),), _category(mapping, segment.name), split="test"
        )
        for segment in segments
    ]
    return [
        SourceEntry(
            source_id=segment_id(video_id, segment.published.start_time, segment.published.end_time),
            video_id=video_id,
            uri=named.names[0],
            category=named.category,
            status=SourceStatus.OK,
            split=split,
            title=segment.name,
            start_s=segment.published.start_time,
            end_s=segment.published.end_time,
        )
        for segment, named, (video_id, split) in zip(
            segments, named_videos, VideoRegistry(project).register(named_videos), strict=True
        )
    ]


def _span(segment: RexSegment, start: float, end: float) -> Span:
    """Converts times in the segment to times in its video."""
    start_s = max(round(segment.published.start_time + start, 6), 0)
    return Span(start_s=start_s, end_s=max(round(segment.published.start_time + end, 6), start_s))


def _candidate(
    question: RexQuestion,
    segment: RexSegment,
    source: SourceEntry,
    log: list[Event],
    mapping: ImportMapping,
    taken: set[str],
) -> Candidate:
    published, form = question.published, Format(question.format)
    span = _span(segment, published.time_start, published.time_end)
    kind = mapping.types[published.question_type]
    candidate = new_candidate(
        new_question_id(taken, source.video_id, span, kind, form),
        form,
        kind,
        source,
        ClipSpec(**dict(span), roi=segment.published.rect or WHOLE_FRAME, masks=published.masks),
        log,
        evidence=published.groundtruth,
    )
    candidate.tie_break = imported_tie_break(source, span.start_s, span.end_s, kind, form)
    candidate.revise(Wording(stem=question.stem, answer=question.answer, options=question.options), "import")
    verdict = Finding(
        check_name="import",
        passed=published.keep,
        detail=f"ReXSonoVQA has {question.question_id} with keep: {str(published.keep).lower()}.",
        reason=None if published.keep else Reason.REJECTED_UPSTREAM,
    )
    candidate.note([verdict, _as_published(question, segment)] if published.keep else [verdict])
    candidate.close(verdict)
    return candidate


def _as_published(question: RexQuestion, segment: RexSegment) -> Finding:
    """Keeps the original record for `export`, since no column holds its letters or unknown fields."""
    record = PublishedRecord(
        segment_key=segment.metadata_key,
        segment=segment.published.model_dump(mode="json", exclude_unset=True),
        events_file=segment.events_file,
        number=int(question.question_id.rpartition("/")[2]),
        question=question.published.model_dump(mode="json", exclude_unset=True),
    )
    return Finding(check_name=PUBLISHED_RECORD, passed=True, detail=record.model_dump_json())
