import pytest

from sonoforge.schemas.sources import PassingSourceError
from sonoforge.tasks.video.drafting.writer import write_drafts
from sonoforge.tasks.video.narration.events import log_events
from tests.drafting.lessons import DEPTH, GAIN, bare, in_a_row, scenes, spoken, work
from tests.scripted_model import HONEST, Finish, Http, choice, lesson, step, wrong_at_first

ROTATE = "I rotate the probe, to see more."
WRONG = ["a) tilt it.", "Freeze it", "Press on it"]


def drafts(kit, words, shots=None):
    return write_drafts(kit, log_events(kit, work(words, shots))).drafts


def clips(found):
    return sorted((draft.question_type, draft.spec.start_s, draft.spec.end_s) for draft in found)


def reasons(draft):
    return [finding.reason for finding in draft.findings if finding.reason]


def clip(first, last=None, answer="Rotate to see more"):
    return {"first_step": first, "last_step": last or first, "answer": answer}


def writes(model, *sets, singles=(), kind="action_goal"):
    model.script["draft"] = lambda call: {
        "sets": [{"type": kind, "clips": each} for each in sets],
        "singles": [each | {"type": kind, "wrong": WRONG} for each in singles],
    }


def logs(model, *kinds):
    model.script["events"] = lambda call: lesson(
        *(step(line, "rotate the probe", "to see more", kind=kind) for line, kind in enumerate(kinds, 1))
    )


@pytest.fixture
def asks_what_comes_next(project):
    path = project / "question_types" / "procedure_planning.yaml"
    path.write_text(path.read_text().replace("span: pair", "span: before_next"))


def test_types_and_clips_follow_from_the_events(any_kit):
    assert clips(drafts(any_kit, spoken(at1=ROTATE, at3=DEPTH, at11=GAIN), scenes(0, 10.8, 13))) == [
        ("action_goal", 0.5, 2.875),
        ("artifact_resolution", 2.875, 6),
        ("artifact_resolution", 10.8, 13),
        ("procedure_planning", 0.5, 6),
    ]


def test_a_pair_does_not_span_a_card(any_kit):
    found = drafts(any_kit, spoken(at1=GAIN, at7=DEPTH), scenes(0, 4, 6, 12, cards=[1]))
    assert [draft.question_type for draft in found] == ["artifact_resolution"] * 2


def test_a_question_about_the_next_step_ends_before_it(asks_what_comes_next, any_kit):
    assert clips(drafts(any_kit, spoken(at1=GAIN, at6=DEPTH)))[-1] == ("procedure_planning", 0.5, 3.75)


def test_a_short_clip_grows_away_from_its_neighbour(kit, model):
    logs(model, "done", "done")
    assert clips(drafts(kit, spoken(at3="I tilt the probe.", at4=DEPTH)))[0] == ("action_goal", 2, 4)


def test_a_clip_without_room_is_rejected_rather_than_show_the_next_step(asks_what_comes_next, kit, model):
    logs(model, "done", "done")
    found = drafts(kit, spoken(at0="I tilt the probe.", at1=DEPTH))
    assert (clips(found)[0], clips(found)[-1]) == (("action_goal", 0, 2), ("procedure_planning", 0, 1))
    assert reasons(found[-1]) == ["clip_length"]


def test_a_scene_too_short_for_a_clip_is_recorded(any_kit):
    assert list(map(reasons, drafts(any_kit, spoken(at0=GAIN), scenes(0, 1.8)))) == [["clip_length"]]


@pytest.mark.parametrize(
    ("said", "action", "kind", "crop", "reason"),
    [
        ("You could tilt the probe", "tilt the probe", "advised", False, "not_visible"),
        ("I tilt the probe", "tilt the probe", "advised", True, None),
        ("If need be I tilt the probe", "tilt the probe", "advised", True, "not_visible"),
        ("This shows the wall", "show the wall", "pointing", True, "trivial"),
        ("I apply gel", "apply gel", "done", True, "needs_whole_frame"),
        ("I apply gel", "apply gel", "done", False, None),
        ("I move the patient's arm", "move the patient's arm", "posture", True, "needs_whole_frame"),
        ("I tilt the probe", "tilt the probe", "posture", True, None),
    ],
)
def test_a_small_writer_is_not_given_what_cannot_be_seen(make_kit, model, said, action, kind, crop, reason):
    model.script["events_small"] = lambda call: {"steps": [bare(1, action=action, aim="to see", kind=kind)]}
    kit = make_kit(
        models=dict.fromkeys(("events", "writer"), model.settings("scripted-3b")), clips={"crop": crop}
    )
    [draft] = drafts(kit, spoken(at1=f"{said} to see."))
    assert (reasons(draft), len(model.asked("draft_small"))) == ([reason] * bool(reason), reason is None)


def test_a_step_without_an_aim_is_trivia_for_a_small_writer(small_kit, model):
    model.script["events_small"] = lambda call: {"steps": [bare(1)]}
    assert list(map(reasons, drafts(small_kit, spoken(at1="I tilt the probe.")))) == [["trivial"]]


def test_an_aim_that_only_repeats_the_action_is_none(small_kit, model):
    step = {"lines": [1], "action": "adjust gain", "aim": "to bring the gain down", "kind": "done"}
    model.script["events_small"] = lambda call: {"steps": [step]}
    assert list(map(reasons, drafts(small_kit, spoken(at1="I bring the gain down.")))) == [["trivial"]]


