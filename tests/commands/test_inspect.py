import shlex

import pytest

from sonoforge import api
from sonoforge.schemas.tables import SourceEntry
from sonoforge.warehouse import database
from sonoforge.warehouse.parquet import read_rows, write_rows
from tests.images.projects import chest_copy, fetal_copy


def test_why_shows_the_verdict_first_then_narration_revisions_and_votes(built, cli):
    (row,) = api.sql(built[0], "FROM questions WHERE format = 'mcq' AND answer LIKE 'Press down%'")
    lines = cli("-C", built[0], "why", row["question_id"][:6]).out.splitlines()
    assert lines[0] == f"{row['question_id']} KEPT"
    assert lines[1].startswith("Decided by")
    shown = " ".join(" ".join(lines).split())
    parts = [
        "Next I press down",
        "[draft]",
        "[distractors]",
        "what people usually do",
        "FAIL blind",
        "[rewrite]",
    ]
    assert [shown.index(part) for part in parts] == sorted(shown.index(part) for part in parts)

    history = cli("-C", built[0], "why", row["question_id"], "--json").json
    votes = [each["passed"] for each in history["decisions"] if each["check_name"] == "blind_vote"]
    assert (votes[:4], len(votes)) == ([False] * 4, 8)
    assert history["revisions"][-1]["revision"] == row["revision"]


def test_an_id_that_fits_several_questions_is_refused(built, cli):
    query = "SELECT left(question_id, 1) AS start FROM candidates GROUP BY 1 HAVING count(*) > 1"
    assert cli("-C", built[0], "why", api.sql(built[0], query)[0]["start"]).status == 2


def test_rejected_accounts_for_all_that_was_not_kept(built, cli):
    groups = cli("-C", built[0], "rejected", "--json").json
    assert {group["reason"]: group["count"] for group in groups} == built[1].funnel.rejected


def test_a_reason_that_no_question_has_is_not_taken_for_no_rejections(built, cli):
    outcome = cli("-C", built[0], "rejected", "--reason", "surplus")
    assert outcome.out == "No question was rejected as surplus.\n"


def test_another_version_of_sonoforge_makes_the_warehouse_again(copy, monkeypatch):
    def file_after_a_query():
        api.sql(copy, "SHOW TABLES")
        return (copy / "warehouse.duckdb").stat().st_ino

    first = file_after_a_query()
    assert file_after_a_query() == first
    monkeypatch.setattr(database, "version", lambda name: "99")
    assert file_after_a_query() != first


def test_why_takes_an_image_with_several_questions(tmp_path_factory, tmp_path, cli):
    root = chest_copy(tmp_path_factory, tmp_path / "chest")
    [source] = api.sql(root, "FROM sources ORDER BY uri LIMIT 1")
    rows = api.sql(root, f"FROM chest_measurements WHERE source_id = '{source['source_id']}'")
    history = api.why(root, source["uri"])
    cases = sorted(each.question_id for each in (history.candidate, *history.others))
    assert (history.candidate.status, cases) == ("kept", sorted(row["question_id"] for row in rows))
    outcome = cli("-C", root, "why", source["uri"])
    assert (outcome.status, [case for case in cases if case not in outcome.out]) == (0, [])
    assert api.why(root, history.candidate.question_id).others == ()


def test_an_images_name_comes_before_the_start_of_another_images_id(tmp_path_factory, tmp_path):
    root = fetal_copy(tmp_path_factory, tmp_path / "fetal")
    first, *_, last = api.sql(root, "FROM questions ORDER BY source_uri")
    name, file = first["question_id"][:5], next(root.glob("private/releases/v1-*/sources.parquet"))
    sources = [
        each.model_copy(update={"uri": f"planes/{name}.png"}) if each.source_id == last["source_id"] else each
        for each in read_rows(file, SourceEntry)
    ]
    write_rows(file, SourceEntry, sources)
    assert api.why(root, name).source.source_id == last["source_id"]


def test_sql_gives_row_objects(built, cli):
    outcome = cli("-C", built[0], "sql", "SELECT release, 1.5 AS x, 2 AS x FROM releases", "--json")
    assert outcome.json == [{"release": "v1", "x": 1.5, "x_": 2}]


@pytest.mark.parametrize(
    "query", ["DELETE FROM questions", "COPY questions TO '{folder}/out.csv'", "FROM '{folder}/sources.csv'"]
)
def test_sql_can_only_read_the_warehouse(built, cli, query):
    outcome = cli("-C", built[0], "sql", query.format(folder=built[0]))
    assert (outcome.status, (built[0] / "out.csv").exists()) == (2, False)
    assert "only read the warehouse" in outcome.err


def test_text_in_results_is_no_markup(built, cli):
    assert "[red]a\ufffd[2J" in cli("-C", built[0], "sql", "SELECT '[red]a' || chr(27) || '[2J' AS text").out


@pytest.mark.parametrize("name", ["v1", "1", "latest"])
def test_a_release_can_be_audited_by_name(built, cli, name):
    report = cli("-C", built[0], "audit", name, "--json").json
    assert report["questions"] == len(api.sql(built[0], "FROM questions WHERE format = 'mcq'"))


@pytest.mark.parametrize("rejected", [{}, {"no_set": 1}])
def test_the_demo_suggests_only_what_has_something_to_show(built, cli, monkeypatch, rejected):
    folder, result, _ = built
    funnel = result.funnel.model_copy(update={"rejected": rejected})
    monkeypatch.setattr(api, "demo", lambda *_, **__: result.model_copy(update={"funnel": funnel}))
    suggested = [shlex.split(line)[3] for line in cli("demo", folder).out.partition("Try:\n")[2].splitlines()]
    assert suggested == ["sql", "why", *["rejected"] * len(rejected), "review"]
