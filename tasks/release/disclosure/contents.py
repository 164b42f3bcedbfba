"""A release's contents, and its evaluation runs, as they may leave the project."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from sonoforge.schemas.exports import PUBLISHED_RECORD
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.questions import Reason
from sonoforge.schemas.release import Contents, Manifest
from sonoforge.schemas.tables import (
    CandidateEntry,
    DecisionEntry,
    MeasurementEntry,
    QuestionEntry,
    SourceEntry,
    Trail,
)
from sonoforge.tasks.core.candidate import REVIEW
from sonoforge.tasks.release.disclosure.fields import listed
from sonoforge.tasks.release.disclosure.settings import (
    public_model,
    public_options,
    public_screening,
    public_settings,
)
from sonoforge.tasks.release.disclosure.sources import SourceNames
from sonoforge.warehouse.evals import RunFolder, list_runs
from sonoforge.warehouse.former_ids import under_public_ids
from sonoforge.warehouse.project import SETTINGS_FILE, Project
from sonoforge.warehouse.releases import Release

_IsLabel = Callable[[str, str], bool]
"""Whether a text may be published as the label of a task."""

_QUOTE_AN_ERROR = (Reason.MODEL_FAULT, Reason.MODEL_REFUSED, Reason.AWAITING_BATCH)
_BY_PEOPLE = {True: "A reviewer accepted it.", None: "A reviewer edited it."}


def public_contents(contents: Contents, project: Project | None) -> Contents:
    """The contents without local names, reviewers' notes and fields that are not listed."""
    manifest, log, names = contents.manifest, contents.log, SourceNames(project)
    named = names.of(manifest.kind, log.sources)
    sources, is_label = {each.source_id: each for each in named}, _label_test(manifest)
    changes = {
        "settings": public_settings(manifest.settings, project),
        "models": {role: public_model(name, project) for role, name in manifest.models.items()},
        "screening": public_screening(manifest.screening, project),
    }
    measurements = tuple(map(_measurement, log.chest_measurements))
    return Contents(
        manifest=listed(manifest.model_copy(update=changes)),
        questions=[listed(_question(each, sources, is_label)) for each in contents.questions],
        log=listed(log.model_copy(update={"sources": tuple(named), "chest_measurements": measurements})),
        trail=listed(_public_trail(contents.trail, manifest.kind, sources, is_label)),
    )


def shareable(release: Release, project: Project) -> Contents:
    """The public contents of a release of any format, without its audit trail."""
    return as_published(under_public_ids(release), project, with_trail=False)


def as_published(release: Release, project: Project | None, with_trail: bool) -> Contents:
    """The published contents. A release of the first format is cleaned as it would be today."""
    contents = release.as_published().contents(with_trail)
    return public_contents(contents, project) if release.predates_allow_list else contents


def project_of(release: Release) -> Project | None:
    return Project(release.root) if (release.root / SETTINGS_FILE).is_file() else None


def _question(
    question: QuestionEntry, sources: Mapping[str, SourceEntry], is_label: _IsLabel
) -> QuestionEntry:
    source = sources[question.source_id]
    # A reviewer may have given a label to an image whose own is free text.
    evidence = question.evidence if is_label(question.question_type, question.evidence) else question.answer
    return question.model_copy(
        update={"source_uri": source.uri, "category": source.category, "evidence": evidence}
    )


def _measurement(row: MeasurementEntry) -> MeasurementEntry:
    view = row.view if row.view in (None, "PA", "AP") else "OTHER"
    return row.model_copy(update={"image_id": row.source_id, "view": view})


def _label_test(manifest: Manifest) -> _IsLabel:
    """A collection's column of labels may hold anything. Only what the vocabulary knows is a label."""
    if not manifest.kind.has_labels:
        return lambda task, text: True
    terms = manifest.kind.labels(
        lambda file, record: record.model_validate(manifest.settings[Path(file).stem])
    )
    return cache(
        lambda task, text: task in terms and bool(terms[task].meaning(text) or terms[task].drops(text))
    )


def _public_trail(trail: Trail, kind: Kind, sources: Mapping[str, SourceEntry], is_label: _IsLabel) -> Trail:
    """Keeps every verdict, but only the sentences of public checks. `sources` are the public ones."""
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


def public_runs(project: Project) -> list[RunFolder]:
    """The runs as a report names them. People's names stay for the terminal; the files number them."""
    return [
        each if each.run.kind == "person" else _of_model(each, project) for each in list_runs(project.root)
    ]


def _of_model(folder: RunFolder, project: Project) -> RunFolder:
    run = folder.run
    changes = {"model": public_model(run.model, project), "options": public_options(run.options)}
    return replace(folder, run=run.model_copy(update=changes))