def test_a_step_that_a_small_writer_finds_garbled_is_worded_for_review_and_rejected(small_kit, model):
    model.script["garbled_small"] = lambda call: choice("wrong" if "spleen pool" in call.text else "right")
    said = ["I tilt the probe, to see the spleen pool.", "I press down, to flatten the cyst.", ROTATE]
    found = drafts(small_kit, in_a_row(said))
    assert list(map(reasons, found)) == [["doubtful_narration"], [], []]
    assert found[0].wording.answer == "Tilt the probe to see the spleen pool"
    # The last step has only words that the vocabulary knows.
    assert len(model.asked("garbled_small")) == 2


def test_a_small_writer_sees_one_clip_at_a_time(small_kit, model):
    found = drafts(small_kit, in_a_row([ROTATE, "I press down, to flatten it."]))
    assert [draft.wording.answer for draft in found] == [
        "Rotate the probe to see more",
        "Press down to flatten it",
    ]
    assert [len(call.text.splitlines()) for call in model.asked("draft_small")] == [1, 1]


def test_sets_singles_and_what_the_writer_passed_over_are_all_on_record(kit, model):
    writes(model, [clip(1), clip(2)], [clip(3)], singles=[clip(4, answer="rotate it.")])
    first, second, third, single, left = drafts(kit, in_a_row([ROTATE] * 5))
    assert first.written_set == second.written_set != third.written_set
    assert (single.written_set, single.distractors) == (None, ("Tilt it", "Freeze it", "Press on it"))
    assert single.wording.stem == kit.project.question_types["action_goal"].stems[0]
    assert (single.wording.answer, left.wording, reasons(left)) == ("Rotate it", None, ["trivial"])


def test_a_clip_that_is_written_twice_is_one_question(kit, model):
    writes(model, [clip(1, 2, "First")], singles=[clip(2, 1, "Second")])
    assert [draft.wording.answer for draft in drafts(kit, in_a_row([ROTATE] * 2))] == ["First"]


@pytest.mark.parametrize(
    ("second_at", "shots"), [("at7", scenes(0, 4, 6, 12, cards=[1])), ("at20", scenes(0, 30))]
)
def test_a_run_across_a_break_is_no_clip(kit, model, second_at, shots):
    writes(model, [clip(1, 2)])
    [draft] = drafts(kit, spoken(at1=GAIN, **{second_at: DEPTH}), shots)
    assert [finding.check_name for finding in draft.findings if finding.reason] == ["one_clip"]
    assert "(break)\n2. " in model.asked("draft")[0].text


@pytest.mark.parametrize(
    ("kind", "reason"), [("advised", "not_visible"), ("announced", "not_visible"), ("pointing", "trivial")]
)
def test_only_a_step_that_is_done_can_be_a_key(kit, model, kind, reason):
    logs(model, "done", kind)
    writes(model, singles=[clip(1, 2), clip(2)])
    assert list(map(reasons, drafts(kit, in_a_row([ROTATE] * 2)))) == [[], [reason]]


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [(("done", "done"), []), (("done", "advised"), ["not_visible"]), (("done",), ["not_visible"])],
)
def test_what_comes_next_must_be_a_step_that_is_done(asks_what_comes_next, kit, model, kinds, expected):
    logs(model, *kinds)
    writes(model, singles=[clip(1, len(kinds))], kind="procedure_planning")
    assert list(map(reasons, drafts(kit, in_a_row([ROTATE] * 2)))) == [expected]


def test_a_lesson_in_which_nothing_is_done_is_not_sent(kit, model):
    logs(model, "advised", "pointing")
    assert list(map(reasons, drafts(kit, in_a_row([ROTATE] * 2)))) == [["not_visible"], ["trivial"]]
    assert model.asked("draft") == []


@pytest.mark.parametrize(("first", "kind"), [(0, "action_goal"), (2, "action_goal"), (1, "quiz")])
def test_a_step_or_a_type_that_does_not_exist_is_asked_for_again(kit, model, first, kind):
    writes(model, [clip(first)], kind=kind)
    model.script["draft"] = wrong_at_first(model.script["draft"], HONEST["draft"])
    [draft] = drafts(kit, spoken(at1=ROTATE))
    assert (draft.wording.answer, len(model.asked("draft"))) == ("Rotate the probe to see more", 2)


@pytest.mark.parametrize(
    ("screening", "told"),
    [({"set_sizes": [2, 3]}, "sets of 3, or else 2 clips"), ({"sets": False}, 'leave "sets" empty')],
)
def test_the_writer_is_told_which_sizes_to_write(make_kit, model, screening, told):
    drafts(make_kit(screening=screening), spoken(at1=ROTATE))
    assert told in model.asked("draft")[0].body["messages"][0]["content"]


def test_a_long_log_is_written_in_windows_that_part_between_episodes(make_kit, model):
    episodes = [
        [step(line, "tilt", f"to see {line}") for line in part] for part in (range(1, 6), range(6, 13))
    ]
    model.script["events"] = lambda call: {"episodes": [{"steps": steps} for steps in episodes]}
    kit = make_kit(models={"writer": model.settings() | {"context": 4096}})
    found = drafts(kit, in_a_row([ROTATE] * 12))
    assert [(draft.wording.answer, draft.events[0].start_s) for draft in found] == [
        (f"Tilt to see {line}", 5 * line - 4) for line in range(1, 13)
    ]
    assert sorted(call.text.count("Said:") for call in model.asked("draft")) == [5, 7]
    assert found[0].written_set != found[5].written_set


def test_a_writer_that_fails_holds_up_the_source_and_one_that_refuses_is_on_record(any_kit, model):
    model.script["draft"] = model.script["draft_small"] = lambda call: Http(500)
    with pytest.raises(PassingSourceError):
        drafts(any_kit, spoken(at1=ROTATE))
    model.script["draft"] = model.script["draft_small"] = lambda call: Finish(None, "content_filter")
    assert list(map(reasons, drafts(any_kit, spoken(at1=ROTATE)))) == [["model_refused"]]
