"""Gathers the warehouse's tables from the releases, evals/ and the store."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from sonoforge.schemas.calls import ModelCall
from sonoforge.schemas.evals import ScoreEntry
from sonoforge.schemas.tables import Log, QuestionEntry, ReleaseEntry, Trail, WordEntry
from sonoforge.warehouse.evals import list_runs, score_rows
from sonoforge.warehouse.last_build import read_last_build
from sonoforge.warehouse.parquet import read_columns, table, tables_of
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import Release, list_releases


def collect_tables(project: Project) -> dict[str, Any]:
    releases = list_releases(project.root)
    last = read_last_build(project.store)
    latest = [last.folder(project.store)] if last else []

    # The last build's log stands for all builds; imports have sources of their own.
    logs = latest + [each.audit for each in reversed(releases) if not last or each.manifest.origin != "build"]
    tables = _newest_per_source(logs)
    tables["words"] = read_columns(latest[0] / "words.parquet", WordEntry) if latest else table(WordEntry, [])

    trails: list[tuple[str | None, Path]] = [(release.name, release.audit) for release in releases]
    trails += [(None, folder) for folder in latest if last and last.has_trail]
    for name, record in tables_of(Trail).items():
        tables[name] = _by_release(
            record,
            [(release, read_columns(folder / f"{name}.parquet", record)) for release, folder in trails],
        )

    data = [
        (release.name, release.question_table(file)) for release in releases for file in release.data_files
    ]
    tables["questions"] = _by_release(QuestionEntry, data)
    tables["releases"] = table(ReleaseEntry, [release.entry for release in releases])
    calls = sorted(project.store.every("calls", ModelCall), key=lambda call: call.created_at)
    tables["model_calls"] = table(ModelCall, calls)
    tables["scores"] = _scores(project, releases)
    return tables


def _scores(project: Project, releases: Sequence[Release]) -> Any:
    runs = list_runs(project.root)
    questions = {release.name: release.questions() for release in releases} if runs else {}
    parts = [table(ScoreEntry, [])]
    for run in runs:
        answers = run.answers()
        parts += [table(ScoreEntry, score_rows(run, answers, *each)) for each in questions.items()]
    return pa.concat_tables(parts)


def _newest_per_source(folders: Sequence[Path]) -> dict[str, Any]:
    tables = {name: table(record, []) for name, record in tables_of(Log).items()}
    for folder in folders:
        known = tables["sources"]["source_id"].combine_chunks()
        for name, record in tables_of(Log).items():
            rows = read_columns(folder / f"{name}.parquet", record)
            new = rows.filter(pc.invert(pc.is_in(rows["source_id"], known)))
            tables[name] = pa.concat_tables([tables[name], new])
    return tables


def _by_release(record: type[BaseModel], tables: Sequence[tuple[str | None, Any]]) -> Any:
    parts = [(None, table(record, [])), *tables]
    return pa.concat_tables(
        rows.add_column(0, "release", pa.repeat(pa.scalar(release, pa.string()), len(rows)))
        for release, rows in parts
    )
