"""Files that are huge, deep or damaged are read or refused by name."""

import base64
import json
import random
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.audit import files, large_files, parquet_files
from sonoforge.tasks.audit.read import AuditFlags, read_benchmark
from tests.benchmark_files.layouts import (
    EGOSCHEMA,
    EXPECTED,
    KEYS,
    LAYOUTS,
    QS,
    UNGROUPED,
    UNTYPED,
    contents,
    each,
    save,
)

EVERY = LAYOUTS | UNTYPED | UNGROUPED


def with_picture(q):
    return q.plain() | {"image": base64.b64encode(q.picture * 9).decode()}


@pytest.mark.parametrize("name", ["b.tsv", "b.json", "b.jsonl", "b.parquet"])
def test_pictures_do_not_count_towards_the_limit_and_still_make_groups(tmp_path, monkeypatch, name):
    monkeypatch.setattr(large_files, "_READ_WHOLE_MB", 0)
    monkeypatch.setattr(large_files, "_CHUNK", 4099)
    for module in (large_files, parquet_files):
        monkeypatch.setattr(module, "MAX_TEXT_MB", 0.02)
    path = save(tmp_path / name, each(with_picture))
    if name == "b.json":
        path.write_text(path.read_text().replace("/", "\\/"))
    benchmark = read_benchmark(path, AuditFlags())
    assert (contents(benchmark), len({item.group for item in benchmark.items})) == (EXPECTED, 12)
    with pytest.raises(InputError, match="MB besides pictures"):
        read_benchmark(save(path, each(lambda q: q.plain() | {"notes": "a word " * 200})), AuditFlags())


def test_a_picture_has_one_hash_wherever_the_chunks_are_cut():
    rng = random.Random(0)
    picture = base64.b64encode(rng.randbytes(3000))
    text = b"".join([picture, b'\tshort\t"\\"', picture, b'\\""\n', picture[:999], b" ", picture])
    whole = b"".join(large_files.with_hashes([text]))
    digest = whole[:64]
    assert whole.startswith(digest + b'\tshort\t"\\"')
    assert whole.endswith(b'\\""\n' + picture[:999] + b" " + digest)
    for size in (1, 7, 999, 1000, 1001, 4000, 4013):
        chunks = (text[start : start + size] for start in range(0, len(text), size))
        assert b"".join(large_files.with_hashes(chunks)) == whole


@pytest.mark.parametrize("name", ["b.csv", "b.json", "b.jsonl", "b.parquet"])
def test_too_many_rows(tmp_path, monkeypatch, name):
    for module in (files, parquet_files):
        monkeypatch.setattr(module, "MAX_ROWS", len(QS) - 1)
    with pytest.raises(InputError, match="too many rows"):
        read_benchmark(save(tmp_path / name, each(lambda q: q.plain())), AuditFlags())


def test_a_small_parquet_file_that_repeats_a_long_text_is_not_unpacked_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_files, "MAX_TEXT_MB", 5)
    monkeypatch.setattr(parquet_files, "_BATCH_BYTES", 4_000_000)
    column = pa.DictionaryArray.from_arrays(pa.array([0] * 200_000), pa.array(["word " * 100_000]))
    pq.write_table(pa.table({"question": column}), tmp_path / "b.parquet", write_statistics=False)
    with pytest.raises(InputError, match="MB besides pictures"):
        read_benchmark(tmp_path / "b.parquet", AuditFlags())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b.json", "[" * 100_000, "levels deep"),
        ("b.json", '{"a":' * 70 + '{"question": "?"}' + "}" * 70, "levels deep"),
        ("b.json", '{"a":' * 20 + '{"question": "?"}' + "}" * 20, "10 levels deep"),
        ("b.csv", "a b,c,d,A\n" + "\n" * 2_000_000, "too many rows"),
        ("b.csv", "question,options,answer\n" + "\n" * 2_000_000, "more than 2,000,000 lines"),
        ("b.csv", f"question,options,answer\n?,{'[' * 50_000}{']' * 50_000},A", "can't be read as options"),
        ("b.csv", f"question,options,answer\n?,[{'-' * 50_000}1],A", "can't be read as options"),
        ("b.csv", f"question,options,answer\n?,[0x{'f' * 9000}],A", "can't be read as options"),
        ("b.csv", f"question,answer\n{'A. ' * 100_000},A", "more than 200,000 characters"),
        ("b.json", json.dumps([{"question": "?", f"c{n}": 1} for n in range(3000)]), "2000 columns"),
    ],
    ids=range(10),
)
def test_deep_and_wide_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_benchmark(tmp_path / name, AuditFlags())


