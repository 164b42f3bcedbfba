"""A release's contents as they may leave the project."""

from collections.abc import Mapping
from functools import cache

from sonoforge.schemas.fetal_vocabulary import FetalVocabulary
from sonoforge.schemas.release import Contents, Manifest
from sonoforge.schemas.tables import MeasurementEntry, QuestionEntry, SourceEntry
from sonoforge.tasks.release.disclosure.fields import listed
from sonoforge.tasks.release.disclosure.settings import public_model, public_screening, public_settings
from sonoforge.tasks.release.disclosure.sources import SourceNames
from sonoforge.tasks.release.disclosure.trail import IsLabel, public_trail
from sonoforge.warehouse.former_ids import under_public_ids
from sonoforge.warehouse.project import SETTINGS_FILE, Project
from sonoforge.warehouse.releases import Release


def public_contents(contents: Contents, project: Project | None) -> Contents:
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
        trail=listed(public_trail(contents.trail, manifest.kind, sources, is_label)),
    )


def shareable(release: Release, project: Project) -> Contents:
    """Of a release of any format, without its trail."""
    return as_published(under_public_ids(release), project, with_trail=False)


def as_published(release: Release, project: Project | None, with_trail: bool) -> Contents:
    """Or as it would be today, for a release that holds local names."""
    contents = release.as_published().contents(with_trail)
    return public_contents(contents, project) if release.predates_allow_list else contents


def project_of(release: Release) -> Project | None:
    return Project(release.root) if (release.root / SETTINGS_FILE).is_file() else None


def _question(
    question: QuestionEntry, sources: Mapping[str, SourceEntry], is_label: IsLabel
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


def _label_test(manifest: Manifest) -> IsLabel:
    """A collection's column of labels may hold anything. Only what the vocabulary knows is a label."""
    if not manifest.kind.has_labels:
        return lambda task, text: True
    vocabulary = FetalVocabulary.model_validate(manifest.settings["vocabulary"])
    terms = {str(task): each for task, each in vocabulary.tasks.items()}
    return cache(
        lambda task, text: task in terms and bool(terms[task].meaning(text) or terms[task].drops(text))
    )
