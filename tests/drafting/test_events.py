from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonoforge.schemas.media import Word
from sonoforge.schemas.sources import PassingSourceError, SourceError
from sonoforge.tasks.models.gateway import ModelChoice
from sonoforge.tasks.video.narration.events import log_events
from sonoforge.tasks.video.narration.phrases import phrases_of, text_of, windows_of
from tests.drafting.lessons import DEPTH, GAIN, bare, in_a_row, scenes, spoken, work
from tests.scripted_model import HONEST, Finish, Http, lesson, step, wrong_at_first

CAPTION = "okay so now i tilt up to find the dome and then i freeze it to keep that view"
NUMBERED = spoken(at0=" ".join(f"w{number}" for number in range(30)))


def logged(kit, model, words, *steps, shots=None):
    """The events that these steps give, from a model of either size."""
    model.script |= {"events": lambda call: lesson(*steps), "events_small": lambda call: {"steps": steps}}
    return log_events(kit, work(words, shots)).events


def cited(first_words, last_words, action="tilt the probe", **changes):
    return step(1, action, first_words=first_words, last_words=last_words, **changes)


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.floats(0, 3), st.booleans()), min_size=1, max_size=400),
    st.sets(st.integers(1, 300), max_size=8),
    st.integers(36, 200),
)
def test_windows_lose_and_repeat_no_word(timing, cuts, size):
    words, now = [], 0
    for number, (pause, ends) in enumerate(timing):
        now += pause**3 / 9
        words.append(Word(text=f"w{number}{'.' * ends}", start_s=now, end_s=now + 0.3))
        now += 0.3
    found = list(windows_of(phrases_of(words, scenes(0, *sorted(cuts), 2000)), size))
    assert [word for window in found for phrase in window for word in phrase.words] == words
    assert all(sum(len(phrase.words) for phrase in window) <= size for window in found)
    assert all(len(phrase.words) <= 36 for window in found for phrase in window)


def test_times_and_quotes_come_from_the_cited_lines(any_kit):
    events = log_events(any_kit, work(spoken(at1="It is dark.", at3=GAIN, at8=DEPTH))).events
    assert [(event.start_s, event.end_s, event.quote) for event in events] == [
        (3, 4.75, GAIN),
        (8, 10, DEPTH),
    ]
    assert [event.tags.moves[0].manoeuvre for event in events] == ["gain", "depth"]


def test_steps_cite_words_within_a_caption_without_punctuation(kit, model):
    steps = cited("I tilt up,", "find the dome."), cited("i freeze it", "keep that view", "freeze")
    assert [(e.start_s, e.end_s, e.quote) for e in logged(kit, model, spoken(at0=CAPTION), *steps)] == [
        (0.75, 2.5, "i tilt up to find the dome"),
        (3, 4.75, "i freeze it to keep that view"),
    ]


@pytest.mark.parametrize(
    ("first_words", "last_words", "quote"),
    [
        ("never said", "nor this", CAPTION),
        ("i freeze it", "find the dome", "i freeze it to keep that view"),
    ],
)
def test_a_quotation_that_is_not_there_leaves_that_end_of_the_line(
    kit, model, first_words, last_words, quote
):
    assert [e.quote for e in logged(kit, model, spoken(at0=CAPTION), cited(first_words, last_words))] == [
        quote
    ]


def test_words_that_two_steps_cite_go_to_the_first(kit, model):
    events = logged(kit, model, NUMBERED, cited("w8", "w19", "freeze"), cited("w0", "w9"))
    assert [(e.action, e.start_s, e.end_s) for e in events] == [
        ("tilt the probe", 0, 2.5),
        ("freeze", 2.5, 5),
    ]


def test_steps_that_share_most_of_their_words_are_one_event(kit, model):
    [event] = logged(kit, model, NUMBERED, cited("w0", "w9"), cited("w2", "w12", "freeze"))
    assert (event.action, event.quote) == ("tilt the probe and freeze", text_of(NUMBERED[:13]))
    assert [move.manoeuvre for move in event.tags.moves] == ["tilt", "freeze"]


