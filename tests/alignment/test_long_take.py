"""A long take with untrue steps, and steps that are said early or late. The model believes the narrator."""

import json
import re

import pyarrow.parquet as pq
import pytest

from sonoforge import api
from tests.projects import list_lesson, new_project
from tests.scripted_model import ScriptedModel, choice, lesson, reading, step

pytestmark = pytest.mark.slow

STEPS = {
    "gain up": ("Turn the gain up", "to see the pleural line"),
    "more depth": ("Increase the depth", "to count the A lines"),
    "put colour": ("Put colour Doppler on", "to check for a vessel under the rib"),
    "reduced the depth": ("Reduce the depth", "to make the pleura bigger"),
    "gain down": ("Turn the gain down", "to make the rib shadow black"),
    "I freeze": ("Freeze the image", "to look at the pleural line"),
    "switch colour": ("Switch colour Doppler on", "to look for the lung pulse"),
}


def believes_the_narrator(call):
    lines = re.findall(r"^(\d+)\. (.*)$", call.text, re.MULTILINE)
    return lesson(*(step(int(n), *told) for n, text in lines for cue, told in STEPS.items() if cue in text))


def is_narrated(option, narration):
    return any(cue in narration and option == " ".join(told) for cue, told in STEPS.items())


@pytest.fixture(scope="module")
def built(shared, tmp_path_factory):
    takes = shared / "media/takes"
    with ScriptedModel() as model:
        model.script["events"] = believes_the_narrator
        model.script["read"] = lambda call: reading(call, true=is_narrated)
        model.script["grade"] = lambda call: choice("no")
        root = new_project(tmp_path_factory.mktemp("take") / "project", model, masks={"enabled": False})
        list_lesson(root, takes / "lung-long-take.mp4", category="cardiothoracic")
        api.build(root)
        api.repair(root, "v1", redraft=True)
    [truth] = takes.glob("*truth.json")
    steps = [each for each in json.loads(truth.read_text())["steps"] if "say" in each]
    return root, dict(zip((" ".join(told) for told in STEPS.values()), steps, strict=True))


def table(root, release, name):
    return pq.read_table(root / "releases" / release / name).to_pylist()


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_only_true_steps_are_published_each_with_its_whole_change(built, release):
    root, steps = built
    questions = [each for each in table(root, release, "data") if each["question_type"] != "twins"]
    for question in questions:
        truth = steps[question["answer"]]
        assert "claims" not in truth
        assert question["start_s"] < truth["change_start_s"] <= truth["change_end_s"] < question["end_s"]
        assert question["verified"] == "picture"
    assert len({each["answer"] for each in questions if each["set_id"]}) >= 4
    card = (root / "releases" / release / "README.md").read_text()
    assert "are confirmed by measuring the picture" in card
    assert "Nothing has confirmed" not in card


def test_each_untrue_step_is_rejected_with_its_own_reason(built):
    rows = table(built[0], "v1", "audit/candidates.parquet")
    assert {each["answer"]: each["reason"] for each in rows if each["answer"].split()[-1] in "rib black"} == {
        "Put colour Doppler on to check for a vessel under the rib": "not_observed",
        "Turn the gain down to make the rib shadow black": "contradicted",
    }
