import json
import re

import pytest

from sonoforge import api
from sonoforge.tasks.models.local.servers import Endpoint, LocalServers
from sonoforge.tasks.operations.doctor import programs
from tests.llm import provider_errors as errors
from tests.loopback import Finish, Http
from tests.projects import configure, list_source
from tests.scripted_model import choice, lesson

pytestmark = pytest.mark.usefixtures("clock", "_only_the_scripted_server")
ROLES = ("events", "writer", "blind", "judge")
REPLIES = {
    "Lesson": lesson(),
    "Questions": {"sets": [], "singles": []},
    "Reading": {"clips": [{"clip": 1, "explanation": "Said.", "true": ["A"], "maybe": []}], "faulty": []},
    "Steps": {"steps": []},
    "BareAnswer": {"answer": "Increase the gain"},
}


def asked_for(call):
    text = json.dumps(call.body).replace("\\", "")
    return next((title for title in REPLIES if f'"title": "{title}"' in text), "a choice")


def honest(call):
    return REPLIES.get(asked_for(call)) or choice("C" if "colour" in json.dumps(call.body) else "A")


@pytest.fixture
def use(project, model, monkeypatch):
    """Gives the roles these models, on the scripted server."""
    monkeypatch.setenv("LAB_KEY", "the key of the lab")
    model.script["other"], model.prompt_tokens = honest, 1000
    # With only a transcript to build from, doctor starts no program.
    (project / "talk.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nHello\n")
    list_source(project, "talk.vtt")

    def name(*roles, **settings):
        served = {"api_base": model.address, "api_key_env": "LAB_KEY", **settings}
        configure(project, models=dict.fromkeys(roles, served))

    return name


def live(project):
    checks = api.doctor(project, live=True).checks
    return {check.name.removeprefix("call as "): check for check in checks if "call as" in check.name}


def test_each_role_is_asked_once_in_its_own_format_and_the_cost_is_told(project, model, use, cli):
    use(*ROLES, "vision", name=errors.CLAUDE, price={"input": 3, "output": 15})
    before = sorted(project.rglob("*"))
    outcome = cli("-C", project, "doctor", "--live")
    assert list(map(asked_for, model.calls)) == ["Lesson", "Questions", "a choice", "Reading", "a choice"]
    assert [json.dumps(call.body).count("image/jpeg") for call in model.calls] == [0, 0, 0, 0, 16]
    assert len(re.findall(r"ok +call as \w+: .* for \$0.0031", outcome.out)) == 5
    assert (outcome.status, "5 model calls cost $0.0155" in outcome.out) == (0, True)
    assert sorted(project.rglob("*")) == before