@pytest.mark.parametrize("order", [1, -1])
def test_advice_is_not_joined_to_a_step_that_is_done(kit, model, order):
    steps = [step(1, "freeze", kind="advised"), step(1, "tilt the probe")][::order]
    assert [(e.action, e.kind) for e in logged(kit, model, NUMBERED, *steps)] == [("tilt the probe", "done")]


@pytest.mark.parametrize(
    "ranges", [[(0, 10), (8, 25), (8, 29)], [(0, 10), (8, 29), (9, 10)], [(0, 10), (8, 29), (9, 11)]]
)
def test_three_steps_that_overlap_give_no_word_twice_or_out_of_turn(kit, model, ranges):
    events = logged(kit, model, NUMBERED, *(cited(f"w{first}", f"w{last}") for first, last in ranges))
    assert " ".join(event.quote for event in events) == text_of(NUMBERED)
    assert all(one.end_s <= other.start_s for one, other in pairwise(events))


def test_no_event_crosses_a_cut(any_kit):
    [event] = log_events(any_kit, work(spoken(at3=GAIN), scenes(0, 4.4, 9))).events
    assert (event.start_s, event.end_s, event.quote) == (3, 4.4, GAIN)


@pytest.mark.parametrize(("cards", "quote"), [((), DEPTH), ((1,), GAIN)])
def test_of_a_step_across_a_cut_the_longer_part_on_a_scan_counts(kit, model, cards, quote):
    across, shots = step(1, "adjust", last_line=2), scenes(0, 5, 10, cards=cards)
    assert [e.quote for e in logged(kit, model, spoken(at1=GAIN, at6=DEPTH), across, shots=shots)] == [quote]


def test_narration_over_a_card_gives_no_event(any_kit):
    events = log_events(any_kit, work(spoken(at1=GAIN, at6=DEPTH), scenes(0, 5, 10, cards=[0]))).events
    assert [event.quote for event in events] == [DEPTH]


@pytest.mark.parametrize(
    ("changes", "seen"),
    [
        ({"kind": "done"}, "scan"),
        ({"kind": "done", "seen": "hand"}, "hand"),
        ({"kind": "pointing"}, "scan"),
        ({"kind": "announced"}, "narration_only"),
        ({"kind": "advised"}, "narration_only"),
    ],
)
def test_the_model_says_what_kind_of_step_it_is(kit, model, changes, seen):
    [event] = logged(kit, model, spoken(at1=GAIN), step(1, "tilt the probe", **changes))
    assert (event.kind, event.seen) == (changes["kind"], seen)


def test_the_model_tags_words_that_no_list_has(kit, model):
    moves = [{"manoeuvre": "rotate", "direction": "long_axis"}]
    told = step(1, "spin onto its length", moves=moves, organ="kidney", target="the hilum")
    [event] = logged(kit, model, spoken(at1="Spin onto its length."), told)
    assert [dict(move) for move in event.tags.moves] == moves
    assert (event.tags.organs, event.target, event.question_type) == (("kidney",), "the hilum", "action_goal")


def test_tags_from_outside_the_lists_are_dropped_without_asking_again(kit, model):
    moves = [{"manoeuvre": "wiggle", "direction": "more"}, {"manoeuvre": "tilt", "direction": "yonder"}]
    [event] = logged(kit, model, spoken(at1=GAIN), step(1, "tilt", moves=moves, organ="gizzard", type="quiz"))
    assert [(move.manoeuvre, move.direction) for move in event.tags.moves] == [("tilt", None)]
    assert (event.tags.organs, event.question_type, len(model.asked("events"))) == ((), None, 1)


def test_episodes_are_numbered_in_the_order_of_the_lesson(kit, model):
    episodes = [[step(3, "tilt")], [], [step(1, "tilt"), step(2, "tilt")]]
    model.script["events"] = lambda call: {"episodes": [{"steps": steps} for steps in episodes]}
    assert [event.episode for event in log_events(kit, work(in_a_row([GAIN] * 3))).events] == [1, 1, 2]


