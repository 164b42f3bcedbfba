import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sonoforge import api
from tests.evaluation.releases import OPTIONS, publish, question
from tests.scripted_model import choice

QUESTIONS = [question(0, 0, question_id="001234567890"), question(1, 1), question(2, 2)]
ONE, TWO, THREE = (each.question_id for each in QUESTIONS)
BACKWARDS = list(reversed(OPTIONS))
REPLIES = {ONE: "A", TWO: "The answer is C.", THREE: ""}
ROWS = [{"question_id": name, "prediction": reply} for name, reply in REPLIES.items()]
CSV = "question_id,prediction\n" + "".join(f"{name},{reply}\n" for name, reply in REPLIES.items())


@pytest.fixture
def score(project, tmp_path):
    publish(project, QUESTIONS)

    def score(name, content, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return api.evaluate(project, "v1", model="theirs", predictions=tmp_path / name, **options)

    return score


def figures(result):
    row = result.sections[0].leaderboard[0]
    return row.questions, round(row.score, 2), row.unparsed, row.unasked


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.csv", f"My results\n\n{CSV}\n,\n".replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt", CSV.replace(",", "\t").replace("question_id", "Question ID")),
        ("a.csv", CSV.replace(f"{THREE},", f"{THREE},NaN")),
        ("a.csv", CSV.replace(ONE, "1234567890").replace(TWO, TWO.upper())),
        ("a.csv", f"id,answer,Response\n{ONE},D,A\n{TWO},B,C\n{THREE},C,\n{ONE},D,A\n"),
        ("a.csv", f"id,question,answer\n{ONE},What?,A\n{TWO},What?,C\n{THREE},What?,\n"),
        ("a.jsonl", "\n".join(map(json.dumps, ROWS))),
        ("a.json", json.dumps(ROWS)),
        ("a.json", json.dumps({"model": "theirs", "results": ROWS})),
        ("a.json", json.dumps(REPLIES)),
        ("a.json", json.dumps({name: {"reply": [reply or None]} for name, reply in REPLIES.items()})),
    ],
)
def test_a_file_scores_the_same_however_it_was_saved(score, name, content):
    assert figures(score(name, content)) == (3, 0.33, 1, 0)


