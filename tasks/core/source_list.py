"""Extends sources.csv, and remembers the playlists and folders that the new rows came from."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.core.addresses import canonical_url, is_url
from sonoforge.tasks.core.redaction import without_secrets
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.sources.followed import (
    Followed,
    append_followed,
    append_seen,
    read_followed,
    read_seen,
)


@contextmanager
def editing(project: Project) -> Iterator[Project]:
    """The project as it is now. `add` may run beside a scheduled refresh, and neither may lose a row."""
    project.store.folder.mkdir(exist_ok=True)
    with FileLock(project.store.folder / "sources.lock"):
        yield Project.open(project.root)


def identity(project: Project, uri: str) -> str:
    """Equal for two spellings of one address."""
    return canonical_url(uri) if is_url(uri) else str(project.locate(uri).resolve())


def shown(uri: str) -> str:
    """Without credentials, also in a URL that lacks its scheme and so is taken for a path."""
    return canonical_url(uri) if is_url(uri) else without_secrets(uri)


def follow(project: Project, uri: str, category: str) -> None:
    followed = {identity(project, each.uri) for each in read_followed(project.root, project.categories)}
    if identity(project, uri) not in followed:
        append_followed(project.root, [Followed(uri=uri, category=category)])


def unseen(project: Project, uris: Sequence[str]) -> list[str]:
    """Those that no followed list has given before, each once."""
    seen = {identity(project, uri) for uri in read_seen(project.root)}
    new: dict[str, str] = {}
    for uri in uris:
        new.setdefault(identity(project, uri), uri)
    return [uri for name, uri in new.items() if name not in seen]


def mark_seen(project: Project, uris: Sequence[str]) -> None:
    """Call it after sources.csv has them: the other way round, a crash would lose them for good."""
    append_seen(project.root, [shown(uri) for uri in unseen(project, uris)])


def uri_of(file: Path, project_root: Path) -> str:
    # A link that lies in the project is named as it lies, so that it moves with the project.
    written = Path(os.path.normpath(file.absolute()))
    resolved = file.parent.resolve() / file.name
    try:
        str(resolved).encode()
    except UnicodeEncodeError:
        raise InputError(f"{str(file)!a} has a name that is not valid Unicode. Rename it.") from None
    for path in [resolved] if ".." in file.parts else [written, resolved]:
        for root in (project_root.absolute(), project_root.resolve()):
            if path.is_relative_to(root):
                return path.relative_to(root).as_posix()
    return str(resolved)
