import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from sonoforge.schemas.calls import (
    Message,
    ModelAccessError,
    ModelCall,
    ModelFaultError,
    ModelRefusalError,
    Prompt,
    Role,
)
from sonoforge.schemas.record import digest
from sonoforge.tasks.models.calls.replies import Line, Reply
from sonoforge.tasks.models.local.servers import Endpoint, LocalServers
from sonoforge.tasks.models.toolkit import open_toolkit
from tests.scripted_model import Finish, Http, choice, in_turn

PONG = {"answer": "pong"}


class Echo(Reply):
    answer: Line


def ask(kit, text="ping", role=Role.WRITER):
    prompt = Prompt(name="ping", messages=(Message(role="user", content=text),))
    return kit.gateway.ask(role, prompt, Echo).value.answer


def stored(kit):
    return sorted(kit.project.store.every("calls", ModelCall), key=lambda call: call.created_at)


def test_a_local_model_that_loops_gets_no_more_room(make_kit, model, monkeypatch):
    monkeypatch.setattr(LocalServers, "endpoint", lambda *_: Endpoint(model.settings()["api_base"], "key"))
    kit = make_kit(models={"writer": "local/any/model"})
    model.script["other"] = in_turn('{"answer": "A long and varied sentence that', PONG)
    assert ask(kit) == "pong"
    model.script["other"] = lambda call: '{"answer": "' + "rotate, then tilt; " * 30
    with pytest.raises(ModelRefusalError):
        ask(kit, "again")
    assert len(model.calls) == 3


def test_a_request_is_sent_once_even_by_another_run(make_kit, model):
    first, second = make_kit(), make_kit()
    assert first.gateway.map(lambda _: ask(first), range(6)) == ["pong"] * 6
    assert ask(second) == "pong"
    assert (len(model.calls), first.gateway.new_calls, second.gateway.new_calls) == (1, 1, 0)


def test_another_model_or_option_is_another_request(make_kit, model):
    ask(make_kit())
    ask(make_kit(models={"writer": model.settings("other")}))
    ask(make_kit(models={"writer": model.settings("other") | {"options": {"temperature": 0.5}}}))
    assert [(call.body["model"], call.body.get("temperature")) for call in model.calls] == [
        ("scripted", None),
        ("other", None),
        ("other", 0.5),
    ]