def test_parquet_is_read(score, tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    assert figures(score("a.parquet", None)) == (3, 0.33, 1, 0)


def test_a_row_without_a_reply_is_no_wrong_answer(score):
    result = score("a.json", json.dumps([ROWS[0], {"question_id": TWO, "error": "timed out"}]))
    assert (figures(result), "Left out 1 rows" in " ".join(result.notes)) == ((1, 1, 0, 2), True)


def test_a_workbook_is_read(score, tmp_path):
    book = openpyxl.Workbook()
    for row in (("question_id", "prediction"), *REPLIES.items()):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert figures(score("a.xlsx", None)) == (3, 0.33, 1, 0)


def test_an_oversized_file_is_refused_unread(score, tmp_path):
    with (tmp_path / "a.jsonl").open("wb") as file:
        file.truncate(251_000_000)
    with pytest.raises(api.InputError, match="larger than 250 MB"):
        score("a.jsonl", None)


@pytest.mark.parametrize(
    "shown",
    [
        {"options": BACKWARDS},
        {"choices": [f"{letter}. {option}" for letter, option in zip("ABCD", BACKWARDS, strict=True)]},
        {"options": str(BACKWARDS)},
        dict(zip("ABCD", BACKWARDS, strict=True)),
        {"question": "What is done?\nA. {}\nB. {}\nC. {}\nD. {}".format(*BACKWARDS)},
    ],
)
def test_letters_are_read_in_the_order_of_the_options_that_the_file_gives(score, project, model, shown):
    model.script["other"] = lambda call: choice("C" if call.options["C"] == OPTIONS[1] else "none")
    rows = [{"id": name, "reply": reply, **shown} for name, reply in ((ONE, "D"), (TWO, "The third one."))]
    assert figures(score("a.json", json.dumps(rows))) == (2, 1, 0, 1)
    assert [row["chosen_index"] for row in api.sql(project, "FROM scores")] == [0, 1]


def test_a_reply_that_the_file_calls_cut_off_is_counted_apart(score):
    result = score("a.csv", f"id,prediction,finish_reason\n{ONE},A,stop\n{TWO},A,length\n")
    assert (figures(result), result.sections[0].leaderboard[0].cut_off) == ((1, 1, 0, 1), 1)


def test_an_answer_to_another_revision_is_left_out_and_a_later_file_replaces_an_earlier(score):
    header, revisions = "id,revision,prediction\n", [each.revision for each in QUESTIONS]
    first = score("a.csv", f"{header}{ONE},{revisions[0]},B\n{TWO},0ld,B\ngone,0ld,B\n")
    assert figures(first) == (1, 0, 0, 2)
    assert "Left out 2 rows" in " ".join(first.notes)
    second = score("b.csv", f"{header}{ONE},{revisions[0]},A\n{TWO},{revisions[1]},B\n")
    assert figures(second) == (2, 1, 0, 1)
    assert "1 of them replace" in " ".join(second.notes)


def test_the_latest_release_and_the_files_name_are_the_defaults(project, tmp_path):
    publish(project, QUESTIONS)
    (tmp_path / "theirs.csv").write_text(CSV)
    result = api.evaluate(project, predictions=tmp_path / "theirs.csv")
    assert (result.release, result.model) == ("v1", "theirs")


def test_free_responses_go_to_the_judge_once(project, model, cli, tmp_path):
    free = question(5, None)
    publish(project, [free])
    model.script["other"] = lambda call: choice("yes")
    (tmp_path / "mine.json").write_text(json.dumps({free.question_id: "They press."}))
    first, second = (
        cli("-C", project, "eval", "--predictions", tmp_path / "mine.json", "--json").json for _ in range(2)
    )
    assert (first["model"], first["model_calls"], second["model_calls"]) == ("mine", 2, 0)
    assert second["sections"][0]["leaderboard"][0]["score"] == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.csv", None, "not a file"),
        ("a.csv", "question_id,prediction\n", "holds no answer"),
        ("a.csv", "question_id,guess\nx,A\n", "needs question_id,prediction"),
        ("a.csv", f"{CSV}nope,A\n", 'line 5: v1 has no question "nope"'),
        ("a.csv", CSV.replace(ONE, "1.23457E+09"), "keep the column as text"),
        ("a.csv", f"{CSV}{ONE},B\n", "line 5.*another answer at a.csv line 2"),
        ("a.csv", f"id,prediction\n{ONE},1\n", "from 0 or from 1"),
        ("a.csv", f"id,answer_index,answer\n{ONE},0,Rotate the probe\n", "is the key"),
        ("a.csv", f"id,answer,generation\n{ONE},A,B\n", 'is the key.*also has "generation"'),
        ("a.csv", "id,revision,prediction\n1.23457E+09,0ld,A\n", "line 2.*keep the column as text"),
        ("a.csv", f"id,revision,prediction\n{TWO},4.1E+11,A\n", "line 2.*keep the column as text"),
        ("a.json", '["A", "B"]', "give each answer as"),
        ("a.json", json.dumps({ONE: ["A", "B"]}), "several values"),
        ("a.xlsx", b"PK\x03\x04", "a.xlsx"),
        ("a.csv", f"id,prediction\n{ONE},\n{TWO},\n", "empty in every row"),
        ("a.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("a.csv", f"id,options,prediction\n{ONE},Fan|Rock,A\n", "line 2: its options are not those"),
        pytest.param("a.json", "[" * 200_000, "levels deep", id="nested"),
        pytest.param("a.csv", "id,prediction\n" + "a,A\n" * 250_001, "more than 250,000 rows", id="long"),
    ],
)
def test_a_wrong_file_is_explained_and_nothing_is_stored(score, project, name, content, message):
    with pytest.raises(api.InputError, match=message):
        score(name, content)
    assert not (project / "evals").exists()
