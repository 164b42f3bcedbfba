import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from sonoforge import api
from sonoforge.tasks.audit.inline import split_options
from sonoforge.tasks.evaluation.report import writing

# As the table in the data's README: all, the three types, and the four lengths.
COUNTS = {"mcq": [249, 103, 79, 67, 41, 98, 77, 33], "free": [265, 129, 57, 79, 44, 95, 88, 38]}
SCORES = {
    "mcq": ["66.3", "69.9", "60.8", "67.2", "61.0", "66.3", "64.9", "75.8"],
    "free": ["0.906", "0.915", "0.789", "0.975", "0.795", "0.916", "0.875", "1.079"],
}


def shuffled(folder, target):
    """The score files, as if the model had been shown each question's options in another order."""
    dice, chosen = random.Random(0), Counter()
    target.mkdir()
    for file in sorted(folder.glob("score_*.json")):
        rows = json.loads(file.read_bytes())
        for row in rows:
            stem, options = split_options(row["question"])
            order = dice.sample(range(len(options)), len(options))
            chosen[options["ABCD".index(row["model_prediction"])]] += row["keep"]
            row["question"] = "\n".join(
                [stem, *(f"{'ABCD'[n]}. {options[old]}" for n, old in enumerate(order))]
            )
            for field in ("answer", "model_prediction"):
                row[field] = "ABCD"[order.index("ABCD".index(row[field]))]
        (target / file.name).write_text(json.dumps(rows))
    return +chosen


@pytest.mark.slow
def test_imported_scores_give_every_published_figure_in_any_order(
    project, shared, cli, model, monkeypatch, tmp_path
):
    monkeypatch.setattr(writing, "plot_of", lambda section, table: None)
    data = shared / "rexsonovqa"
    chosen = shuffled(data / "final_scores_all_MCQ", tmp_path / "shuffled")
    flags = [f"--scores=best={folder}" for folder in (tmp_path / "shuffled", data / "final_scores_all_free")]
    assert cli("-C", project, "import", "rexsonovqa", data, *flags).status == 0
    report = api.report(project)
    page = Path(report.page).read_text()
    for section, html in zip(report.sections, page.split("<section")[1:], strict=False):
        rows = [*section.leaderboard, *(row for row in section.slices if row.by in ("type", "length"))]
        as_published = "{:.1%}" if section.format == "mcq" else "{:.3f}"
        assert [row.questions for row in rows] == COUNTS[section.format]
        assert [as_published.format(row.score).rstrip("%") for row in rows] == SCORES[section.format]
        assert set(SCORES[section.format]) <= set(re.findall(r"<td>([\d.]+) ", html))
    assert [(each.format, each.headline) for each in report.sections] == [("free", True), ("mcq", False)]
    # The publishers' judge gave some of these 0, and marking by the failed part would make that 1.
    kept = "SELECT count(*) AS n FROM scores WHERE score = 0 AND error_type LIKE 'wrong%'"
    assert api.sql(project, kept)[0]["n"] > 0
    assert not model.calls
    mapped = "SELECT options[chosen_index + 1] AS option, score = (chosen_index = answer_index)::INT AS fits"
    rows = api.sql(project, f"{mapped} FROM scores JOIN questions USING (question_id) WHERE format = 'mcq'")
    assert Counter(row["option"] for row in rows if row["fits"]) == chosen


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[0].update(question=rows[0]["original_question"]), "item 1 is not among"),
        (lambda rows: rows[0].update(question=f"{rows[0]['question']} again"), "item 1 is not among"),
        (lambda rows: rows[0].pop("eval_score"), "item 1 eval_score"),
        (lambda rows: rows.append(rows[0]), "scores the same question"),
    ],
)
def test_scores_that_do_not_fit_the_questions_change_nothing(project, shared, tmp_path, change, message):
    name = "score_pred_Rule_Out_Knee_Effusion.json"
    file = Path(shutil.copyfile(shared / "rexsonovqa" / "final_scores_all_MCQ" / name, tmp_path / name))
    rows = json.loads(file.read_bytes())
    change(rows)
    file.write_text(json.dumps(rows))
    with pytest.raises(api.InputError, match=message):
        api.import_rexsonovqa(project, shared / "rexsonovqa", scores={"m": tmp_path})
    assert not (project / "releases").exists()