LONG = [f"I tilt the probe, to see part {number}." for number in range(100)]


@pytest.mark.parametrize(("context", "windows"), [(None, 1), (4096, 2)])
def test_a_lesson_is_read_in_windows_that_its_model_can_take(make_kit, model, context, windows):
    kit = make_kit(models={"events": model.settings() | {"context": context}})
    events = log_events(kit, work(in_a_row(LONG))).events
    assert [event.quote for event in events] == LONG
    assert (len(model.asked("events")), len({event.episode for event in events})) == (windows, windows)


def test_a_small_model_reads_in_short_windows_and_gives_no_episodes(small_kit, model):
    events = log_events(small_kit, work(in_a_row(LONG))).events
    assert [(event.quote, event.episode) for event in events] == [(line, None) for line in LONG]
    assert len(model.asked("events_small")) == 6


def test_a_failed_window_holds_up_the_source_and_a_refused_one_is_noted(make_kit, model):
    def first_gets(reply):
        return lambda call: reply if "part 0." in call.text else HONEST["events"](call)

    kit = make_kit(models={"events": model.settings() | {"context": 4096}})
    model.script["events"] = first_gets(Http(500))
    with pytest.raises(PassingSourceError):
        log_events(kit, work(in_a_row(LONG)))
    model.script["events"] = first_gets(Finish(None, "content_filter"))
    done = log_events(kit, work(in_a_row(LONG)))
    assert [event.quote for event in done.events] == LONG[52:]
    assert [note.split(":")[0] for note in done.notes] == ["1 to 258 s"]


def test_a_line_that_does_not_exist_cannot_be_cited(any_kit, model):
    model.script["events"] = wrong_at_first(lambda call: lesson(step(2, "raise the gain")), HONEST["events"])
    model.script["events_small"] = wrong_at_first(lambda call: {"steps": [bare(2)]}, HONEST["events_small"])
    [event] = log_events(any_kit, work(spoken(at1=GAIN))).events
    assert (event.quote, len(model.asked("events") + model.asked("events_small"))) == (GAIN, 2)


@pytest.mark.parametrize(
    ("reply", "error", "reason"),
    [
        (Http(500), PassingSourceError, "model_fault"),
        (Finish(None, "content_filter"), SourceError, "model_refused"),
        ({"episodes": [], "steps": []}, SourceError, "no_events"),
    ],
)
def test_a_source_without_a_log_says_why(any_kit, model, reply, error, reason):
    model.script["events"] = model.script["events_small"] = lambda call: reply
    with pytest.raises(SourceError) as raised:
        log_events(any_kit, work(spoken(at1=GAIN)))
    assert (type(raised.value), raised.value.reason) == (error, reason)


def test_a_small_model_is_not_shown_greetings(small_kit, model):
    words = spoken(at0="Hi, welcome back.", at2="Hello, I tilt the probe.", at6="Thanks for watching.")
    assert [event.quote for event in logged(small_kit, model, words, bare(1))] == ["Hello, I tilt the probe."]
    assert model.asked("events_small")[0].text == "1. Hello, I tilt the probe."


@pytest.mark.parametrize(
    "aim", ["to assess the wall's thickness", "to assess the wall\u2019s thickness", "to reach 60\u00b0"]
)
def test_an_aim_that_a_small_model_made_up_is_dropped(small_kit, model, aim):
    [event] = logged(small_kit, model, spoken(at1="I tilt the probe at the wall."), bare(1, aim=aim))
    assert event.log_line == "tilt the probe"


@pytest.mark.parametrize(
    ("aim", "line"),
    [
        ("to find the valve", "tilt to find the valve and freeze, to keep it"),
        ("to avoid a rib", "tilt and freeze, to keep it"),
    ],
)
def test_an_earlier_step_keeps_only_an_aim_that_was_said(small_kit, model, aim, line):
    steps = bare(1, action="tilt", aim=aim), bare(1, action="freeze", aim="to keep it")
    words = spoken(at1="I tilt to find the valve, and freeze to keep it.")
    assert [event.log_line for event in logged(small_kit, model, words, *steps)] == [line]


