"""Replies that the first release stored with a wrong reading count as they are read today."""

import json
import shutil

import pytest

from sonoforge import api
from sonoforge.schemas.calls import ModelCall
from sonoforge.tasks.evaluation.report import writing
from sonoforge.warehouse.project import Project
from tests.compatibility.making import HERE
from tests.evaluation.releases import publish, question
from tests.evaluation.test_eval import standing

THINKS = "<unused94>thought\nAt first the answer is A. But no.<unused95>"


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr(writing, "plot_of", lambda section, table: None)


def first_release(tmp_path, kind):
    return shutil.copytree(HERE / "format-1" / kind, tmp_path / kind)


def rewrite(root, name, change):
    """Gives the file, whose lines `change` has altered in place."""
    (file,) = root.glob(f"evals/*/{name}.jsonl")
    lines = list(map(json.loads, file.read_text().splitlines()))
    change(lines)
    file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return file


@pytest.mark.parametrize("kind", ["video", "fetal"])
def test_a_letter_from_the_thinking_gives_way_to_the_models_choice(tmp_path, kind):
    root = first_release(tmp_path, kind)
    keys = "SELECT revision, answer_index FROM questions WHERE format = 'mcq'"
    right = {row["revision"]: "ABCD"[row["answer_index"]] for row in api.sql(root, keys)}

    def think_first(lines):
        for line in lines:
            line["reply"] = THINKS + right.get(line["revision"], "It zooms.")

    file = rewrite(root, "answers", think_first)
    before = file.read_bytes()
    report = api.report(root, "v2")
    assert {row.score for each in report.sections if each.format == "mcq" for row in each.leaderboard} == {1}
    assert "stored with a reading that today's rules do not give" in " ".join(report.notes)
    assert api.sql(root, "SELECT DISTINCT score FROM scores WHERE max_score = 1") == [{"score": 1}]
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("thinking", "free"), [(THINKS, ("unjudged", None)), ("<think>Hm</think>", ("ok", 2))]
)
def test_a_guess_or_a_mark_on_thinking_waits_for_the_judge(tmp_path, thinking, free):
    root = first_release(tmp_path, "video")

    def spoil(lines):
        marked, guessed, broken, *_ = lines
        guessed["reply"], broken["reply"] = "There is no attempt to zoom in.", "[THINK]The answer is A"
        marked |= {"reply": f"{thinking}It zooms.", "status": "ok", "score": 2, "judge": "old"}

    rewrite(root, "answers", spoil)
    rows = api.sql(root, "FROM scores WHERE release = 'v2' AND reply != 'Answer: A'")
    assert {row["reply"]: (row["status"], row["score"]) for row in rows} == {
        "There is no attempt to zoom in.": ("unread", None),
        "[THINK]The answer is A": ("cut_off", None),
        f"{thinking}It zooms.": free,
    }


def test_a_conversation_takes_the_course_that_its_replies_give(tmp_path):
    root = first_release(tmp_path, "chest")
    assert api.report(root, "v2").reasoning.runs[0].finished == 2

    def misread(lines):
        went_on, stopped = (line for line in lines if line["route"] == "path_2")
        # The right letter came from the thinking, and the model chose another.
        turn = went_on["turns"][1]
        turn["reply"] = f"[THINK]{turn['reply']}[/THINK]{'AB'[turn['chosen'] == [0]]}"
        # The model said that it did not know, which was not seen.
        opening = stopped["turns"][0] | {"reply": "[THINK]Answer: A or B[/THINK]C", "status": "unparsed"}
        stopped |= {"route": "path_1", "turns": [opening | {"chosen": [], "unsure": False}]}

    rewrite(root, "conversations", misread)
    report = api.report(root, "v2")
    run, (overall, _) = report.reasoning.runs[0], report.reasoning.scores
    assert (run.finished, run.errors, run.unparsed) == (1, 1, 0)
    assert (overall.path, overall.completion_n, overall.depth) == ("path_2", 1, 0)
    assert "scripted, image has 2 replies stored with a reading" in " ".join(report.notes)


def test_eval_asks_again_only_what_had_filled_its_room(project, provider):
    publish(project, [question(0, 2), question(1, 2)])
    asking = {"model": provider.settings("openai/eye"), "mode": "blind"}
    api.evaluate(project, **asking)
    store = Project.open(project).store

    def as_first_stored(lines):
        replies = ((f"{THINKS}C", 20), ("Answer: A", 4096))
        for line, (reply, tokens) in zip(lines, replies, strict=True):
            del line["reader"], line["sent"]
            line["reply"], call = reply, store.get("calls", line["call_id"], ModelCall)
            old = {"reply": reply, "completion_tokens": tokens, "sent": None}
            store.put("calls", call.call_id, call.model_copy(update=old))

    file = rewrite(project, "answers", as_first_stored)
    before = file.read_bytes()
    provider.reply = lambda body: "Answer: C"
    result = api.evaluate(project, **asking)
    assert (standing(result).score, result.model_calls, provider.bodies[-1]["max_tokens"]) == (1, 1, 16384)
    assert file.read_bytes().startswith(before)
    assert api.evaluate(project, **asking).model_calls == 0