def parts_of(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from parts_of(each)


@pytest.mark.parametrize("name", [errors.CLAUDE, errors.GPT, errors.GEMINI, errors.VLLM, errors.OLLAMA])
def test_every_roles_schema_goes_out_as_the_provider_takes_it(project, model, use, name):
    use(*ROLES, "vision", name=name)
    assert [check.status for check in live(project).values()] == ["ok"] * 5
    for call in model.calls:
        parts = list(parts_of(call.body))
        objects = [part for part in parts if part.get("type") == "object"]
        # OpenAI's strict mode and Anthropic take only closed objects, and OpenAI no optional field.
        assert {
            (each["additionalProperties"], each["required"] == [*each["properties"]]) for each in objects
        } == {(False, True)}
        if name == errors.CLAUDE:
            assert not {key for part in parts for key in part} & {"minimum", "maximum", "maxItems"}


@pytest.mark.parametrize("kind", ["fetal", "chest"])
def test_an_image_project_has_only_its_judge_called(model, use, tmp_path, monkeypatch, kind):
    api.init(folder := tmp_path / kind, kind=kind)
    assert (live(folder)["judge"].status, model.calls) == ("ok", [])
    served = {"name": errors.GPT, "api_base": model.address, "api_key_env": "LAB_KEY"}
    configure(folder, models={"judge": served})
    assert {role: check.status for role, check in live(folder).items()} == {"judge": "ok"}
    assert list(map(asked_for, model.calls)) == ["a choice"]
    monkeypatch.delenv("LAB_KEY")
    assert "LAB_KEY is not set" in str(api.doctor(folder).checks)


def test_without_the_flag_no_model_is_called(project, model, use):
    assert (api.doctor(project).model_calls, model.calls) == (0, [])


@pytest.mark.parametrize("case", ["gemini-daily", "anthropic-credit", "openai-key", "ollama-model"])
def test_a_fault_is_named_once_and_the_other_models_are_tried(project, model, use, case):
    name, error, fix = errors.HOPELESS[case]
    use("events", "writer", name=name)
    model.script["other"] = lambda call: error if asked_for(call) == "Lesson" else honest(call)
    found = live(project)
    assert [check.status for check in found.values()] == ["problem", "warning", "ok", "ok"]
    assert (found["events"].fix.startswith(fix), len(model.calls)) == (True, 3)


def test_a_server_that_is_not_the_models_is_a_problem(project, model, use):
    model.script["other"] = lambda call: Http(200, body=b"<html>Sign in to this network</html>")
    found = live(project)["events"]
    assert (found.status, "no reply could be read" in found.detail) == ("problem", True)


def test_a_rate_limit_is_reported_and_not_waited_for(project, model, use, clock):
    use(*ROLES, name=errors.GEMINI)
    model.script["other"] = lambda call: errors.PER_MINUTE
    found = live(project)["events"]
    assert (found.status, "is busy" in found.detail, len(model.calls), clock.now) == ("warning", True, 1, 0)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (choice("A"), "did not see"),
        (errors.vllm(400, "At most 1 image(s) may be provided in one prompt."), "At most 1 image"),
        (errors.ollama(500, "this model is missing data required for image input"), "not take the media"),
        (Finish(None, "content_filter"), "declined"),
    ],
)
def test_a_vision_model_that_does_not_do_its_job(project, model, use, reply, words):
    use("vision", name=errors.VLLM)
    model.script["other"] = lambda call: reply if "colour" in call.text else honest(call)
    found = live(project)["vision"]
    assert (found.status, words in found.detail) == ("problem", True)


def test_a_malformed_reply_is_a_warning_since_a_build_asks_again(project, model, use):
    model.script["other"] = lambda call: "The gain." if asked_for(call) == "Lesson" else honest(call)
    assert [check.status for check in live(project).values()] == ["warning", "ok", "ok", "ok"]


def test_a_dropped_option_and_a_budget_without_a_price_are_found(project, use):
    use("judge", name="openai/o3", options={"temperature": 0})
    configure(project, budget={"dollars": 5})
    found = live(project)
    assert (found["judge"].status, "not sent temperature" in found["judge"].detail) == ("warning", True)
    assert (found["blind"].status, "budget.dollars" in found["blind"].detail) == ("problem", True)


def test_a_local_model_is_asked_only_if_it_is_there(project, model, use, monkeypatch, tmp_path):
    monkeypatch.setenv("SONOFORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(LocalServers, "endpoint", lambda *_: Endpoint(f"{model.address}/v1", "key"))
    monkeypatch.setattr(programs, "check_llama", lambda: programs.Diagnosis.ok("llama.cpp", "It loads."))
    (project / "own.gguf").write_bytes(b"GGUF")
    roles = dict.fromkeys(ROLES, "local/own.gguf") | {"second_blind": "local/a/b-3b", "vision": "batch/c"}
    configure(project, models=roles)
    model.script["other"] = lambda call: REPLIES.get(asked_for(call), "A")
    assert [check.status for check in live(project).values()] == [*["ok"] * 4, "warning", "ok"]
    assert list(map(asked_for, model.calls)) == ["Steps", "BareAnswer", "a choice", "a choice"]
