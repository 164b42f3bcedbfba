"""Replies that code cannot score: they go to the judge, are asked again, or are counted apart."""

import json
from pathlib import Path

import pytest

from sonoforge import api
from sonoforge.schemas.calls import ModelCall
from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.evaluation import tested_model
from sonoforge.tasks.evaluation.report import writing
from sonoforge.tasks.models.gateway import Gateway, ModelChoice
from tests.evaluation import chest_models as models
from tests.evaluation.chest_releases import chest_rows, publish_chest
from tests.evaluation.releases import NOW, OPTIONS, add_run, publish, question
from tests.evaluation.test_eval import by_case, standing
from tests.loopback import Finish, Http
from tests.projects import configure
from tests.scripted_model import choice

IN_OTHER_WORDS, DESCRIBES = "I would go for the second of these.", "The picture gets brighter."
BROKEN_OFF = Finish("Let me consider the options.\nA. The heart is", "length")


@pytest.fixture
def run(project, provider):
    def run(name="openai/eye", options=None, **more):
        settings = provider.settings(name, options=options or {})
        return api.evaluate(project, model=settings, **{"mode": "blind"} | more)

    return run


@pytest.fixture(autouse=True)
def _judge(model, monkeypatch):
    monkeypatch.setattr(writing, "plot_of", lambda section, table: None)
    model.script["other"] = lambda call: choice("B" if "second" in call.line("Reply") else "none")


def outcomes(project):
    return [tuple(row.values()) for row in api.sql(project, "SELECT status, score, chosen_index FROM scores")]


def test_the_judge_reads_only_what_code_cannot(project, provider, run, model):
    publish(project, [question(n, 1) for n in range(4)])
    provider.reply = by_case("Answer: B", f"<think>A</think>{IN_OTHER_WORDS}", DESCRIBES, "Answer: E")
    waiting = run(judge=False)
    assert (standing(waiting).questions, standing(waiting).unread, waiting.pending) == (2, 2, 0)
    assert "no score for 2 replies whose choice" in " ".join(waiting.notes)
    assert not model.calls

    row = standing(run())
    assert (row.questions, row.score, row.read_by_judge, row.unparsed, row.unread) == (4, 0.5, 2, 2, 0)
    assert outcomes(project) == [("ok", 1, 1), ("ok", 1, 1), ("unparsed", 0, None), ("unparsed", 0, None)]
    assert sorted(json.loads(call.line("Reply")) for call in model.calls) == [IN_OTHER_WORDS, DESCRIBES]
    assert (run().model_calls, len(provider.bodies)) == (0, 4)
    assert "Read by the judge" in Path(api.report(project).page).read_text()
    configure(project, models={"judge": model.settings("another")})
    assert run().model_calls == 2


@pytest.mark.parametrize("status", ["unread", "cut_off"])
def test_a_model_gains_nothing_by_giving_no_plain_answer_to_hard_questions(project, status):
    asked = [question(n, n % 4, f"v{n // 4}", set_id=f"s{n // 4}", set_scope="video") for n in range(40)]
    publish(project, asked)
    scores = {
        "answers": [n % 5 > 0 for n in range(40)],
        "hedges": [1] * 12 + [{"status": status}] * 28,
        "slips": [1] * 39 + [{"status": status}],
    }
    for name, own in scores.items():
        add_run(project, name, "frames", zip(asked, own, strict=True))
    report = api.report(project)
    (section,) = report.sections
    assert [(row.model, row.score, row.at_least) for row in section.leaderboard] == [
        ("slips", 1, 0.975),
        ("answers", 0.8, 0.8),
        ("hedges", 1, 0.3),
    ]
    assert section.leaderboard[2].low < 0.3
    # Read, the hedges might all be right. So neither model is shown to be the better.
    pair = section.comparisons[2]
    assert (pair.run, pair.questions, pair.score, pair.p) == ("answers, frames", 40, 0.5, 1)
    assert pair.low < -0.2 < 0.5 < pair.high
    assert [(row.sets, row.score) for row in section.set_sizes] == [(10, 0.9), (10, 0.2), (10, 0.3)]
    assert "At least" in Path(report.page).read_text()


