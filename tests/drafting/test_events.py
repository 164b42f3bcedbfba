from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonoforge.schemas.media import Rect, Scene, Transcript, Word
from sonoforge.schemas.sources import PassingSourceError, SourceError, SourceRow
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.drafting.events import log_events
from sonoforge.tasks.drafting.sentences import windows
from sonoforge.tasks.drafting.writer import write_drafts
from tests.scripted_model import Finish, Http, in_turn

ROI = Rect(x=0.1, y=0.1, w=0.5, h=0.5)
GAIN, DEPTH = "I increase the gain, to see more.", "Then I reduce the depth, to get closer."


def scenes(*cuts, cards=()):
    return tuple(
        Scene(start_s=start, end_s=end, is_scan=index not in cards, roi=None if index in cards else ROI)
        for index, (start, end) in enumerate(pairwise(cuts))
    )


def spoken(**sentences):
    """`at2="Hello."` starts at 2 s. Each word takes a quarter of a second."""
    return tuple(
        Word(text=text, start_s=int(at[2:]) + index / 4, end_s=int(at[2:]) + (index + 1) / 4)
        for at, sentence in sentences.items()
        for index, text in enumerate(sentence.split())
    )


def work(words, shots):
    transcript = Transcript(words=words, language="en")
    return SourceWork(row=SourceRow(uri="x.mp4", category="abdominal"), scenes=shots, transcript=transcript)


def step(*sentences, action="tilt the probe", kind="done"):
    return {"sentences": sentences, "action": action, "goal": "", "kind": kind}


@given(
    st.lists(st.tuples(st.floats(0, 3), st.booleans()), min_size=1, max_size=400),
    st.sets(st.integers(1, 300), max_size=8),
)
def test_windows_lose_and_repeat_no_word(timing, cuts):
    words, now = [], 0
    for number, (pause, ends) in enumerate(timing):
        now += pause**3 / 9
        words.append(Word(text=f"w{number}{'.' * ends}", start_s=now, end_s=now + 0.3))
        now += 0.3
    found = windows(words, scenes(0, *sorted(cuts), 2000))
    assert [text for window in found for each in window.sentences for text in each.text.split()] == [
        word.text for word in words
    ]
    assert all(len(window.sentences) <= 10 for window in found)
    assert all(len(each.text.split()) <= 45 for window in found for each in window.sentences)


def test_times_and_quotes_come_from_the_cited_sentences(kit):
    events = log_events(kit, work(spoken(at1="It is dark.", at3=GAIN, at8=DEPTH), scenes(0, 20))).events
    assert [(event.start_s, event.end_s, event.quote) for event in events] == [
        (3, 4.75, GAIN),
        (8, 10, DEPTH),
    ]
    assert [event.tags.moves[0].manoeuvre for event in events] == ["gain", "depth"]


def test_no_event_crosses_a_cut(kit):
    [event] = log_events(kit, work(spoken(at3=GAIN), scenes(0, 4.4, 9))).events
    assert (event.start_s, event.end_s, event.quote) == (3, 4.4, GAIN)


def test_greetings_give_no_events_even_if_the_model_logs_them(kit, model):
    model.script["events"] = lambda call: {
        "events": [step(1, action="greet"), step(2), step(3, action="end")]
    }
    words = spoken(at0="Hi, welcome back.", at2="Hello, I tilt the probe.", at6="Thanks for watching.")
    assert [event.quote for event in log_events(kit, work(words, scenes(0, 9))).events] == [
        "Hello, I tilt the probe."
    ]


def test_narration_over_a_card_is_not_sent(kit, model):
    events = log_events(kit, work(spoken(at1=GAIN, at6=DEPTH), scenes(0, 5, 10, cards=[0]))).events
    assert ([event.quote for event in events], len(model.calls)) == ([DEPTH], 1)


def test_a_sentence_that_does_not_exist_cannot_be_cited(kit, model):
    model.script["events"] = in_turn({"events": [step(2)]}, {"events": [step(1)]})
    [event] = log_events(kit, work(spoken(at1=GAIN), scenes(0, 9))).events
    assert (event.quote, len(model.calls)) == (GAIN, 2)


@pytest.mark.parametrize(
    "goal", ["to assess the wall's thickness", "to assess the wall\u2019s thickness", "to reach 60\u00b0"]
)
def test_a_goal_that_the_narrator_never_gave_is_dropped(kit, model, goal):
    model.script["events"] = lambda call: {"events": [step(1) | {"goal": goal}]}
    [event] = log_events(kit, work(spoken(at1="I tilt the probe at the wall."), scenes(0, 9))).events
    assert event.log_line == "tilt the probe"


@pytest.mark.parametrize(
    ("goal", "action"),
    [("to find the valve", "tilt to find the valve and freeze"), ("to avoid a rib", "tilt and freeze")],
)
def test_an_earlier_step_keeps_only_a_goal_that_was_said(kit, model, goal, action):
    steps = [step(1, action="tilt") | {"goal": goal}, step(1, action="freeze")]
    model.script["events"] = lambda call: {"events": steps}
    [event] = log_events(kit, work(spoken(at1="I tilt to find the valve, and freeze."), scenes(0, 9))).events
    assert event.action == action


