"""`materialize` for a project's release, and for an export."""

from collections.abc import Sequence
from pathlib import Path

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.exports import MaterializeResult, SourceRecipe
from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.tables import SourceEntry
from sonoforge.tasks.core.addresses import canonical_url, is_url
from sonoforge.tasks.export.folder import read_manifest
from sonoforge.tasks.export.materialize.pictures import own_pictures, redraw
from sonoforge.tasks.export.materialize.recipes import recipes
from sonoforge.tasks.export.materialize.remake import Remaker
from sonoforge.warehouse.clips import MATERIALIZED, clip_name
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import Release


def materialize_release(
    project: Project, release: Release, videos: Sequence[Path], download: bool, progress: Progress
) -> MaterializeResult:
    if not release.manifest.kind.medium.is_timed:
        return own_pictures(release)
    questions, folder = release.questions(), project.root / MATERIALIZED
    sources = recipes(questions, release.audit_rows("sources", SourceEntry), clip_name, {})
    own = (each for each in questions if each.file_name and (release.folder / each.file_name).is_file())
    remaker = Remaker(
        folder,
        project.settings.downloads if download else None,
        progress,
        project_files=_project_files(project, sources),
        addresses={canonical_url(row.uri): row.uri for row in project.sources if is_url(row.uri)},
        in_release=frozenset(map(clip_name, own)),
    )
    try:
        return MaterializeResult.of(folder, remaker.run(sources, videos), release.manifest.kind)
    finally:
        if folder.is_dir() and not (folder / ".gitignore").exists():
            write_text(folder / ".gitignore", "# Other people's video.\n*\n")


def materialize_export(
    folder: Path, project: Project | None, videos: Sequence[Path], download: bool, progress: Progress
) -> MaterializeResult:
    """An export may come from anyone, so only `videos` and the project's sources are ever read."""
    manifest = read_manifest(folder)
    if not manifest.kind.can_remake:
        raise InputError(
            f"The images of a {manifest.kind} export are drawn from its makers' own files, and cannot be "
            f"remade. Its makers get them with `sonoforge export {manifest.release} --with-images`."
        )
    if not (sources := manifest.sources):
        raise InputError(
            f"{folder} is a blind test set that came with its {manifest.kind.medium.noun}s. "
            "Ask its makers for lost ones."
        )
    own = project if project and project.kind == manifest.kind else None
    if not manifest.kind.medium.is_timed:
        return redraw(folder, manifest.kind, sources, own, videos, progress)
    settings = project.settings.downloads if project else DownloadSettings()
    project_files = _project_files(own, [each for each in sources if not is_url(each.uri)]) if own else {}
    remaker = Remaker(folder, settings if download else None, progress, project_files)
    return MaterializeResult.of(folder, remaker.run(sources, videos), manifest.kind)


def _project_files(project: Project, sources: Sequence[SourceRecipe]) -> dict[str, Path]:
    """The files that a build used: downloads in the store, and those that sources.csv names."""
    paths = (project.locate(row.uri) for row in project.sources if not is_url(row.uri))
    listed = [path for path in paths if path.is_file()] if sources else []
    by_checksum = {project.store.checksum(file): file for file in listed}
    by_name = {file.name: file for file in reversed(listed)}
    found = {}
    for source in sources:
        # An export may come from anyone, and this becomes part of a path.
        if source.checksum is None or not source.checksum.isalnum():
            continue
        namesake = None if is_url(source.uri) else by_name.get(Path(source.uri).name)
        if file := _downloaded(project, source.checksum) or by_checksum.get(source.checksum) or namesake:
            found[source.video_id] = file
    return found


def _downloaded(project: Project, checksum: str) -> Path | None:
    stored = project.store.path("media", checksum, "")
    files = stored.parent.glob(f"{stored.name}*")
    return next((file for file in files if project.store.checksum(file) == checksum), None)
