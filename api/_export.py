"""Releases in the formats of other tools, and their clips remade from the sources."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.exports import ExportResult, MaterializeResult
from sonoforge.schemas.progress import Progress, no_progress
from sonoforge.warehouse.project import SETTINGS_FILE, Project


def export(
    project: str | Path,
    release: str = "latest",
    *,
    format: str,
    out: str | Path | None = None,
    with_clips: bool = False,
    hide_answers: bool = False,
    progress: Progress = no_progress,
) -> ExportResult:
    """Writes a release into a new folder, in one of the formats that `sonoforge export --help` lists.

    It holds addresses, times, ROI and masks, and clips or images only `with_clips`. The folder is `out`,
    or else one in the project's exports/.
    """
    from sonoforge.tasks.export.exporter import export_release
    from sonoforge.tasks.export.folder import check_vacant
    from sonoforge.tasks.export.formats import FORMATS
    from sonoforge.warehouse.releases import find_release

    if format not in FORMATS:
        raise InputError(f'There is no format "{format}". {did_you_mean(format, FORMATS)}')
    opened = Project.open(project)
    found = find_release(opened.root, release)
    media = f"-{found.manifest.kind.medium.noun}s"
    name = f"{found.name}-{format}{media * with_clips}{'-blind' * hide_answers}"
    target = (opened.root / "exports" / name if out is None else Path(out).expanduser()).resolve()
    check_vacant(target, opened.root)
    with TemporaryDirectory(prefix="sonoforge-") as scratch:
        return export_release(
            opened,
            found,
            format,
            target,
            Path(scratch),
            with_clips=with_clips,
            hide_answers=hide_answers,
            progress=progress,
        )


def materialize(
    project: str | Path,
    target: str | Path = "latest",
    *,
    videos: str | Path | Sequence[str | Path] = (),
    download: bool = True,
    progress: Progress = no_progress,
) -> MaterializeResult:
    """Remakes the missing clips of a release, or of the export in a folder, which needs no project.

    `videos` are copies of sources, or folders of them, which are used in place of downloads. The
    images of a fetal export are drawn from the collections in `videos`, or from the project's own.
    """
    from sonoforge.tasks.export.folder import MANIFEST
    from sonoforge.tasks.export.materialize.targets import materialize_export, materialize_release
    from sonoforge.warehouse.releases import find_release

    copies = [Path(each).expanduser() for each in ([videos] if isinstance(videos, str | Path) else videos)]
    root, path = Path(project).expanduser(), Path(target).expanduser()
    is_project = (root / SETTINGS_FILE).is_file()
    places = (path, root / path) if is_project or target != "latest" else (root,)
    for folder in (place.parent if place.name == MANIFEST else place for place in places):
        if (folder / MANIFEST).is_file():
            own = Project.open(root) if is_project else None
            return materialize_export(folder.resolve(), own, copies, download, progress)
    if not str(target).removeprefix("v").isdecimal() and target != "latest":
        raise InputError(
            f"{path} holds no {MANIFEST}. Name the folder of an export, or a release such as v1."
        )
    opened = Project.open(root)
    return materialize_release(opened, find_release(opened.root, str(target)), copies, download, progress)