ODD = [
    None,
    "",
    [],
    {},
    [[]],
    [{}],
    0,
    -1,
    1.5,
    1e400,
    True,
    "A",
    "\ud83d",
    "A. B. A)",
    "['a'",
    {"text": [1]},
]
PIECES = ['"', ",", "\n", "\t", "[", "]", "{", "}", "A. ", "(B)", "1. ", "\\", "'", "\ufeff", "é", "question"]


def changed(value, rng):
    """With one part, at any depth, replaced, removed or wrapped."""
    if not (value and isinstance(value, list | dict)) or rng.random() < 0.15:
        return rng.choice([rng.choice(ODD), [value], {rng.choice(["x", "question", "\ud83d"]): value}])
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.1:
        del copy[key]
    else:
        copy[key] = changed(copy[key], rng)
    return copy


def damaged(data, rng):
    start = rng.randrange(len(data))
    return data[:start] + rng.choice(PIECES).encode() + data[start + rng.choice([0, 1, 1, 9, 99]) :]


def fuzz(folder, seed):
    """Reads one changed file. Its notes and questions must be fit to print."""
    rng = random.Random(seed)
    name = rng.choice([*(name for name in EVERY if not name.endswith(".xlsx")), "keys.json"])
    data, path = EVERY.get(name, KEYS), folder / name
    data = data[:4] if isinstance(data, list) else dict(list(data.items())[:4])
    if ".json" in name and rng.random() < 0.8:
        data = changed(changed(data, rng), rng)
        save(path, data if isinstance(data, list) or name.endswith(".json") else [data])
    else:
        path.write_bytes(damaged(damaged(save(path, data).read_bytes(), rng), rng))
    files = (save(folder / "q.json", EGOSCHEMA[-4:]), path) if name == "keys.json" else (path, None)
    with suppress(InputError):
        return read_benchmark(files[0], AuditFlags(), files[1]).model_dump_json()
    return None


def test_a_parquet_file_with_an_odd_name_or_damaged_metadata(tmp_path):
    path = save(tmp_path / "[a]*'b.parquet", [QS[0].plain()])
    data = path.read_bytes()
    assert contents(read_benchmark(path, AuditFlags())) == EXPECTED[:1]
    # The byte before a histogram of levels, whose wrong length aborts pyarrow, gives its type and length.
    places = [
        place for place in range(len(data) - 1) if data[place : place + 2] in (b"\x19\x26", b"\x19\x46")
    ]
    assert places
    for place in places:
        path.write_bytes(
            data[: place + 1] + bytes([data[place + 1] + 16, 0]) + data[place + 2 : -8] + grown(data)
        )
        with suppress(InputError):
            assert contents(read_benchmark(path, AuditFlags())) == EXPECTED[:1]


def grown(data):
    """The end of a Parquet file whose footer has become one byte longer."""
    return (int.from_bytes(data[-8:-4], "little") + 1).to_bytes(4, "little") + data[-4:]


@pytest.mark.slow
def test_no_damage_makes_the_reader_crash(tmp_path):
    read = [fuzz(tmp_path, seed) for seed in range(600)]
    assert 100 < read.count(None) < 500
