"""Each test changes a real project, builds it, and asks for the cause. Most also change a bystander."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sonoforge import api
from sonoforge.prompts.loader import Prompts
from tests.projects import SETTINGS_LESSON, configure, list_lesson, make_lesson
from tests.scripted_model import HONEST, choice, is_said, lesson, reading


def kinds(change):
    return [cause.kind.value for cause in change.causes]


def told(*changes):
    return " ".join(cause.detail for change in changes for cause in change.causes)


def rebuilt(project):
    assert api.build(project).release == "v2"
    return api.diff(project, "v1", "v2")


def override(project, prompt):
    (project / "prompts").mkdir(exist_ok=True)
    (project / "prompts" / f"{prompt}.md").write_text(
        Prompts().text(prompt).replace("You ", "Take care. You ", 1)
    )


def drafted_with(change):
    """The usual drafts, with `change` made to the singles."""

    def answer(call):
        usual = HONEST["draft"](call)
        return usual | {"singles": change(usual["singles"])}

    return answer


def other_options(singles):
    return [
        each | {"wrong": [text.replace("region", "tissue") for text in each["wrong"]]} for each in singles
    ]


def test_a_source_that_comes_or_goes_is_the_only_cause(built, lessons, tmp_path, cli):
    list_lesson(built, lessons[1])
    configure(built, calls={"concurrency": 3}, clips={"max_s": 50})
    found = rebuilt(built)
    assert found.added
    assert not found.removed
    [joined] = found.changed
    assert (kinds(joined), "(source_added)" in told(joined)) == (["set_changed", "gate_changed"], True)
    assert {tuple(kinds(change)) for change in found.added} == {("source_added",)}
    assert {each.name for each in found.inputs} == {"calls.concurrency", "clips.max_s"}

    copies = [
        shutil.copytree(built / "releases" / name, tmp_path / f"copy of {name}") for name in ("v2", "v1")
    ]
    shutil.rmtree(built)
    back = cli("-C", tmp_path, "diff", *copies, "--json").json
    assert [change["question_id"] for change in back["removed"]] == [each.question_id for each in found.added]
    name = back["removed"][0]["source_uri"]
    assert (name.startswith("local/v"), found.added[0].source_uri) == (True, "probe.mp4")
    assert back["removed"][0]["causes"] == [
        {"kind": "source_withdrawn", "detail": f"{name} is a source of v2, and not of v1."}
    ]


def test_a_stricter_judge_rejects_one_member_and_so_breaks_its_set(built, model, cli):
    def strict(call):
        reply = reading(call, true=lambda option, clip: "far wall" not in option and is_said(option, clip))
        return reply | {"clips": [each | {"explanation": "[red]wrong\x1b[2J"} for each in reply["clips"]]}

    model.script["read"] = strict
    configure(built, models={"judge": model.settings("strict")}, screening={"solvable_votes": 4})
    found = rebuilt(built)

    rejected = [change for change in found.removed if "far wall" in change.answer]
    assert rejected
    assert all(kinds(change) == ["model_changed", "rejected"] for change in rejected)
    assert "models.judge.name went from openai/scripted to openai/strict" in told(rejected[0])
    assert "unsupported_answer" in told(rejected[0])
    member = next(change for change in rejected if change.format == "mcq")
    others = [change for change in (*found.changed, *found.removed) if "set_changed" in kinds(change)]
    assert len(others) == 3
    assert all(f"{member.question_id} is rejected in v2" in told(change) for change in others)
    assert "solvable_votes" not in told(*found.removed, *found.changed)

    printed = cli("-C", built, "diff", "1", "latest").out
    assert member.question_id in printed
    assert "[red]wrong" in printed
    assert "\x1b" not in printed


@pytest.mark.slow
def test_a_set_that_the_judge_no_longer_confirms_names_the_pair(built, model):
    model.script["read"] = lambda call: reading(
        call, maybe=lambda option, clip: "small detail" in option and "far wall" in clip
    )
    for prompt in ("read", "also_true", "draft"):
        override(built, prompt)
    found = rebuilt(built)
    members = [change for change in (*found.changed, *found.removed) if "set_changed" in kinds(change)]
    assert len(members) == 4
    assert "draft.md" not in told(*members), "the answers are as they were"
    assert "also_true.md" not in told(*members), "only a small judge reads it"
    assert all(kinds(change)[:2] == ["prompt_changed", "set_changed"] for change in members)
    assert "prompts/read.md" in told(members[0])
    assert "did not rule out" in told(members[0])


@pytest.mark.slow
def test_a_small_judges_objection_is_put_down_to_its_own_prompt(built, model):
    configure(built, models={"judge": model.settings("scripted-3b")}, drafting={"free_response_share": 0})
    assert api.build(built).release == "v2"
    model.script["also_true"] = lambda call: (
        choice("yes") if "small detail" in call.line("Option") else HONEST["also_true"](call)
    )
    override(built, "also_true")
    override(built, "read")
    found = api.diff(built, "v2", api.build(built).release)
    members = [change for change in (*found.changed, *found.removed) if "set_changed" in kinds(change)]
    assert len(members) == 4
    assert all("prompts/also_true.md" in told(change) for change in members)
    assert "read.md" not in told(*members)


@pytest.mark.slow
def test_an_objection_is_found_though_a_later_pass_had_none(built, model):
    model.script["read"] = lambda call: reading(call, maybe=lambda option, clip: not is_said(option, clip))
    override(built, "read")
    rebuilt(built)
    file = built / "releases/v2/audit/pairs.parquet"
    table = pq.read_table(file)
    later = [row | {"exclusive": True, "attempt": 3, "call_id": "later"} for row in table.to_pylist()]
    pq.write_table(pa.concat_tables([table, pa.Table.from_pylist(later, table.schema)]), file)
    members = [change for change in api.diff(built, "v1", "v2").removed if "set_changed" in kinds(change)]
    assert len(members) == 4
    assert all("read.md" in told(change) and "did not rule out" in told(change) for change in members)


def test_a_key_that_a_new_judge_finds_trivial_names_the_judge(built, model):
    model.script["read"] = lambda call: reading(
        call, faulty=lambda option: "far wall" in option and "trivial"
    )
    configure(built, models={"judge": model.settings("strict")})
    assert {tuple(kinds(change)) for change in rebuilt(built).removed} == {("model_changed", "rejected")}


def test_only_the_prompt_that_wrote_the_new_words_is_named(built, model):
    model.script["draft"] = drafted_with(other_options)
    for prompt in ("draft", "draft_small", "distractors", "grade"):
        override(built, prompt)
    configure(built, models={"blind": model.settings("other")})
    found = rebuilt(built)
    assert found.changed
    assert not found.added
    assert not found.removed
    assert {told(change) for change in found.changed} == {"prompts/draft.md changed."}


def test_clips_that_the_writer_no_longer_picks_are_put_down_to_its_prompt(built, model):
    def fewer(call):
        [written] = HONEST["draft"](call)["sets"]
        return {"sets": [written | {"clips": written["clips"][1:]}], "singles": []}

    model.script["draft"] = fewer
    override(built, "draft")
    found = rebuilt(built)
    passed_over, never_drafted = ("prompt_changed", "rejected"), ("prompt_changed",)
    assert {tuple(kinds(change)) for change in found.removed} == {passed_over, never_drafted}
    assert all("prompts/draft.md" in told(change) for change in found.removed)


def test_an_event_that_a_new_prompt_misses_takes_its_questions_and_their_set(built, model):
    model.script["events"] = lambda call: lesson(
        *(each for each in HONEST["events"](call)["episodes"][0]["steps"] if "zoom" not in each["action"])
    )
    override(built, "events")
    found = rebuilt(built)
    assert {tuple(kinds(change)) for change in found.removed} == {("prompt_changed", "events_changed")}
    assert all('lacks the event "zoom in' in told(change).lower() for change in found.removed)
    assert len(found.changed) == 3
    assert all("(prompt_changed, events_changed)" in told(change) for change in found.changed)


def test_a_cause_outside_the_records_is_not_guessed(built, model):
    model.script["draft"] = drafted_with(other_options)
    (built / "categories" / "abdominal.yaml").write_text("guidance: Ask plainly.\n")
    configure(built, models={"judge": model.settings("other")})
    found = rebuilt(built)
    assert found.changed
    assert {tuple(kinds(change)) for change in found.changed} == {("unrecorded",)}


def test_thresholds_are_named_where_they_decided(built):
    configure(
        built, drafting={"free_response_share": 0}, screening={"solvable_votes": 1}, clips={"max_s": 50}
    )
    found = rebuilt(built)
    free = [change for change in found.removed if change.format == "free"]
    solved = [change for change in found.removed if change.format == "mcq"]
    assert {told(change) for change in free} == {"drafting.free_response_share went from 1.0 to 0.0."}
    assert solved
    assert all(kinds(change) == ["setting_changed", "rejected"] for change in solved)
    assert "screening.solvable_votes went from 3 to 1" in told(solved[0])


@pytest.mark.slow
def test_a_re_edited_video_changes_clips_and_only_its_new_words_change_an_answer(built):
    make_lesson(
        built / "settings.mp4", [each.replace("far wall", "deep wall") for each in SETTINGS_LESSON], 7
    )
    found = rebuilt(built)
    assert not found.unchanged
    assert all(kinds(change)[0] == "source_edited" for change in found.changed)
    reworded = [change for change in found.changed if "events_changed" in kinds(change)]
    assert reworded
    assert all("deep wall" in change.answer for change in reworded)
    fellows = [change for change in found.changed if "set_changed" in kinds(change)]
    assert len(fellows) == 3
    assert all("options" in [each.name for each in c.columns] for c in fellows)


@pytest.mark.slow
def test_crop_and_masks_are_told_apart(built):
    sources = built / "sources.csv"
    sources.write_text('uri,category,subtitles,masks\nsettings.mp4,abdominal,settings.vtt,"0,0,0.05,0.05"\n')
    configure(built, clips={"crop": False})
    found = rebuilt(built)
    assert {tuple(kinds(change)) for change in found.changed} == {
        ("setting_changed", "crop_changed", "masks_changed")
    }
    assert "clips.crop went from true to false" in told(found.changed[0])


def test_a_repair_is_named_with_each_verdict(built):
    assert api.repair(built, "v1", sets_only=True).release == "v2"
    found = api.diff(built, "v1", "v2")
    assert {tuple(kinds(change)) for change in found.removed} == {("repaired", "rejected")}
    assert "(no_set)" in told(found.removed[0])
    assert api.verify(built).ok


def test_a_release_does_not_differ_from_itself(original):
    found = api.diff(original, "v1", "latest")
    assert found.unchanged
    assert not (found.added)
    assert not (found.removed)
    assert not (found.changed)
    assert not (found.inputs)


@pytest.mark.parametrize(("name", "message"), [("v9", 'no release "v9"'), ("nowhere/v1", "does not exist")])
def test_a_wrong_name_is_bad_input(original, cli, name, message):
    outcome = cli("-C", original, "diff", "v1", name)
    assert outcome.status == 2
    assert message in outcome.err