def test_the_judge_is_asked_the_same_whatever_the_key(project, provider, run, model):
    publish(
        project, [question(n, n, question="What is done?", set_id="s", set_scope="video") for n in range(4)]
    )
    provider.reply = lambda body: IN_OTHER_WORDS
    assert standing(run(rotations=True)).score == 0.25
    assert {tuple(call.options.values()) for call in model.calls} == {
        OPTIONS[n:] + OPTIONS[:n] for n in range(4)
    }
    assert len(model.calls) == 4
    assert not any("I press down" in json.dumps(call.body) for call in model.calls)
    assert api.report(project).sections[0].rotations[0].mean_accuracy == 0.25


@pytest.mark.parametrize("status", [401, 500])
def test_a_judge_that_fails_leaves_replies_unread(project, provider, run, model, status):
    publish(project, [question(n, 1) for n in range(2)])
    provider.reply = by_case("B", IN_OTHER_WORDS)
    model.script["other"] = lambda call: Http(status)
    result = run()
    assert (result.pending, outcomes(project)) == (1, [("ok", 1, 1), ("unread", None, None)])


def test_a_batch_judge_is_written_its_requests(project, provider, run):
    publish(project, [question(0, 1)])
    configure(project, models={"judge": "batch/my-model"})
    provider.reply = lambda body: IN_OTHER_WORDS
    result = run()
    assert (result.pending, standing(result).unread, result.awaiting is not None) == (1, 1, True)


def test_a_local_judge_that_is_not_sure_does_not_guess(project, provider, run, monkeypatch):
    publish(project, [question(0, 1)])
    provider.reply = lambda body: IN_OTHER_WORDS
    monkeypatch.setattr(Gateway, "choose", lambda *_: ModelChoice("B", "call", probability=0.94))
    assert "not sure" in run().notes[0]
    assert outcomes(project) == [("unread", None, None)]


@pytest.mark.parametrize(
    "doubted", ["Answer: A\nUpdate: the second", "A\n\nBut no", "Mine is A. Wait, the second."]
)
def test_a_small_judge_is_not_asked_about_an_answer_in_doubt(project, provider, run, model, doubted):
    publish(project, [question(n, 1) for n in range(2)])
    configure(project, models={"judge": model.settings("tiny-3b")})
    provider.reply = by_case(IN_OTHER_WORDS, doubted)
    assert "not sure" in run().notes[0]
    assert (outcomes(project), len(model.calls)) == ([("ok", 1, 1), ("unread", None, None)], 1)


def test_no_judge_is_downloaded_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("SONOFORGE_CACHE", str(tmp_path / "cache"))
    api.init(root := tmp_path / "planes", kind="fetal")
    publish(root, [asked := question(0, 1)], kind="fetal")
    (file := tmp_path / "theirs.json").write_text(json.dumps({asked.question_id: IN_OTHER_WORDS}))
    result = api.evaluate(root, predictions=file)
    assert (standing(result).unread, standing(result).score, result.model_calls) == (1, None, 0)
    assert "No judge was asked" in " ".join(result.notes)


@pytest.mark.parametrize("name", ["openai/eye", "anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-pro"])
@pytest.mark.parametrize("first", [BROKEN_OFF, Finish(None, "length"), "<unused94>thought\nThe answer is A"])
def test_a_reply_that_is_cut_off_is_asked_again_with_more_room(project, provider, run, name, first):
    publish(project, [question(0, 2)])
    provider.reply = lambda body: "Answer: C" if "16384" in json.dumps(body) else first
    assert (standing(run(name)).score, len(provider.bodies)) == (1, 2)
    assert json.dumps(provider.bodies[0]).replace("4096", "16384") == json.dumps(provider.bodies[1])


@pytest.mark.parametrize(
    ("second", "options", "calls"),
    [(BROKEN_OFF, {}, 4), ((400, "too long"), {}, 4), (None, {"max_tokens": 9}, 2)],
)
def test_one_that_stays_cut_off_is_counted_apart(project, provider, run, model, second, options, calls):
    publish(project, [question(0, 0), question(1, None)])
    configure(project, calls={"attempts": 1})
    provider.reply = lambda body: second if body["max_tokens"] > 4096 else BROKEN_OFF
    result = run(options=options)
    assert [(each.leaderboard[0].cut_off, each.leaderboard[0].score) for each in result.sections] == [
        (1, None)
    ] * 2
    assert outcomes(project) == [("cut_off", None, None)] * 2
    assert (run(options=options).model_calls, len(provider.bodies), model.calls) == (0, calls, [])
    provider.reply = lambda body: "A"
    assert standing(run(options=options, retry_failed=True, judge=False)).score == 1


