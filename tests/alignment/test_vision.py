"""When the vision check is on, what it looks at, and how it is checked itself."""

import base64

import cv2
import numpy as np
import pytest

from sonoforge import api
from sonoforge.schemas.questions import Finding, Reason
from sonoforge.schemas.settings import Settings
from sonoforge.tasks.models.sight import models_in_use
from sonoforge.tasks.screening import vision
from sonoforge.tasks.screening.checkers import check_checkers, plant_ahead
from tests.projects import candidate, configure, list_lesson
from tests.screening.test_conclusion import understands_other_words
from tests.scripted_model import choice
from tests.video import makers

SEES = {"supports_vision": True}


def test_the_check_is_on_wherever_the_judge_is_known_to_take_pictures(tmp_path):
    for name in ("sees/a.gguf", "sees/mmproj-a.gguf", "reads/a.gguf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def looks(screening=None, **models):
        settings = Settings(models=models, screening=screening or {})
        return models_in_use(settings, tmp_path).names().get("vision")

    seeing = [
        "openai/gpt-4o",
        "gpt-4o",
        "batch/openai/gpt-4o",
        "local/sees",
        "local/sees/a.gguf",
        "local/a/SmolVLM",
    ]
    blind = ["openai/gpt-3.5-turbo", "hosted_vllm/own", "batch/own", "local/reads/a.gguf"]
    assert [looks(judge=name) for name in seeing + blind] == seeing + [None] * len(blind)
    assert looks() is None
    assert looks(judge={"name": "hosted_vllm/own", "options": SEES}) == "hosted_vllm/own"
    assert looks(judge="gpt-4o", vision="batch/own") == "batch/own"
    assert looks({"vision": False}, judge="gpt-4o", vision="batch/own") is None


@pytest.fixture(scope="module")
def ramps(tmp_path_factory):
    """Clips that grow brighter and darker."""
    folder, frames = (
        tmp_path_factory.mktemp("ramps"),
        [np.full((32, 32, 3), 5 * n, np.uint8) for n in range(40)],
    )
    return {
        "Increase": makers.write_video(folder / "up.mp4", frames),
        "Reduce": makers.write_video(folder / "down.mp4", frames[::-1]),
    }


@pytest.fixture
def seeing_kit(make_kit, model):
    model.prompt_tokens = 20_000
    return make_kit(models={"judge": model.settings() | {"options": SEES}}, screening={"planted_faults": 5})


def levels(call):
    urls = [part["image_url"]["url"] for part in call.body["messages"][-1]["content"] if "image_url" in part]
    data = (np.frombuffer(base64.b64decode(url.partition(",")[2]), np.uint8) for url in urls)
    return [cv2.imdecode(each, cv2.IMREAD_GRAYSCALE).mean() for each in data]


def watches(call):
    seen = levels(call)
    way = "Increase" if seen[-1] > seen[0] else "Reduce"
    return choice("yes" if f"{way} the gain" in call.text else "no")


def asked(kit, ramps, answers):
    made = [candidate(kit, answer, at=10 * at) for at, answer in enumerate(answers)]
    for each in made:
        each.clip.path = str(ramps.get(each.answer.split()[0], ramps["Reduce"]))
    return made


def test_it_looks_only_at_unconfirmed_keys_and_its_doubt_rejects_nothing(seeing_kit, model, ramps):
    made = asked(seeing_kit, ramps, ["Increase the gain", "Reduce the gain", "Zoom in", "Tilt the probe"])
    made[0].clip.is_confirmed = True
    model.script["shown"] = lambda call: choice("maybe") if "Tilt" in call.text else watches(call)
    vision.check_clips(seeing_kit, made)
    assert [each.clip_checked for each in made] == [False, True, False, False]
    assert [each.verdict and each.verdict.reason for each in made] == [None, None, "not_shown", None]
    assert [len(levels(call)) for call in model.asked("shown")] == [10] * 3


@pytest.mark.slow
@pytest.mark.parametrize("tells_order", [True, False])
def test_a_model_that_cannot_tell_order_verifies_no_direction(seeing_kit, model, ramps, tells_order):
    gains = [
        f"Increase the gain to see the {organ}" for organ in ("liver", "spleen", "heart", "lung", "aorta")
    ]
    made = asked(seeing_kit, ramps, [*gains, "Move the focus to see the eye"])
    for each in made:
        each.key_checked = each.clip_checked = True
        each.set_id = "set"
        each.close(Finding(check_name="balanced_set", passed=True))

    def ignores_order(call):
        return choice("yes" if "gain" in call.text else "no")

    model.script["shown"] = watches if tells_order else ignores_order
    understands_other_words(seeing_kit, model)
    results = {each.fault: each for each in check_checkers(seeing_kit, made)}
    assert (results["reversed clip"].planted, results["reversed clip"].caught) == (5, 5 * tells_order)
    assert results["another clip's event"].trusted
    assert [each.verified for each in made] == ["vision" if tells_order else "text"] * 5 + ["vision"]


@pytest.mark.slow
@pytest.mark.parametrize("is_on", [True, False])
def test_doctor_and_the_plan_agree_with_the_build(project, model, lessons, is_on):
    model.prompt_tokens, model.script["shown"] = 20_000, lambda call: choice("maybe")
    configure(project, models={"judge": model.settings("gpt-4o")}, screening={"vision": is_on})
    list_lesson(project, lessons[1])
    [said] = [each.detail for each in api.doctor(project).checks if each.name == "vision check"]
    is_planned = any(each.stage == "vet" for each in api.plan(project).stages)
    api.build(project)
    card = (project / "releases/v1/README.md").read_text()
    assert ("is sent frames" in said, is_planned, bool(model.asked("shown"))) == (is_on,) * 3
    assert "Nothing has confirmed that the clip shows the other" in card


def test_no_fault_is_planted_in_a_clip_whose_text_could_not_be_hidden(seeing_kit, model, ramps):
    made = asked(seeing_kit, ramps, ["Increase the gain", "Reduce the gain"])
    made[0].require([Finding.of("text_gone", Reason.TEXT_REMAINS, "A name is left.")])
    model.script["shown"] = watches
    plant_ahead(seeing_kit, made)
    seen = {(call.line("Description"), levels(call)[0] > 100) for call in model.asked("shown")}
    # Both are of the clip that grows darker: another key for it, and its own key for it backwards.
    assert seen == {("Increase the gain", True), ("Reduce the gain", False)}
