import shutil
import subprocess
import sys
from collections import Counter

import pytest

from sonoforge import api
from sonoforge.prompts.loader import Prompts
from sonoforge.schemas.media import Span
from sonoforge.warehouse.project import Project
from tests.llm.provider_errors import PER_DAY, USAGE_LIMIT
from tests.operations.lab import CENT, add_lesson, questions, snapshot
from tests.projects import configure, list_source
from tests.scripted_model import HONEST, Http, in_turn, is_said, reading

MEDIA = ("scenes", "transcripts", "clips")


def media(root):
    return {path: stamp for kind in MEDIA for path, stamp in snapshot(root).items() if kind == path.parts[-3]}


def override(root, name):
    (root / "prompts").mkdir(exist_ok=True)
    text = Prompts().text(name).replace("## system\n", "## system\nTake care.\n", 1)
    assert "Take care" in text
    (root / "prompts" / f"{name}.md").write_text(text)


def unless_gain(option, narration):
    return "gain" not in option and is_said(option, narration)


@pytest.mark.slow
def test_an_unchanged_build_loads_neither_prefect_nor_a_model_even_in_a_moved_folder(lab, model, tmp_path):
    assert api.build(lab).release is None
    moved = lab.rename(tmp_path / "moved here")
    configure(moved, workers=1, budget={"calls": 0}, calls={"concurrency": 2})
    code = (
        "import sys; from sonoforge import api; result = api.build(sys.argv[1]);"
        "print(result.release, result.latest_release, result.model_calls, result.cost.dollars,"
        " sorted({'prefect', 'litellm', 'av', 'cv2', 'onnxruntime', 'sklearn'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, moved], text=True, cwd=tmp_path)
    assert (printed.strip(), model.calls) == ("None v1 0 0.0 []", [])
    assert (moved / api.why(moved, questions(moved)[0].question_id).clip).is_file()


@pytest.mark.slow
def test_the_video_flows_load_nothing_that_only_images_need(tmp_path):
    code = (
        "import sys; import sonoforge.flows.launch, sonoforge.tasks.release.existing.repair;"
        "import sonoforge.tasks.operations.planning.trial;"
        "print(sorted({'pydicom', 'sonoforge.tasks.chest', 'sonoforge.tasks.fetal'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).strip() == "[]"


@pytest.mark.slow
def test_a_new_video_costs_only_its_own_work_and_ids_sets_and_splits_stay(lab, model):
    before, stored = questions(lab), media(lab)
    add_lesson(lab, "extra")
    plan = api.plan(lab)
    assert "the source videos/extra.mp4 is new" in plan.changes
    assert {uri for stage in plan.stages for uri in stage.sources} == {"videos/extra.mp4"}
    result = api.build(lab)
    assert result.release == "v2"
    assert result.model_calls / 2 <= plan.estimated_calls <= result.model_calls * 2
    assert all("tilt" in call.text.lower() for call in model.asked("events") + model.asked("draft"))
    assert set(before) < set(questions(lab))
    assert stored.items() < media(lab).items()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "stages"), [("draft", ["draft"]), ("read", ["match", "screen"])])
def test_a_changed_prompt_redoes_only_its_own_calls(lab, model, name, stages):
    stored = media(lab)
    override(lab, name)
    plan = api.plan(lab)
    assert f"the prompt {name} has changed" in plan.changes
    result = api.build(lab)
    assert ({call.prompt for call in model.calls}, result.release, media(lab)) == ({name}, None, stored)
    spent = {each.stage: each.calls for each in result.cost.stages if each.calls}
    assert {each.stage: each.known_calls for each in plan.stages if each.known_calls} == {
        stages[0]: spent[stages[0]]
    }
    assert set(spent) == set(stages)
    # A plan cannot see that the votes behind a missing reading are stored.
    estimated = {each.stage: each.estimated_calls for each in plan.stages}
    assert all(estimated[stage] >= spent[stage] for stage in stages)


@pytest.mark.slow
def test_a_plan_counts_the_log_behind_the_mending_and_holds_back_a_source_without_drafts(lab, model):
    configure(lab, models={"events": model.settings("other")})
    events = api.plan(lab).stages[0]
    assert (events.stage, events.known_calls, events.estimated_calls) == ("events", 2, 4)
    assert api.build(lab, until="events").model_calls == 4

    override(lab, "draft")
    plan = api.plan(lab, until="clips")
    both = ("videos/settings.mp4", "videos/probe.mp4")
    assert {each.stage: each.sources for each in plan.stages} == {"draft": both, "clips": both}
    assert plan.known_calls == plan.estimated_calls == api.build(lab, until="clips").model_calls