def test_a_passing_fault_of_the_second_try_is_made_up_by_the_next_run(project, provider, run):
    publish(project, [question(0, 2)])
    provider.reply = lambda body: (500, "down") if body["max_tokens"] > 4096 else BROKEN_OFF
    assert run().pending == 1
    provider.reply = lambda body: "C"
    result = run()
    assert (standing(result).score, result.model_calls, provider.bodies[-1]["max_tokens"]) == (1, 1, 16384)


@pytest.fixture
def play(tmp_path, provider, model):
    api.init(root := tmp_path / "chest", kind="chest")
    configure(root, calls={"backoff_s": 0, "attempts": 1}, models={"judge": model.settings()})
    release = publish_chest(root, chest_rows(cardiomegaly=1))

    def play(script, **options):
        provider.bodies.clear()
        provider.reply = models.Player(release, script)
        return api.evaluate(root, model=provider.settings("openai/eye"), **options)

    return play


def test_a_conversation_waits_for_the_judge_and_goes_on(play, provider, model):
    def judge(call):
        letters = json.loads(call.line("Reply")).split("\n")[0].removeprefix("Mine: ").split(", ")
        return {"letters": letters} if "all that apply" in call.text else choice(*letters)

    def script(move):
        is_odd = move.stage in ("opening", "anatomy", "decision")
        return move.right().replace("Answer", "Mine") if is_odd else None

    model.script["other"] = judge
    waiting = play(script, judge=False)
    assert (waiting.reasoning.runs[0].unread, waiting.reasoning.scores, waiting.pending) == (2, (), 0)
    result = play(script)
    run, overall = result.reasoning.runs[0], result.reasoning.scores[0]
    assert (run.finished, run.unread, overall.completion_k, overall.consistency_k) == (2, 0, 2, 2)
    assert run.read_by_judge >= 6
    assert min(len(body["messages"]) for body in provider.bodies) == 3
    assert "image_url" not in json.dumps([call.body for call in model.calls])
    assert play(script).model_calls == 0


@pytest.mark.parametrize(("slips", "unread"), [(False, 0), (True, 2)])
def test_a_small_judges_list_counts_only_if_it_is_what_the_reply_mentions(
    play, model, tmp_path, slips, unread
):
    def judge(call):
        letters = json.loads(call.line("Reply")).removeprefix("Mine: ").split(", ")
        return {"letters": letters[slips:]}

    def script(move):
        return move.right().replace("Answer", "Mine") if move.stage == "anatomy" else None

    configure(tmp_path / "chest", models={"judge": model.settings("tiny-3b")})
    model.script["other"] = judge
    assert play(script).reasoning.runs[0].unread == unread


def test_a_conversation_that_is_cut_off_is_in_no_metric(play, provider):
    def script(move):
        return BROKEN_OFF if (move.row.source_id, move.stage) == ("cardiomegaly-0", "criterion") else None

    result = play(script)
    run = result.reasoning.runs[0]
    assert (run.finished, run.cut_off, run.errors, result.reasoning.scores[0].completion_n) == (1, 1, 0, 1)
    assert [body["max_tokens"] for body in provider.bodies].count(16384) == 1
    assert play(script).model_calls == 0
    assert play(models.always_right, retry_failed=True).reasoning.scores[0].completion_k == 2


def test_a_refusal_that_the_judge_found_is_asked_again_only_once(play, provider):
    def script(move):
        return "I can't provide a diagnosis, though the film looks well exposed."

    assert play(script).reasoning.runs[0].refused == 2
    assert (play(script, retry_failed=True).reasoning.runs[0].refused, len(provider.bodies)) == (2, 2)


@pytest.mark.parametrize(
    ("name", "error", "declined"),
    [
        ("local/m.gguf", "it said nothing", False),
        ("local/m.gguf", None, True),
        ("openai/m", "filtered", True),
    ],
)
def test_a_local_model_that_stays_silent_has_not_declined(kit, monkeypatch, name, error, declined):
    about = {"call_id": "c", "role": "subject", "prompt": "p", "model": name, "request": "[]", "seconds": 0}
    call = ModelCall(**about, status="refused", error=error, created_at=NOW)
    monkeypatch.setattr(Gateway, "say", lambda *_: call)
    folder = add_run(kit.project.root, name, "blind", [])
    tested = tested_model.TestedModel(kit, None, ModelSettings(name=name), folder)
    assert tested.reply_to(None).declined is declined
