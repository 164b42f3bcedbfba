import pytest

from sonoforge.schemas.calls import Role
from sonoforge.schemas.cost import BudgetError, in_dollars
from sonoforge.tasks.models.calls.meter import charged_to
from tests.llm.test_gateway import PONG, ask, stored
from tests.scripted_model import Finish, Http, in_turn

# The scripted model counts 11 tokens in and 7 out, so that a call costs a quarter.
QUARTER = {"input": 10_000, "output": 20_000}


def ask_many(kit, count):
    return kit.gateway.map(lambda number: ask(kit, str(number)), range(count))


def priced(model, price=QUARTER):
    return {"writer": model.settings() | {"price": price}}


@pytest.mark.slow
def test_a_budget_of_calls_is_never_passed_and_further_runs_finish_the_work(make_kit, model):
    model.script["other"] = lambda call: Finish('{"answer": "pong"}', after_s=0.05)
    for sent in (7, 14):
        with pytest.raises(BudgetError, match=r"7 model calls is used up.*budget\.calls"):
            ask_many(make_kit(budget={"calls": 7}), 21)
        assert len(model.calls) == sent
    assert ask_many(make_kit(), 21) == ["pong"] * 21
    assert len({call.text for call in model.calls}) == len(model.calls) == 21


def test_failed_attempts_use_up_the_budget_too(make_kit, model):
    model.script["other"] = lambda call: Http(500)
    with pytest.raises(BudgetError):
        ask(make_kit(budget={"calls": 3}, calls={"attempts": 9}))
    assert len(model.calls) == 3


@pytest.mark.parametrize("in_flight", [1, 4])
def test_dollars_are_passed_by_no_more_than_the_calls_in_flight(make_kit, model, in_flight):
    model.script["other"] = lambda call: Finish('{"answer": "pong"}', after_s=0.05)
    kit = make_kit(models=priced(model), budget={"dollars": 1.5}, calls={"concurrency": in_flight})
    with pytest.raises(BudgetError, match=r"\$1\.50 is used up"):
        ask_many(kit, 30)
    assert 6 <= len(model.calls) < 6 + in_flight
    assert [call.cost for call in stored(kit)] == [0.25] * len(model.calls)


def test_a_budget_of_nothing_allows_stored_replies_and_free_models(make_kit, model):
    ask(make_kit(models=priced(model)))
    assert ask(make_kit(budget={"dollars": 0})) == "pong"
    with pytest.raises(BudgetError):
        ask(make_kit(), "new")
    assert ask(make_kit(models=priced(model, {"input": 0, "output": 0})), "new") == "pong"
    assert len(model.calls) == 2


def test_dollars_with_an_unknown_price_stop_at_the_first_reply(make_kit, model):
    with pytest.raises(BudgetError, match=r'"openai/scripted" is unknown.*price: \{input'):
        ask(make_kit(budget={"dollars": 100}))
    assert len(model.calls) == 1


def test_a_listed_price_counts_against_the_budget(make_kit, model):
    kit = make_kit(models={"writer": model.settings("gpt-4o")}, budget={"dollars": 1e-6})
    ask(kit)
    with pytest.raises(BudgetError, match="used up"):
        ask(kit, "more")
    assert kit.gateway.meter.cost().dollars == pytest.approx((11 * 2.5 + 7 * 10) / 1e6)


def test_cost_is_told_by_stage_and_stored_replies_count_once_towards_a_question(make_kit, model):
    model.script["other"] = in_turn(PONG, PONG, Http(500), "not JSON", PONG)
    ask_many(make_kit(models=priced(model), calls={"attempts": 3}), 2)
    kit = make_kit()
    with charged_to("draft"):
        ask_many(kit, 2)
        ask_many(kit, 2)
    with charged_to("screen"):
        ask_many(kit, 3)
    cost = kit.gateway.meter.cost(kept=4)
    assert [tuple(dict(stage).values()) for stage in cost.stages] == [
        ("draft", 0, 0, 2, 0.5),
        ("screen", 3, 0.5, 3, 0.5),
    ]
    assert (cost.dollars, cost.total_dollars, cost.per_kept_question) == (0.5, 1, 0.25)


def test_one_unknown_price_makes_the_sum_unknown_and_not_too_low(make_kit, model):
    kit = make_kit(models=priced(model))
    ask(kit)
    ask(kit, "other", Role.JUDGE)
    cost = kit.gateway.meter.cost(kept=1)
    assert {stage.stage: stage.dollars for stage in cost.stages} == {"writer": 0.25, "judge": None}
    assert (in_dollars(cost.dollars), cost.per_kept_question) == ("unknown", None)


def test_a_rate_limit_holds_across_models_and_for_retries(make_kit, model):
    ask(make_kit(), "loads the client")
    kit = make_kit(calls={"per_minute": 600}, models={"judge": model.settings("other")})
    model.script["other"] = in_turn(Http(500), PONG)
    kit.gateway.map(lambda n: ask(kit, str(n), Role.JUDGE if n % 2 else Role.WRITER), range(6))
    # Measured from an earlier call, so that a slow machine can only widen the gaps.
    waits = sorted(call.at - model.calls[0].at for call in model.calls[1:])
    assert len(waits) == 7
    assert all(wait >= 0.1 * number for number, wait in enumerate(waits))