def test_a_plan_knows_every_request_of_a_local_writer(lab, model):
    """Such a model is asked one request at a time, and a build stops at the first that fails."""
    configure(lab, models={"writer": model.settings("scripted-3b")})
    assert api.build(lab, until="draft").model_calls > len(Project.open(lab).sources)
    (lab / "unused-3b.gguf").write_bytes(b"GGUF")
    configure(lab, models={"writer": "local/unused-3b.gguf"})
    assert api.plan(lab, until="draft").known_calls == len(model.asked("draft_small"))


@pytest.mark.slow
def test_a_changed_model_redoes_only_its_own_role(lab, model):
    configure(lab, models={"blind": model.settings("stronger") | {"price": CENT}})
    plan = api.plan(lab)
    assert "the setting models.blind has changed" in plan.changes
    result = api.build(lab)
    assert {call.body["model"] for call in model.calls} == {"stronger"}
    assert 0 < plan.known_calls <= result.model_calls <= plan.estimated_calls
    assert result.cost.dollars == pytest.approx(len(model.calls) * 0.01)
    assert result.cost.per_kept_question == pytest.approx(result.cost.total_dollars / len(questions(lab)))


@pytest.mark.slow
def test_a_changed_vote_threshold_uses_the_stored_votes(lab, model):
    """Always "A" is right under one rotation of four, which the default lets pass."""
    configure(lab, screening={"solvable_votes": 1, "rewrite_rounds": 0})
    plan = api.plan(lab)
    assert (plan.up_to_date, plan.stages, plan.estimated_dollars) == (False, (), 0)
    result = api.build(lab, allow_loss=True)
    assert (result.release, model.calls) == ("v2", [])
    assert result.funnel.rejected["blind_solvable"] > 0


def test_a_plan_spends_and_changes_nothing(fresh, lab, model, cli):
    add_lesson(lab, "extra")
    add_lesson(lab, "missing")
    override(lab, "draft")
    next(lab.glob("store/clips/*/*.mp4")).unlink()
    for root in (fresh, lab):
        before = snapshot(root)
        outcome = cli("-C", root, "build", "--plan", "--json")
        assert (outcome.status, snapshot(root), model.calls) == (0, before, [])
        assert outcome.json["estimated_calls"] > outcome.json["known_calls"]
        assert outcome.json["estimated_dollars"] > 0
    assert "scaled from one minute of simulated lessons" in cli("-C", fresh, "build", "--plan").out


def test_a_plan_knows_list_prices_and_admits_an_unknown_one(fresh, model):
    roles = ("events", "writer", "blind", "judge")
    configure(fresh, models=dict.fromkeys(roles, model.settings("gpt-4o")), budget={"calls": 1})
    plan = api.plan(fresh)
    assert 0 < plan.estimated_dollars < 1
    assert "The budget of 1 calls may stop the build before its end." in plan.notes
    configure(fresh, models={"judge": model.settings()})
    plan = api.plan(fresh)
    assert plan.estimated_dollars is None
    assert any('"openai/scripted" is unknown' in note for note in plan.notes)
    assert [stage.stage for stage in api.plan(fresh, until="scenes").stages] == ["scenes"]


def test_a_plan_counts_the_words_and_the_thinking_of_a_hosted_judge(fresh, model):
    def tokens_a_call(name, **options):
        free = model.settings() | {"price": {"input": 0, "output": 0}}
        judge = {"name": name, "options": options, "price": {"input": 0, "output": 1e6}}
        configure(fresh, models=dict.fromkeys(("events", "writer", "blind"), free) | {"judge": judge})
        plan = api.plan(fresh)
        [match] = [stage for stage in plan.stages if stage.stage == "match"]
        guesses = [note for note in plan.notes if "guessed to think" in note]
        return round(match.estimated_dollars / match.estimated_calls), len(guesses)

    assert tokens_a_call("anthropic/claude-sonnet-4-5") == (60, 0)
    assert tokens_a_call("anthropic/claude-sonnet-4-5", reasoning_effort="high") == (60 + 2048, 1)
    assert tokens_a_call("anthropic/claude-sonnet-5-5") == (60 + 1024, 1)
    assert tokens_a_call("openai/gpt-5.5", reasoning_effort="none") == (60, 0)


