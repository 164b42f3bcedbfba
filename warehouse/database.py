"""warehouse.duckdb: real tables, derived from the releases and the store, and swapped in by rename."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import duckdb

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import READER
from sonoforge.schemas.record import digest
from sonoforge.warehouse.evals import FOLDER as EVALS
from sonoforge.warehouse.files import PARTIAL, link_or_copy, staged
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.secret import PRIVATE

_FILE = "warehouse.duckdb"
# In a schema of its own, where SHOW TABLES does not list it.
_STAMP_TABLE = "private.stamp"
# Readable by every DuckDB from 1.0 on, whichever version a notebook has.
_WRITING: dict[str, Any] = {"storage_compatibility_version": "v1.0.0"}
# read_only alone would still let a query read and write other files.
_READING: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
}


def rebuild(project: Project) -> None:
    from sonoforge.warehouse.collect import collect_tables

    target = project.root / _FILE
    stamp, tables = _stamp(project), collect_tables(project)
    with staged(target) as temporary:
        with duckdb.connect(temporary, config=_WRITING) as connection:
            connection.execute(
                f"CREATE SCHEMA private; CREATE TABLE {_STAMP_TABLE} AS SELECT '{stamp}' AS stamp"
            )
            for name, table in tables.items():
                connection.from_arrow(table).create(name)
        # A notebook's log of changes to the old file would be replayed onto the new one.
        Path(f"{target}.wal").unlink(missing_ok=True)


def query(project: Project, sql: str) -> list[dict[str, Any]]:
    with open_current(project) as connection:
        try:
            cursor = connection.execute(sql)
            if cursor is None or cursor.description is None:
                raise InputError('The query is empty. Try "SHOW TABLES".')
            columns = list(_distinct([column[0] for column in cursor.description]))
            return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
        except duckdb.Error as error:
            is_change = "read-only" in str(error) or isinstance(error, duckdb.PermissionException)
            hint = "Queries can only read the warehouse." if is_change else '"SHOW TABLES" lists the tables.'
            raise InputError(f"The query failed. {error}\n{hint}") from error


def open_current(project: Project) -> duckdb.DuckDBPyConnection:
    """Makes the file again if it is missing, stale, damaged, or locked by a writer."""
    path = project.root / _FILE
    with suppress(duckdb.Error), ExitStack() as stack:
        connection = stack.enter_context(_connect(path))
        if connection.execute(f"FROM {_STAMP_TABLE}").fetchall() == [(_stamp(project),)]:
            stack.pop_all()
            return connection
    rebuild(project)
    return _connect(path)


def _connect(path: Path) -> duckdb.DuckDBPyConnection:
    try:
        return duckdb.connect(path, read_only=True, config=_READING)
    except duckdb.ConnectionException:
        # This very process holds the name with other settings, as a notebook does that calls the API.
        alias = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:12]}")
        link_or_copy(path, alias)
        try:
            return duckdb.connect(alias, read_only=True, config=_READING)
        finally:
            alias.unlink()


def _stamp(project: Project) -> str:
    """Changes with each release, build, answer and model call, and with the program, whose tables grow."""
    store = project.store.folder
    watched = [*project.root.glob("releases/v*"), *store.glob("builds/*"), *store.glob("calls/*")]
    watched += project.root.glob(f"{PRIVATE}/releases/*")
    answers = [
        (path.parent.name, path.stat().st_mtime_ns, path.stat().st_size)
        for path in sorted(project.root.glob(f"{EVALS}/*/*.json*"))
    ]
    files = sorted((path.name, path.stat().st_mtime_ns) for path in watched)
    return digest(files, answers, version("sonoforge"), READER)


def _distinct(names: list[str]) -> Iterator[str]:
    """A row is an object, so a second column of one name would overwrite the first."""
    taken: set[str] = set()
    for name in names:
        while name in taken:
            name += "_"
        taken.add(name)
        yield name
