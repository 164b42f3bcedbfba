"""The publish stage, and the one writer of releases and the warehouse."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import PurePosixPath

from sonoforge.schemas.questions import Status
from sonoforge.schemas.record import FORMAT_VERSION, digest
from sonoforge.schemas.release import Contents, Manifest, Screening
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.settings import public_path
from sonoforge.schemas.sources import is_transcript
from sonoforge.schemas.tables import CandidateEntry, QuestionEntry, SourceEntry
from sonoforge.schemas.work import SourceStatus, Stage
from sonoforge.tasks.core.decisions.applying import attention_notes
from sonoforge.tasks.core.decisions.footage import keep_footage
from sonoforge.tasks.core.decisions.loading import load_decisions
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.core.redaction import without_folders
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.pipeline.fingerprint import with_splits
from sonoforge.tasks.release.disclosure.contents import public_contents
from sonoforge.tasks.release.publishing import rows
from sonoforge.tasks.release.publishing.call_rates import learn_rates
from sonoforge.warehouse import database
from sonoforge.warehouse.clips import picture_path
from sonoforge.warehouse.former_ids import latest_of
from sonoforge.warehouse.last_build import write_last_build
from sonoforge.warehouse.parquet import read_rows
from sonoforge.warehouse.releases import (
    BUILD,
    Release,
    keep_private_tables,
    list_releases,
    next_name,
    write_release,
)


def publish(kit: Toolkit, ledger: Ledger, screening: Screening, origin: str) -> Release | None:
    """None if no question was kept, or if the last release of this origin holds and says the very same."""
    project = kit.project
    if not (questions := rows.question_rows(ledger.candidates, screening.gate)):
        return None
    log = ledger.log.model_copy(update={"sources": tuple(map(_portable, ledger.log.sources))})
    manifest = _manifest(kit, ledger, questions, screening, origin)
    private = Contents(manifest, questions, log, rows.trail(ledger.candidates, ledger.pairs))
    public = public_contents(private, project)
    content, earlier = _content(public), latest_of(project.root, origin)
    if earlier and earlier.manifest.content == content and not earlier.predates_allow_list:
        # A file may have been renamed, and a clone comes without the private tables.
        is_current = (
            earlier.private_tables.exists() and earlier.audit_rows("sources", SourceEntry) == log.sources
        )
        if not is_current and _has_tables_of(earlier, public):
            keep_private_tables(project.root, earlier.manifest, private.log, private.trail)
        return None
    clips = {
        name: project.root / candidate.about.path
        for candidate in ledger.candidates
        if (name := rows.file_name(candidate)) and candidate.about.path
    }
    for question in questions:
        for picture in question.turn.pictures if question.turn else ():
            clips[picture] = project.root / picture_path(PurePosixPath(picture).name)
    public = public._replace(manifest=public.manifest.model_copy(update={"content": content}))
    return write_release(project.root, public, private, clips)


def _content(public: Contents) -> str:
    used, screening = {question.source_id for question in public.questions}, public.manifest.screening
    credits = [
        (each.title, each.uploader, each.licence) for each in public.log.sources if each.source_id in used
    ]
    checks = screening.checkers, screening.second_solver, screening.spot_check
    return digest(list(map(digest, public.questions)), sorted(credits, key=str), *checks)


def _has_tables_of(release: Release, public: Contents) -> bool:
    own = release.as_published().contents(with_trail=True)
    return (dict(own.log), dict(own.trail)) == (dict(public.log), dict(public.trail))


def _manifest(
    kit: Toolkit, ledger: Ledger, questions: Sequence[QuestionEntry], screening: Screening, origin: str
) -> Manifest:
    project = kit.project
    settings = kit.settings.model_dump(mode="json", exclude={"dask", *kit.settings.idle_sections})
    if not project.kind.uses_models:
        # They decide every key, so a release must be able to show them.
        for file, record in project.kind.definitions.items():
            settings[file.removesuffix(".yaml")] = project.read(file, record).model_dump(mode="json")
    uses_models = screening.enforced and project.kind.uses_models
    return Manifest(
        format_version=FORMAT_VERSION,
        release=next_name(project.root),
        created_at=datetime.now(UTC).replace(microsecond=0),
        sonoforge_version=version("sonoforge"),
        origin=origin,
        settings=settings,
        models={role: each.public_name for role, each in kit.settings.models if each and uses_models},
        prompts=kit.prompts.hashes() if uses_models else {},
        questions=dict(sorted(Counter(question.split for question in questions).items())),
        funnel=rows.funnel(ledger),
        screening=screening,
        content="",
        files={},
    )


def summary(
    kit: Toolkit, ledger: Ledger, screening: Screening | None, release: Release | None, until: Stage
) -> BuildResult:
    releases, sources, funnel = list_releases(kit.project.root), ledger.log.sources, rows.funnel(ledger)
    videos = {source.video_id for source in sources}
    attention = attention_notes(load_decisions(kit.project), ledger.candidates, videos) if screening else ()
    return BuildResult(
        release=release.name if release else None,
        latest_release=releases[-1].name if releases else None,
        until=until,
        model_calls=kit.gateway.new_calls,
        failed_sources=tuple(source for source in sources if source.status is SourceStatus.FAILED),
        empty_sources=tuple(source for source in sources if source.status is SourceStatus.EMPTY),
        partial_sources=tuple(
            source for source in sources if source.status is SourceStatus.OK and source.detail
        ),
        unanswered_calls=kit.gateway.faults,
        funnel=funnel,
        screening=screening,
        cost=kit.gateway.meter.cost(funnel.kept),
        notes=(*ledger.notes, *_without_clips(kit, ledger), *attention),
    )


def _without_clips(kit: Toolkit, ledger: Ledger) -> Iterator[str]:
    kept = [each for each in ledger.candidates if each.status is Status.KEPT]
    if unseen := sum(is_transcript(each.source.uri) for each in kept):
        skipped = " The vision check has skipped them." if kit.settings.models.vision else ""
        yield (
            f"{unseen} of the {len(kept)} kept questions come from transcripts: they have no clips, and no "
            f"picture was seen.{skipped}"
        )


def record_build(
    kit: Toolkit,
    ledger: Ledger,
    result: BuildResult,
    inputs: Mapping[str, str],
    refused: bool,
) -> None:
    """Makes the build's findings queryable, including verdicts that no release holds."""
    project, trail = kit.project, rows.trail(ledger.candidates, ledger.pairs)
    latest = latest_of(project.root, BUILD)
    is_released = result.release or (
        latest and read_rows(latest.audit / "candidates.parquet", CandidateEntry) == trail.candidates
    )
    is_undone = result.unanswered_calls or result.awaiting or ledger.delayed_sources
    is_settled = result.until == Stage.PUBLISH and not is_undone
    if result.until == Stage.PUBLISH:
        learn_rates(kit, ledger)
    # The trail that is about to be replaced may be the only record of what a decision was made on.
    keep_footage(project, project.root)
    write_last_build(
        project.store,
        result,
        with_splits(project, digest(inputs)) if is_settled and not refused else None,
        ledger.log,
        ledger.words,
        None if is_released or not trail.candidates else trail,
        inputs,
    )
    database.rebuild(project)


def _portable(source: SourceEntry) -> SourceEntry:
    """Without the folders of this machine, which a moved project does not have."""
    uri, detail = public_path(source.uri), source.detail and without_folders(source.detail)
    is_portable = (uri, detail) == (source.uri, source.detail)
    return source if is_portable else source.model_copy(update={"uri": uri, "detail": detail})