def test_steps_that_share_a_line_are_one_event_without_invented_ones(small_kit, model):
    steps = [bare(1, action=action) for action in ("freeze", "measure", "fan through the gland")]
    [event] = logged(small_kit, model, spoken(at1="I freeze, and measure it.", at5="Good."), *steps)
    assert event.action == "freeze and measure"


def test_an_aim_that_the_action_holds_already_is_not_given_twice(small_kit, model):
    told = bare(1, action="zoom in to check the wall", aim="to judge its wall")
    words = spoken(at1="It is too small to judge, so I zoom in to check its wall.")
    assert logged(small_kit, model, words, told)[0].log_line == "zoom in to check the wall"


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("So I lower the frequency.", "done"),
        ("Once that is done, I lower the frequency.", "done"),
        ("If it is deep, I lower the frequency.", "advised"),
        ("In obese patients I lower the frequency.", "advised"),
        ("Later I lower the frequency.", "advised"),
    ],
)
def test_only_a_plain_first_person_overrules_a_small_model(small_kit, model, said, kind):
    step = {"lines": [1], "action": "lower the frequency", "aim": "", "kind": "advised"}
    model.script["events_small"] = lambda call: {"steps": [step]}
    assert [event.kind for event in log_events(small_kit, work(spoken(at1=said))).events] == [kind]


@pytest.mark.parametrize(
    ("action", "as_logged", "odds", "kind"),
    [
        ("tilt the probe", "advised", 0.2, "done"),
        ("tilt the probe", "pointing", 0.2, "done"),
        ("tilt the probe", "advised", 0.1, "advised"),
        ("tilt the probe", "done", 0.1, "done"),
        ("tilt the probe", "done", 0.01, "advised"),
        ("watch the dome", "done", 0.9, "pointing"),
    ],
)
def test_a_small_model_is_asked_apart_whether_a_step_is_done(
    small_kit, model, monkeypatch, action, as_logged, odds, kind
):
    monkeypatch.setattr(small_kit.gateway, "choose", lambda *_: ModelChoice("tip", "call", 1 - odds))
    words = spoken(at1="As we tilt the probe, watch the dome.")
    [event] = logged(small_kit, model, words, bare(1, action=action, kind=as_logged))
    assert event.kind == kind


@pytest.mark.parametrize(
    ("said", "action", "is_kept"),
    [
        ("There is the spleen, breathe out.", "breathe out", False),
        ("So breathe out. The spleen is next.", "breathe out", False),
        ("Breathe out, so that the spleen shows.", "breathe out", True),
        ("Slide further back. There is the spleen.", "slide further back", True),
        ("I lower the gain, and there is the spleen.", "lower the gain", True),
        ("I slide to the spleen.", "slide to the spleen", False),
    ],
)
def test_an_aim_that_a_small_model_borrowed_from_nearby_is_dropped(small_kit, model, said, action, is_kept):
    [event] = logged(small_kit, model, spoken(at1=said), bare(1, action=action, aim="to see the spleen"))
    assert bool(event.interpretation) == is_kept


def test_a_line_that_a_small_model_cites_after_a_step_and_does_not_use_is_left_out(small_kit, model):
    words = spoken(at1="I tilt the probe.", at5="Good, thank you.")
    assert [event.quote for event in logged(small_kit, model, words, bare(1, 2))] == ["I tilt the probe."]


def test_a_step_that_a_small_model_miscounts_goes_to_the_line_that_holds_it(small_kit, model):
    step = {"lines": [1], "action": "switch on colour Doppler", "aim": "", "kind": "done"}
    model.script["events_small"] = lambda call: {"steps": [step]}
    words = spoken(at1="I rotate the probe.", at5="I switch on colour Doppler.")
    assert [event.quote for event in log_events(small_kit, work(words)).events] == [
        "I switch on colour Doppler."
    ]