@pytest.mark.slow
def test_a_spent_account_stops_a_build_or_an_evaluation_and_loses_no_reply(lab, model, cli):
    configure(lab, models={"blind": model.settings("stronger")}, calls={"concurrency": 1})
    vote = HONEST["blind_vote"]
    model.script["blind_vote"] = in_turn(vote, vote, USAGE_LIMIT, vote)
    stopped = cli("-C", lab, "build")
    assert (stopped.status, len(api.releases(lab)), len(model.asked("blind_vote"))) == (1, 1, 3)
    assert "Add credit" in " ".join(stopped.err.split())
    api.build(lab)
    assert Counter(Counter(str(call.body) for call in model.calls).values())[2] == 1

    model.script["other"] = in_turn("A", "A", PER_DAY, "A")
    run = {"model": model.settings(), "mode": "blind", "format": "mcq"}
    with pytest.raises(api.SonoforgeError, match=r"quota is used up.*change --model"):
        api.evaluate(lab, "v1", **run)
    assert len(model.asked("other")) == 3
    api.evaluate(lab, "v1", **run)
    assert Counter(Counter(str(call.body) for call in model.asked("other")).values())[2] == 1


def test_a_plan_names_a_source_that_would_fail(lab, cli):
    list_source(lab, "gone.mp4")
    shown = " ".join(cli("-C", lab, "build", "--plan").out.split())
    assert "call no model" in shown
    assert "sources would fail, first gone.mp4: The file cannot be read" in shown


@pytest.mark.slow
def test_a_budget_stops_a_build_and_further_builds_reach_the_same_release(lab, built, model, cli):
    shutil.rmtree(lab / "store" / "calls")
    shutil.rmtree(lab / "releases")
    configure(lab, budget={"dollars": 0.1})
    stopped = cli("-C", lab, "build")
    assert (stopped.status, api.releases(lab)) == (1, [])
    assert "The budget of $0.10 is used up" in stopped.err
    assert 10 <= len(model.calls) <= 10 + Project.open(lab).settings.calls.concurrency
    assert any(cli("-C", lab, "build").status == 0 for _ in range(4))
    assert questions(lab) == questions(built)
    assert max(Counter(str(call.body["messages"]) for call in model.calls).values()) == 1


@pytest.mark.slow
def test_a_build_that_would_lose_much_stops_says_why_and_goes_ahead_when_told(lab, model, cli):
    total = len(questions(lab))
    lost = sum(question.source_uri == "videos/probe.mp4" for question in questions(lab))
    (lab / "videos" / "probe.mp4").unlink()
    for _ in range(2):
        outcome = cli("-C", lab, "build")
        assert (outcome.status, len(api.releases(lab))) == (1, 1)
        assert f"{lost} of the {total} questions of v1" in outcome.err
        assert f"{lost} from videos/probe.mp4 (failed: missing)" in outcome.err
    outcome = cli("-C", lab, "build", "--allow-loss", "--json")
    assert (outcome.status, outcome.json["release"], len(questions(lab))) == (3, "v2", total - lost)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prompt", "reply", "cause"),
    [
        ("read", lambda call: reading(call, true=unless_gain), "rejected as unsupported"),
        ("blind_answer", lambda call: Http(500), "pending as model_fault"),
    ],
)
def test_the_guard_names_verdicts_and_faults(lab, model, prompt, reply, cause):
    override(lab, prompt)
    model.script[prompt] = reply
    with pytest.raises(api.SonoforgeError, match=cause):
        api.build(lab)
    assert api.sql(lab, "SELECT 1 FROM candidates WHERE release IS NULL AND status != 'kept'")


@pytest.mark.slow
def test_a_loss_within_the_limit_is_published(lab):
    rows = (lab / "sources.csv").read_text().splitlines()
    (lab / "sources.csv").write_text("\n".join(row for row in rows if "probe.mp4" not in row) + "\n")
    with pytest.raises(api.SonoforgeError, match=r"which sources\.csv no longer lists"):
        api.build(lab)
    configure(lab, guards={"max_loss": 0.6})
    assert api.build(lab).release == "v2"


def test_a_plan_goes_on_where_the_gate_has_yet_to_look_at_the_clips(lab):
    shutil.rmtree(lab / "store/appearances")
    configure(lab, guards={"max_loss": 0.5})
    assert (api.plan(lab).estimated_calls, (lab / "store/appearances").exists()) == (0, False)


def test_a_plan_says_so_where_the_clips_of_a_set_would_be_cut_anew(lab, monkeypatch):
    def cut_anew(evener, members):
        return evener._project.store.result("clips", "not stored", Span, pytest.fail)

    monkeypatch.setattr("sonoforge.tasks.video.build.ClipEvener.make_alike", cut_anew)
    configure(lab, guards={"max_loss": 0.5})
    assert [each.stage for each in api.plan(lab).stages if each.sources] == ["match"]
