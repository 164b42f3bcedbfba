"""The code that goes into the exported tasks. test_consumers.py runs it in the real tools."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest

from sonoforge import api
from sonoforge.warehouse.replies.letters import chosen_option
from tests.exports.releases import questions_of, republish

OPTIONS = ["Fan the probe", "Rock the probe", "Reduce the gain", "Zoom in"]
REPLIES = [
    "C",
    "Based on the clip, the answer is (D).",
    "A-lines are seen in B-mode.",
    "<think>Answer: A</think>**B**",
    "Reduce the gain",
    "<unused94>thought\nThe answer is A.<unused95>C",
    "Don't know",
    "",
]


def exported(built, **options):
    folder = Path(api.export(built.root, format="inspect", **options).folder)
    spec = importlib.util.spec_from_file_location("scoring", folder / "scoring.py")
    scoring = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scoring)
    files = folder.glob("data/*.jsonl")
    return scoring, {path.stem: list(map(json.loads, path.read_text().splitlines())) for path in files}


def test_the_parser_is_ours_and_needs_nothing_installed(built):
    scoring, _ = exported(built)
    script = f"import scoring; print([scoring.chosen_option(each, {OPTIONS}) for each in {REPLIES}])"
    done = subprocess.run([sys.executable, "-ES", "-c", script], cwd=scoring.FOLDER, capture_output=True)
    assert done.stdout.decode().strip() == str([chosen_option(reply, OPTIONS) for reply in REPLIES])
    assert [chosen_option(reply, OPTIONS) for reply in REPLIES] == [2, 3, None, 1, 2, 2, None, None]


def test_questions_that_did_not_pass_the_gate_are_a_task_of_their_own(built):
    republish(built.root, lambda question: {"headline": bool(question.set_id or not question.options)})
    _, tasks = exported(built)
    assert set(tasks) == {"test_mcq", "test_mcq_not_headline", "test_free"}
    assert [bool(row["set_id"]) for row in tasks["test_mcq"]] == [True] * 4
    assert sum(map(len, tasks.values())) == len(questions_of(built.root))


def test_missing_clips_stop_a_task_or_take_their_whole_set(built):
    republish(built.root, lambda _: {"headline": True})
    scoring, tasks = exported(built, with_clips=True)
    rows = tasks["test_mcq"]
    assert scoring.askable(rows, False, "") == list(range(len(rows)))
    scoring.clip_of(next(row for row in rows if row["set_id"])).unlink()
    with pytest.raises(FileNotFoundError, match=r"not asked blind.*the switch leaves them out"):
        scoring.askable(rows, False, "the switch")
    with pytest.warns(UserWarning, match=f"Only {len(rows) - 4} of"):
        kept = scoring.askable(rows, True, "")
    assert [rows[index] for index in kept] == [row for row in rows if not row["set_id"]]


def test_the_judge_gets_the_projects_prompt_and_the_reply_as_text(built):
    (built.root / "prompts").mkdir(exist_ok=True)
    (built.root / "prompts/eval_judge.md").write_text("{{ part }} of {{ reply | tojson }} against {{ key }}")
    scoring, tasks = exported(built)
    row, reply = tasks["test_free"][0], 'It is "\\1"\n@@REPLY@@'
    prompts = scoring.judge_prompts(row, f"<think>hm</think>{reply}")
    assert [prompt[0]["content"] for prompt in prompts.values()] == [
        f"{part} of {json.dumps(reply)} against {row['answer']}\nReply only yes or no."
        for part in ("evidence", "conclusion")
    ]
    fates = [scoring.fate_of(row, each) for each in (" ", "I can't help with that.", "[THINK]It is", reply)]
    assert fates == ["unanswered", "unanswered", "cut_off", "unread"]
    assert [scoring.verdict_of(text) for text in ("**Yes**, it does.", "no")] == [True, False]
    with pytest.raises(ValueError, match="neither yes nor no"):
        scoring.verdict_of("Nothing can be said.")


def test_a_choice_that_code_cannot_read_goes_to_the_judge_without_the_key(built):
    scoring, tasks = exported(built)
    rows = tasks["test_mcq"]
    fates = [scoring.fate_of(rows[0], each) for each in ("B", "", "Not A; the second.", "<think>Answer: A")]
    assert fates == ["B", "unanswered", "unread", "cut_off"]
    # The members of a set differ only in their clips and keys.
    prompts = {json.dumps(scoring.choice_prompt(row, "The second.")) for row in rows if row["set_id"]}
    assert len(prompts) == 1
    assert 'Reply: \\"The second.\\"' in prompts.pop()
    verdicts = ("B", "None.", "None of A or B is wrong")
    assert [scoring.judged_fate(rows[0], each) for each in verdicts] == ["B", "unanswered", "unread"]