def test_steps_that_share_a_sentence_are_one_event_without_invented_ones(kit, model):
    steps = [step(1, action=action) for action in ("freeze", "measure", "fan through the gland")]
    model.script["events"] = lambda call: {"events": steps}
    [event] = log_events(kit, work(spoken(at1="I freeze, and measure it."), scenes(0, 9))).events
    assert event.action == "freeze and measure"


@pytest.mark.parametrize(
    ("reply", "error", "reason"),
    [
        (Http(500), PassingSourceError, "model_fault"),
        (Finish(None, "content_filter"), SourceError, "model_refused"),
        ({"events": []}, SourceError, "no_events"),
    ],
)
def test_a_source_without_a_log_says_why(kit, model, reply, error, reason):
    model.script["events"] = lambda call: reply
    with pytest.raises(SourceError) as raised:
        log_events(kit, work(spoken(at1=GAIN), scenes(0, 9)))
    assert (type(raised.value), raised.value.reason) == (error, reason)


def drafts(kit, words, shots):
    found = write_drafts(kit, log_events(kit, work(words, shots))).drafts
    return [(draft.question_type, draft.spec.start_s, draft.spec.end_s) for draft in found], found


def test_types_and_clips_follow_from_the_events(kit):
    words = spoken(at1="I rotate the probe, to see more.", at3=DEPTH, at11=GAIN)
    assert drafts(kit, words, scenes(0, 10.8, 13))[0] == [
        ("action_goal", 0.5, 2.875),
        ("artifact_resolution", 2.875, 6),
        ("artifact_resolution", 10.8, 13),
        ("procedure_planning", 0.5, 6),
    ]


def test_a_pair_does_not_span_a_card(kit):
    planned, _ = drafts(kit, spoken(at1=GAIN, at7=DEPTH), scenes(0, 4, 6, 12, cards=[1]))
    assert [name for name, *_ in planned] == ["artifact_resolution"] * 2


def test_a_question_about_the_next_step_ends_before_it(project, make_kit):
    path = project / "question_types" / "procedure_planning.yaml"
    path.write_text(path.read_text().replace("span: pair", "span: before_next"))
    planned, _ = drafts(make_kit(), spoken(at1=GAIN, at6=DEPTH), scenes(0, 12))
    assert planned[-1] == ("procedure_planning", 0.5, 3.75)


def test_a_short_clip_grows_away_from_its_neighbour(kit, model):
    model.script["events"] = lambda call: {"events": [step(1), step(2, action="reduce the depth")]}
    planned, _ = drafts(kit, spoken(at3="I tilt the probe.", at4=DEPTH), scenes(0, 12))
    assert planned[0] == ("action_goal", 2, 4)


def test_a_clip_without_room_is_rejected_rather_than_show_the_next_step(project, make_kit, model):
    model.script["events"] = lambda call: {"events": [step(1), step(2, action="reduce the depth")]}
    path = project / "question_types" / "procedure_planning.yaml"
    path.write_text(path.read_text().replace("span: pair", "span: before_next"))
    planned, found = drafts(make_kit(), spoken(at0="I tilt the probe.", at1=DEPTH), scenes(0, 12))
    assert (planned[0], planned[-1]) == (("action_goal", 0, 2), ("procedure_planning", 0, 1))
    assert [finding.reason for finding in found[-1].findings if finding.reason] == ["clip_length"]


@pytest.mark.parametrize(
    ("logged", "crop", "reason"),
    [
        (step(1, kind="hypothetical"), False, "not_visible"),
        (step(1, action="increase the gain", kind="hypothetical"), True, None),
        (step(1, action="apply gel"), True, "needs_whole_frame"),
        (step(1, action="move the patient's arm", kind="posture"), True, "needs_whole_frame"),
        (step(1, action="apply gel"), False, None),
        (step(1, kind="posture"), True, None),
    ],
)
def test_what_cannot_be_seen_is_not_written(make_kit, model, logged, crop, reason):
    model.script["events"] = lambda call: {"events": [logged]}
    _, [draft] = drafts(make_kit(clips={"crop": crop}), spoken(at1=GAIN), scenes(0, 9))
    assert [finding.reason for finding in draft.findings if finding.reason] == [reason] * bool(reason)
    assert len(model.asked("draft")) == (reason is None)


def test_a_scene_too_short_for_a_clip_is_recorded(kit):
    _, [draft] = drafts(kit, spoken(at0=GAIN), scenes(0, 1.8))
    assert [finding.reason for finding in draft.findings if finding.reason] == ["clip_length"]


def test_a_goal_that_the_action_holds_already_is_not_given_twice(kit, model):
    logged = step(1, action="zoom in to check the wall") | {"goal": "to judge its wall"}
    model.script["events"] = lambda call: {"events": [logged]}
    words = spoken(at1="It is too small to judge, so I zoom in to check its wall.")
    assert log_events(kit, work(words, scenes(0, 9))).events[0].log_line == "zoom in to check the wall"
