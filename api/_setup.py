"""Making a project, and telling it what to build from."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from sonoforge.schemas.catalog import Category
from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.results import AddResult, CategoryInfo, InitResult
from sonoforge.schemas.settings import Models, ModelSettings, Settings
from sonoforge.schemas.sources import SourceRow
from sonoforge.tasks.core.source_list import editing, follow, identity, mark_seen, shown
from sonoforge.tasks.video.sources.access import download_settings
from sonoforge.tasks.video.sources.expand import Expansion, expand, is_source_list, rows_of, unlisted
from sonoforge.tasks.video.sources.subtitle_files import paired
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.scaffold import write_category, write_project
from sonoforge.warehouse.sources.followed import read_followed, read_seen
from sonoforge.warehouse.sources.sources_csv import append_sources

_HOSTED = {
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-5-5",
    "OPENAI_API_KEY": "openai/gpt-5.5",
    "GEMINI_API_KEY": "gemini/gemini-3.5-flash",
}
_UNSORTED = "general"
_SPLITS = {Kind.FETAL: {"train": 0.8, "test": 0.2}, Kind.CHEST: {"test": 1.0}}


def init(folder: str | Path, *, kind: str = "video", model: str | None = None) -> InitResult:
    """Writes a working project. Its kind is video, fetal or chest.

    Only video needs a model. Without `model`, a provider's key picks its model; no key, a local one.
    """
    if kind not in list(Kind):
        raise InputError(f'The kind "{kind}" is not one that sonoforge builds. {did_you_mean(kind, Kind)}')
    root = Path(folder).expanduser().resolve()
    if Kind(kind).has_images:
        if model:
            raise InputError(f"A {kind} benchmark is built without a model. Leave out --model until `eval`.")
        write_project(root, Settings(name=root.name, kind=Kind(kind), splits=_SPLITS[Kind(kind)]))
        return InitResult(project=str(root), models={}, key_variable=None)
    variable = None if model else next((name for name in _HOSTED if os.environ.get(name, "").strip()), None)
    models = Models()
    if name := (model or _HOSTED.get(variable or "", "")).strip():
        try:
            chosen = ModelSettings(name=name)
        except ValidationError as error:
            raise InputError(f"--model: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from error
        models = Models(events=chosen, writer=chosen, blind=chosen, judge=chosen)
    write_project(root, Settings(name=root.name, models=models))
    return InitResult(project=str(root), models=models.names(), key_variable=variable)


def add_category(
    project: str | Path, name: str, *, description: str = "", glossary: str | Sequence[str] = ()
) -> CategoryInfo:
    """Writes categories/NAME.yaml. `glossary` is a list of terms, or one text with commas between them."""
    if isinstance(glossary, str):
        glossary = [term.strip() for term in glossary.split(",") if term.strip()]
    write_category(Project.open(project), name, Category(description=description, glossary=tuple(glossary)))
    return CategoryInfo(name=name, description=description, sources=0)


def categories(project: str | Path) -> list[CategoryInfo]:
    """Those that are defined, each with its number of lines in sources.csv."""
    opened = Project.open(project)
    counts = Counter(row.category for row in opened.sources)
    return [
        CategoryInfo(name=name, description=category.description, sources=counts[name])
        for name, category in opened.categories.items()
    ]


def add(project: str | Path, *sources: str | Path, category: str | None = None) -> AddResult:
    """Lists URLs, playlists, files and folders in sources.csv: all of them, or on an error none.

    Without `category` they go into `general`, which is made if need be. Playlists and folders are also
    put into followed.csv, from which a refresh adds their new videos. A subtitle file is a source too, whose
    questions have no clips, unless it is named like a video beside it: then it is that video's subtitles.
    A CSV file or a workbook with the columns of sources.csv gives its rows.

    In an image project, a source is a collection, a mapping file or a folder of collections. Each
    collection gets a category of its own name, unless `category` is given.
    """
    opened = Project.open(project)
    name = _UNSORTED if category is None else category.strip().lower()
    if category is not None and name not in opened.categories:
        raise InputError(
            f'Category "{category}" is not defined. {did_you_mean(name, opened.categories)} '
            "`sonoforge category add NAME` makes a new one."
        )
    if opened.kind.has_images:
        from sonoforge.tasks.images.adding import add_collections

        return add_collections(opened, list(map(str, sources)), category and name)
    settings = download_settings(opened)
    names = list(map(str, sources))
    given = [row for each in names if is_source_list(each) for row in rows_of(opened, each, name)]
    expansions = [expand(each, opened.root, settings) for each in names if not is_source_list(each)]
    with editing(opened) as now:
        return _list(now, expansions, given, name, is_chosen=category is not None)


def _list(
    opened: Project, expansions: Sequence[Expansion], given: Sequence[SourceRow], name: str, is_chosen: bool
) -> AddResult:
    lists = [expansion for expansion in expansions if expansion.listed_by]
    if lists:
        # A mistake in either file shows before anything is written.
        read_followed(opened.root, opened.categories)
        read_seen(opened.root)
    notes = [note for expansion in expansions for note in expansion.notes]
    listed = {identity(opened, row.uri): row.category for row in opened.sources}
    added, known = [], []
    for uri in (uri for expansion in expansions for uri in expansion.uris):
        key = identity(opened, uri)
        if key not in listed:
            listed[key] = name
            added.append(uri)
            continue
        known.append(uri)
        if is_chosen and listed[key] != name:
            notes.append(f'{shown(uri)} stays in "{listed[key]}". Edit sources.csv to move it.')
    rows, pairings = paired(opened, [SourceRow(uri=uri, category=name) for uri in added])
    new = unlisted(opened, rows, given)
    rows += new
    known += [row.uri for row in (Counter(given) - Counter(new))]
    if (lists or any(row.category == name for row in rows)) and name not in opened.categories:
        write_category(opened, name, Category(description="Sources that were added without a category"))
    append_sources(opened.sources_file, rows)
    for expansion in lists:
        mark_seen(opened, expansion.uris)
        follow(Project.open(opened.root), expansion.listed_by or "", name)
    return AddResult(
        category=name,
        added=tuple(shown(row.uri) for row in rows),
        already_listed=tuple(map(shown, known)),
        notes=(*notes, *pairings),
    )
