"""The warehouse can always be made again, and what a newer program stored is never touched."""

import json
import shutil

import duckdb
import pytest

from sonoforge.schemas.record import FORMAT_VERSION

COUNT = "SELECT count(*) AS n FROM questions"


def count(cli, project):
    outcome = cli("-C", project, "sql", COUNT, "--json")
    assert outcome.status == 0, outcome.err
    return outcome.json[0]["n"]


def published(project):
    return sum(json.loads((project / "releases/v1/manifest.json").read_text())["questions"].values())


def newer_storage(data):
    """The storage version follows the header's checksum and magic bytes."""
    return data[:12] + (999_999).to_bytes(8, "little") + data[20:]


@pytest.mark.parametrize(
    "damage",
    [None, lambda data: b"", lambda data: b"text" * 4000, lambda data: data[: len(data) // 2], newer_storage],
)
def test_a_lost_or_damaged_warehouse_is_rebuilt(built, cli, damage):
    count(cli, built)
    file = built / "warehouse.duckdb"
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert count(cli, built) == published(built)


def test_the_releases_alone_are_enough_for_the_warehouse(built, cli):
    shutil.rmtree(built / "store")
    (built / "warehouse.duckdb").unlink()
    assert count(cli, built) == published(built)


@pytest.mark.slow
def test_damaged_tables_of_the_last_build_are_made_again_as_the_error_says(built, cli):
    [words] = built.glob("store/tables/*/words.parquet")
    words.write_bytes(b"")
    (built / "warehouse.duckdb").unlink()
    assert "Delete its folder and run `sonoforge build`" in cli("-C", built, "sql", COUNT).err
    shutil.rmtree(words.parent)
    assert cli("-C", built, "build", "--json").json["model_calls"] == 0
    assert count(cli, built) == published(built)


def test_a_moved_warehouse_holds_real_tables_that_duckdb_1_0_reads(built, cli, tmp_path):
    count(cli, built)
    alone = shutil.move(built / "warehouse.duckdb", tmp_path / "alone.duckdb")
    expected = published(built)
    shutil.rmtree(built)
    with duckdb.connect(alone, read_only=True) as connection:
        assert connection.sql(COUNT).fetchall() == [(expected,)]
    assert int.from_bytes(alone.read_bytes()[12:20], "little") == 64


def newer_project(project):
    file = project / "sonoforge.yaml"
    file.write_text(
        file.read_text().replace(f"format: {FORMAT_VERSION}", "format: 99") + "a_new_setting: true\n"
    )


def newer_store(project):
    assert (project / "store/format").read_text() == f"{FORMAT_VERSION}\n"
    (project / "store/format").write_text("99\n")


def newer_release(project):
    (project / "releases/v1/manifest.json").write_text('{"format_version": 99, "all": "different"}')


@pytest.mark.parametrize(
    ("upgrade", "commands"),
    [
        (newer_project, ["build", "gc", "sql SELECT(1)", "releases", "verify", "diff v1 v1", "rejected"]),
        (newer_store, ["build", "gc", "sql SELECT(1)", "rejected"]),
        (newer_release, ["build", "gc", "sql SELECT(1)", "releases", "verify", "diff v1 v1", "rejected"]),
    ],
)
def test_a_newer_format_is_refused_and_nothing_is_changed(built, cli, upgrade, commands):
    upgrade(built)
    (built / "warehouse.duckdb").unlink()

    def contents():
        return {p: p.read_bytes() for p in built.rglob("*") if p.is_file() and p.suffix != ".lock"}

    before = contents()
    for command in commands:
        outcome = cli("-C", built, *command.split())
        assert outcome.status == 2, (command, outcome)
        assert "has format 99" in outcome.err
        assert "Upgrade sonoforge" in outcome.err
    assert "Fix: Upgrade sonoforge." in cli("-C", built, "doctor").out
    assert contents() == before
