"""Reads a Parquet file a few rows at a time, since its pictures can be gigabytes."""

import glob
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import plain
from sonoforge.tasks.audit.column_names import MEDIA
from sonoforge.tasks.audit.large_files import MAX_FILE_GB, MAX_TEXT_MB, too_much_text
from sonoforge.tasks.audit.records import MAX_ROWS, check_unique, too_many_rows
from sonoforge.warehouse.reading.workbooks import MAX_CELLS

_BATCH_BYTES = 200_000_000
_BATCH_ROWS = 1024
_LONGEST_NAME = 1000
_CHUNKS = """
    SELECT split_part(path_in_schema, ', ', 1), coalesce(num_values, 0), coalesce(total_uncompressed_size, 0)
    FROM parquet_metadata(?)
"""


def parquet_records(path: Path) -> Iterator[tuple[str, object]]:
    """Each row with its place. A hash stands for its picture or video, and other binary columns are left."""
    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            if file.metadata.num_rows > MAX_ROWS:
                raise too_many_rows(path.name)
            check_unique(path.name, file.schema_arrow.names)
            rows = (row for batch in _batches(path, file) for row in batch)
            yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
    except (pa.ArrowException, duckdb.Error, OSError, KeyError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path.name} can't be read as Parquet ({error}). Export or download it again."
        ) from error


def _batches(path: Path, file: Any) -> Iterator[list[dict[str, object]]]:
    media = [name for name in file.schema_arrow.names if plain(name) in MEDIA]
    texts = [each.name for each in file.schema_arrow if each.name not in media and not _is_binary(each.type)]
    size = _batch_size(path, texts, media)
    text_bytes = all_bytes = 0
    for batch in file.iter_batches(size, columns=[*texts, *media], use_threads=False):
        # The sizes that the file states count a repeated value once.
        text_bytes, all_bytes = text_bytes + batch.select(texts).nbytes, all_bytes + batch.nbytes
        if text_bytes > MAX_TEXT_MB * 1e6 or all_bytes > MAX_FILE_GB * 1e9:
            raise too_much_text(path)
        rows = batch.to_pylist(maps_as_pydicts="strict")
        yield [row | {name: _hashed(row[name]) for name in media} for row in rows]


def _batch_size(path: Path, texts: list[str], media: list[str]) -> int:
    """How many rows fit in memory even if all repeat one value. Refuses a file too large to unpack."""
    # Asked for a column's damaged metadata, pyarrow aborts the process.
    with duckdb.connect() as connection:
        chunks = connection.execute(_CHUNKS, [glob.escape(str(path.resolve()))]).fetchall()
    read = [(name in texts, values, size) for name, values, size in chunks if name in (*texts, *media)]
    text_bytes = sum(size for is_text, _, size in read if is_text)
    if sum(values for _, values, _ in read) > MAX_CELLS or text_bytes > MAX_TEXT_MB * 1e6:
        raise too_much_text(path)
    largest: int = max((size for _, _, size in read), default=0)
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES // max(largest, 1)))


def _is_binary(kind: Any) -> bool:
    if kind.num_fields:
        return any(_is_binary(kind.field(index).type) for index in range(kind.num_fields))
    return "binary" in str(kind)


def _hashed(value: object) -> object:
    if isinstance(value, list):
        return [_hashed(each) for each in value]
    if isinstance(value, dict):
        # Hugging Face stores {"bytes": …, "path": …}, and the path may be one name for all rows.
        return _hashed(value.get("bytes")) or {key: _hashed(each) for key, each in value.items() if each}
    data = value.encode() if isinstance(value, str) and len(value) > _LONGEST_NAME else value
    return hashlib.sha256(data).hexdigest() if isinstance(data, bytes) and data else data or value