def test_the_record_has_the_reported_model_and_no_made_up_price(kit):
    ask(kit)
    [call] = stored(kit)
    assert (call.model, call.role, call.prompt_tokens, call.cost) == ("scripted-2026", "writer", 11, None)


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"answer": "pong"}\n```',
        'Here it is: {"answer": "pong", "note": 1} Anything else?',
        '<think>{"answer": "ping"}</think>{"answer": " pong\\n"}',
    ],
)
def test_json_is_found_among_fences_and_chatter(kit, model, text):
    model.script["other"] = lambda call: text
    assert (ask(kit), len(model.calls)) == ("pong", 1)


@pytest.mark.parametrize("bad", [Finish(None), Finish(""), Finish('{"list": [{"answer": "half"}, {"ans')])
def test_an_empty_or_cut_off_reply_gets_more_room(kit, model, bad):
    model.script["other"] = in_turn(bad, PONG)
    assert ask(kit) == "pong"
    assert [call.body["max_tokens"] for call in model.calls] == [4096, 8192]
    assert [call.status for call in stored(kit)] == ["invalid", "ok"]


def test_a_reply_of_the_wrong_shape_is_sent_back_with_its_fault(kit, model):
    model.script["other"] = in_turn({"reply": "pong"}, PONG)
    assert ask(kit) == "pong"
    assert "answer: Field required" in model.calls[1].text


@pytest.mark.parametrize("fault", [Http(500), Http(503), Http(429), Finish("{}", after_s=1.5)])
def test_there_is_one_retry_layer_and_a_fault_is_not_cached(make_kit, model, fault):
    kit = make_kit(calls={"attempts": 2, "timeout_s": 0.7 if isinstance(fault, Finish) else 60})
    model.script["other"] = in_turn(fault, fault, PONG)
    with pytest.raises(ModelFaultError):
        ask(kit)
    assert [call.status for call in stored(kit)] == ["error"] * 2
    assert ask(make_kit(calls={"timeout_s": 60})) == "pong"
    assert len(model.calls) == 3


@pytest.mark.parametrize(
    "refusal", [Finish(None, "content_filter"), "I'm sorry, but I can't help with that."]
)
def test_a_refusal_is_final_until_a_retry_is_asked_for(kit, model, refusal):
    model.script["other"] = in_turn(refusal, PONG)
    for _ in range(2):
        with pytest.raises(ModelRefusalError):
            ask(kit)
    assert len(model.calls) == 1
    with open_toolkit(replace(kit.project, retry_failed=True)) as again:
        assert ask(again) == "pong"
    assert [call.status for call in stored(kit)] == ["refused", "ok"]


@pytest.mark.parametrize(
    "fault",
    [Http(401), Http(403), Http(404), Http(400, "API key not valid"), Http(429, "insufficient_quota")],
)
def test_a_hopeless_model_is_asked_only_once(kit, model, fault):
    model.script["other"] = lambda call: fault
    with pytest.raises(ModelAccessError, match=r"models\.writer in sonoforge\.yaml"):
        kit.gateway.map(lambda number: ask(kit, str(number)), range(40))
    assert len(model.calls) == 1


def test_a_key_that_the_provider_quotes_is_neither_shown_nor_stored(make_kit, model, monkeypatch):
    monkeypatch.setenv("LAB_LLM", "sk-very-private")
    kit = make_kit(models={"writer": model.settings() | {"api_key_env": "LAB_LLM"}})
    model.script["other"] = lambda call: Http(401, f"Incorrect key: {call.key}")
    with pytest.raises(ModelAccessError, match=r"Incorrect key: \[hidden\]"):
        ask(kit)
    assert model.calls[0].key == "sk-very-private"
    assert "sk-very-private" not in stored(kit)[0].model_dump_json()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"api_key_env": "NOT_SET_ANYWHERE"}, "NOT_SET_ANYWHERE is not set"),
        ({"name": "nonsense"}, "no provider"),
    ],
)
def test_a_missing_key_or_provider_is_named(make_kit, model, settings, cause):
    with pytest.raises(ModelAccessError, match=cause):
        ask(make_kit(models={"writer": model.settings() | settings}))
    assert not model.calls


def test_one_bad_request_does_not_stop_a_model_that_has_worked(make_kit, model):
    model.script["other"] = in_turn(PONG, Http(400, "too long"), PONG)
    ask(make_kit(), "first")
    kit = make_kit()
    with pytest.raises(ModelFaultError, match="too long"):
        ask(kit, "second")
    assert ask(kit, "third") == "pong"


def test_a_server_without_json_schemas_is_used_without_them(kit, model):
    unsupported = Http(400, "response_format is not supported")
    model.script["other"] = lambda call: unsupported if "response_format" in call.body else PONG
    assert [ask(kit, "one"), ask(kit, "two")] == ["pong", "pong"]
    assert ["response_format" in call.body for call in model.calls] == [True, False, False]


def test_concurrency_is_used_and_bounded(make_kit, model):
    kit = make_kit(calls={"concurrency": 3})
    model.script["other"] = lambda call: Finish('{"answer": "pong"}', after_s=0.3)
    kit.gateway.map(lambda outer: kit.gateway.map(lambda n: ask(kit, f"{outer}.{n}"), range(4)), range(3))
    assert model.most_at_once == 3


def test_requests_asked_together_give_their_replies_in_order_up_to_a_fault(kit, model):
    def answer(call):
        return Http(500) if call.text == "2" else Finish(f'{{"answer": "{call.text}"}}', after_s=0.2)

    model.script["other"] = answer
    replies = kit.gateway.together(Role.WRITER, lambda text: ask(kit, text), "0123")
    assert {call.text for call in model.calls} == set("0123")
    assert [next(replies), next(replies)] == ["0", "1"]
    with pytest.raises(ModelFaultError):
        next(replies)


def test_a_model_that_is_down_is_not_asked_for_every_question(kit, model):
    model.script["other"] = lambda call: Http(503)
    for number in range(30):
        with pytest.raises(ModelFaultError):
            ask(kit, str(number))
    assert len(model.calls) == 8 * 2


def test_a_damaged_cache_entry_is_asked_for_again(kit, model):
    ask(kit)
    kit.project.store.path("calls", stored(kit)[0].call_id).write_text('{"call_id": "tr')
    assert (ask(kit), len(model.calls)) == ("pong", 2)


@pytest.mark.parametrize(("status", "label", "calls"), [("ok", "no", 0), ("refused", "yes", 1)])
def test_a_vote_of_the_first_release_is_used_unless_it_was_refused(kit, model, status, label, calls):
    schema = {
        "additionalProperties": False,
        "properties": {
            "reasoning": {"title": "Reasoning", "type": "string"},
            "answer": {"enum": ["yes", "no"], "title": "Answer", "type": "string"},
        },
        "required": ["reasoning", "answer"],
        "title": "Choice",
        "type": "object",
    }
    rule = f"Reply with one JSON object that follows this schema: {json.dumps(schema)}"
    question, judge = Message(role="user", content="Is it?"), kit.settings.models.judge
    key = digest(
        (judge.name, judge.api_base, {}, []), [Message(role="system", content=rule), question], schema, []
    )
    fields = {"role": "judge", "prompt": "grade", "model": "m", "request": "[]", "seconds": 1}
    reply = '{"reasoning": "It is not.", "answer": "no"}'
    call = ModelCall(call_id=key, reply=reply, status=status, created_at=datetime.now(UTC), **fields)
    kit.project.store.put("calls", key, call)
    model.script["other"] = in_turn(choice("yes"))
    vote = kit.gateway.choose(Role.JUDGE, Prompt(name="grade", messages=(question,)), ("yes", "no"))
    assert (vote.label, len(model.calls), vote.call_id == key) == (label, calls, not calls)
