"""Tables with the columns of sources.csv, whose rows `add` takes over."""

from collections.abc import Sequence
from pathlib import Path

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.sources import SourceRow
from sonoforge.tasks.core.addresses import is_url
from sonoforge.tasks.core.source_list import identity, uri_of
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reading.workbooks import WORKBOOK_SUFFIXES
from sonoforge.warehouse.sources.sources_csv import read_source_list

_SUFFIXES = (".csv", ".tsv", ".xls", ".ods", *WORKBOOK_SUFFIXES)


def is_source_list(source: str) -> bool:
    return source.lower().endswith(_SUFFIXES) and "://" not in source


def rows_of(project: Project, source: str, category: str) -> list[SourceRow]:
    """`category` is for rows that name none. A relative path is taken from the list's folder."""
    path = Path(source).expanduser() if source.startswith("~/") else Path(source)

    def placed(name: str) -> str:
        if is_url(name):
            return name
        file = path.parent / (Path(name).expanduser() if name.startswith("~/") else name)
        if not file.is_file():
            raise InputError(f'{path.name} lists "{name}", but {file} is no file. Correct that row.')
        return uri_of(file, project.root)

    rows = read_source_list(path, {*project.categories, category}, category, project.root)
    if not rows:
        raise InputError(f"{path.name} lists no sources. Give a URL or a path in each row below the header.")
    return [
        row.model_copy(update={"uri": placed(row.uri), "subtitles": row.subtitles and placed(row.subtitles)})
        for row in rows
    ]


def unlisted(project: Project, others: Sequence[SourceRow], rows: Sequence[SourceRow]) -> list[SourceRow]:
    """Those whose part of their video is neither in sources.csv nor among `others`, each once."""

    def part(row: SourceRow) -> tuple[str, float, float | None]:
        return identity(project, row.uri), row.start or 0, row.end

    listed = {part(row) for row in (*project.sources, *others)}
    new: dict[object, SourceRow] = {}
    for row in rows:
        if part(row) not in listed:
            new.setdefault(part(row), row)
    return list(new.values())
