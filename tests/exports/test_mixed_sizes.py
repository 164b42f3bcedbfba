import json
import runpy
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from sonoforge import api
from sonoforge.tasks.export.formats import FORMATS
from tests.evaluation.mixed_sizes import MIXED, PAIR, SETS, publish_mixed
from tests.exports.releases import questions_of


@pytest.fixture
def export(project):
    publish_mixed(project, with_clips=True)
    return lambda format, **options: Path(api.export(project, format=format, **options).folder)


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "rexsonovqa"])
def test_no_option_is_lost_or_padded_and_the_chance_is_stated(export, format):
    folder = export(format)
    rows = [row for file in folder.rglob("*.parquet") for row in pq.read_table(file).to_pylist()]
    rows += [json.loads(line) for file in folder.rglob("*.jsonl") for line in file.read_text().splitlines()]
    assert {row["question_id"]: (tuple(row["options"]), row["answer_index"]) for row in rows} == {
        each.question_id: (each.options, each.answer_index) for each in MIXED
    }
    assert "2 to 4 options, and guessing scores 33.9%" in (folder / "README.md").read_text()


@pytest.mark.slow
def test_a_blind_test_set_states_its_chance(export):
    readme = (export("inspect", with_clips=True, hide_answers=True) / "README.md").read_text()
    assert "_test_mcq` | 14 | 33.9% |" in readme


def test_the_rexsonovqa_layout_gives_back_every_size(export, tmp_path):
    def wordings(questions):
        return sorted((each.question, each.options, each.answer_index) for each in questions)

    api.init(tmp_path / "other")
    api.import_rexsonovqa(tmp_path / "other", export("rexsonovqa"))
    assert wordings(questions_of(tmp_path / "other")) == wordings(MIXED)


def test_a_task_reports_the_chance_of_what_it_asked(export):
    folder = export("lmms-eval", with_clips=True)
    task = runpy.run_path(folder / "utils.py")
    rows = pq.read_table(folder / "data/test_mcq.parquet").to_pylist()

    def scores(rows, reply):
        results = [task["process_results"](row, [reply]) for row in rows]
        names = {"accuracy": "mean", "unanswered": "mean", "chance": "chance", "corrected": "corrected"}
        return [task[function]([each[name] for each in results]) for name, function in names.items()]

    assert scores(rows, "B") == pytest.approx([4 / 11, 0, 4 / 11, 0])
    assert scores(rows, "C") == pytest.approx([2 / 11, 4 / 11, 4 / 11, -2 / 7])
    for reply, share in (("The second.", "unread"), ("<unused94>thought\nThe answer is A.", "cut_off")):
        result = task["process_results"](rows[0], [reply])
        assert [result[name]["score"] for name in ("accuracy", share, "unanswered")] == [0, 1, 0]
    (folder / f"data/test/{PAIR[0].question_id}.mp4").unlink()
    with pytest.warns(UserWarning, match=f"Only {len(SETS) - 2} of"):
        kept = task["scoring"].askable(rows, True, "")
    assert scores([rows[index] for index in kept], "B") == pytest.approx([3 / 9, 0, 3 / 9, 0])
