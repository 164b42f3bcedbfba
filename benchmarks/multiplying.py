"""Makes a large project of a small one, by repeating its rows under other ids."""

import hashlib

import pyarrow as pa
import pyarrow.parquet as pq

IDS = ("question_id", "option_of", "source_id", "video_id", "set_id", "event_id", "event_ids", "siblings")
# Copies with one checksum would be one video, on which every decision bears.
IDS += ("checksum",)


def renamed(value, copy):
    if isinstance(value, list):
        return [renamed(each, copy) for each in value]
    return value and hashlib.sha256(f"{value} {copy}".encode()).hexdigest()[:12]


def release_tables(root):
    return [*root.glob("releases/*/*/*.parquet"), *root.glob("private/releases/*/*.parquet")]


def multiply(root, copies):
    for file in [*release_tables(root), *root.glob("store/tables/*/*.parquet")]:
        table = pq.read_table(file)
        large = pa.concat_tables([table] * copies).combine_chunks()
        for name in set(IDS) & set(table.column_names):
            values = table[name].to_pylist()
            column = [renamed(value, copy) for copy in range(copies) for value in values]
            field = table.schema.field(name)
            large = large.set_column(table.column_names.index(name), field, pa.array(column, field.type))
        pq.write_table(large, file)
