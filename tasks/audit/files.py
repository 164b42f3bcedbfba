"""Turns Parquet, JSON, JSON Lines, CSV files and workbooks into rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.tasks.audit.large_files import without_pictures
from sonoforge.tasks.audit.nesting import rows_in_document, rows_in_records
from sonoforge.tasks.audit.records import (
    MAX_LINES,
    MAX_ROWS,
    BenchmarkRow,
    IsQuestion,
    check_unique,
    listed,
    too_many_rows,
)
from sonoforge.warehouse.reading.csv_files import NoHeaderError, Table, read_table
from sonoforge.warehouse.reading.json_files import json_values
from sonoforge.warehouse.reading.workbooks import MAX_CELLS, WORKBOOK_SUFFIXES

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# Older workbooks are listed so that they are refused with how to save them.
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES, ".xls", ".ods")
SUFFIXES = (".parquet", *JSON_SUFFIXES, *_TABLE_SUFFIXES)


def read_rows(path: Path, is_question: IsQuestion) -> list[BenchmarkRow]:
    """Raises NoHeaderError for a table in which no column's name is that of the question."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f'{path.name}: files that end in "{suffix}" can\'t be read. {did_you_mean(suffix, SUFFIXES)}'
        )
    if suffix == ".parquet":
        # Imported here because that takes longer than auditing a small text file does.
        from sonoforge.tasks.audit.parquet_files import parquet_records

        return _limited(path, rows_in_records(path.name, parquet_records(path), is_question))
    with without_pictures(path) as light:
        return _limited(path, (_json_rows if suffix in JSON_SUFFIXES else _table_rows)(light, is_question))


def _limited(path: Path, found: Iterator[BenchmarkRow]) -> list[BenchmarkRow]:
    rows, cells = [], 0
    for row in found:
        rows.append(row)
        cells += len(row.cells) + len(row.outer_cells)
        if len(rows) > MAX_ROWS:
            raise too_many_rows(path.name)
        if cells > MAX_CELLS:
            raise InputError(f"{path.name} has more than {MAX_CELLS:,} cells. Drop the columns not needed.")
    return rows


def _table_rows(path: Path, is_question: IsQuestion) -> Iterator[BenchmarkRow]:
    refused: list[list[str]] = []

    def is_header(cells: Sequence[str]) -> bool:
        refused.append([cell for cell in cells if cell])
        return len(refused[-1]) > 1 and any(map(is_question, refused[-1]))

    try:
        table = read_table(path, is_header, "question,options,answer", max_lines=MAX_LINES)
    except NoHeaderError as error:
        first = max(refused[:4], key=len, default=[])
        raise NoHeaderError(
            f"{path.name}: no line is a header with a question column; the file starts with "
            f"{listed(first) or 'nothing'}. Name the column with --question, or add a header."
        ) from error
    return named_rows(table)


def named_rows(table: Table) -> Iterator[BenchmarkRow]:
    """Each row's cells by their headings. A column without one goes by its number."""
    names = [name or f"column {number}" for number, name in enumerate(table.header.cells, 1)]
    place = f"{table.path.name} {'line' if table.sheet is None else 'row'}"
    check_unique(f"{place} {table.header.line}", names)
    return (
        BenchmarkRow(f"{place} {row.line}", dict(zip(names, row.cells, strict=True))) for row in table.rows
    )


def _json_rows(path: Path, is_question: IsQuestion) -> Iterator[BenchmarkRow]:
    values = []
    for line, value in json_values(path):
        values.append((f"line {line}", value))
        if len(values) > MAX_ROWS:
            raise too_many_rows(path.name)
    if len(values) == 1:
        return rows_in_document(path.name, values[0][1], is_question)
    return rows_in_records(path.name, values, is_question)
