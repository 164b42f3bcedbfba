import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gate_power import CUES, sets, singles, timed_by_answer
from sonoforge.schemas.gate import GateItem, GateSettings
from sonoforge.tasks.screening.gate.option_matrix import OptionMatrix
from sonoforge.tasks.screening.gate.verdict import malformed_sets, run_gate

option_lists = st.lists(
    st.text(max_size=12), min_size=2, max_size=10, unique_by=lambda t: t.strip().casefold()
)
balanced = st.lists(st.tuples(st.text(max_size=20), option_lists), min_size=1, max_size=6).map(
    lambda texts: [
        GateItem(question_id=f"{n}-{key}", question=stem, options=options, answer_index=key, set_id=f"s{n}")
        for n, (stem, options) in enumerate(texts)
        for key in range(len(options))
    ]
)


@given(balanced, st.integers())
def test_any_function_of_the_text_scores_exactly_chance(items, strategy):
    def scores(item):
        rng = random.Random(repr((strategy, item.question, item.options)))
        return [rng.randrange(3) for _ in item.options]

    sheet = OptionMatrix(items, np.zeros(len(items), dtype=np.int64))
    picks = sheet.picks(np.array([score for item in items for score in scores(item)], dtype=float))
    assert not malformed_sets(items)
    assert picks[sheet.is_answer].sum() == pytest.approx(sum(1 / len(item.options) for item in items))


@pytest.mark.slow
@given(balanced)
def test_every_text_probe_is_found_exact_on_any_sets(items):
    report = run_gate(items, GateSettings())
    assert report.verdict == "pass"
    assert report.leakiest == ()
    for probe in report.probes.values():
        assert probe.exact
        assert probe.correct == len({item.set_id for item in items})
        assert probe.low == probe.accuracy == probe.high == pytest.approx(probe.chance)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"question": "Another stem?"}, "one stem"),
        ({"options": ("a", "b", "c", "d")}, "one list of options"),
        ({"answer_index": 1}, "exactly once"),
        ({"question_type": "other"}, "one question type"),
        ({"set_id": None}, "exactly once"),
    ],
)
def test_one_malformed_set_fails_the_group(change, fault):
    first, *others = sets(10, seed=0)
    group = run_gate([first.model_copy(update=change), *others], GateSettings()).groups[0]
    (malformed,) = group.malformed_sets
    assert (group.name, group.verdict, malformed.set_id) == ("sets", "fail", "s0")
    assert fault in malformed.fault
    assert not any(probe.exact for probe in group.overall.probes.values())


def test_a_set_with_a_repeated_option_is_malformed():
    items = [item.model_copy(update={"options": ("Fan", "fan ")}) for item in sets(1, seed=0, sizes=(2,))]
    assert malformed_sets(items)[0].fault == "two of its options are the same"


def test_a_few_sets_pass_and_say_that_clip_length_is_not_ruled_out():
    (group,) = run_gate(sets(3, seed=0), GateSettings()).groups
    clip_length = group.overall.probes["clip_length"]
    assert group.verdict == "pass"
    assert not clip_length.exact
    assert not clip_length.within_margin
    assert "clip_length" in group.notes[0]


@pytest.mark.parametrize("seed", range(5))
def test_sets_of_mixed_sizes_pass_in_one_group_at_the_chance_of_each_type(seed):
    items = sets(40, seed, sizes=(2, 3, 4))
    (group,) = run_gate(items, GateSettings()).groups
    assert group.verdict == "pass"
    for kind, table in {None: group.overall, **group.by_type}.items():
        own = [item for item in items if kind in (None, item.question_type)]
        assert table.chance == pytest.approx(len({item.set_id for item in own}) / len(own))
        assert [name for name, probe in table.probes.items() if not probe.exact] == ["clip_length"]


def test_a_pair_with_an_option_that_is_nobodys_key_is_malformed():
    pair = [item for item in sets(1, seed=0, sizes=(3,)) if item.answer_index < 2]
    assert run_gate(pair, GateSettings()).verdict == "fail"


@pytest.mark.parametrize(("count", "sizes"), [(30, (4,)), (60, (2, 3, 4))])
def test_sets_fail_when_longer_clips_have_longer_answers(count, sizes):
    report = run_gate(timed_by_answer(sets(count, seed=0, sizes=sizes)), GateSettings())
    assert report.verdict == "fail"
    assert [name for name, probe in report.probes.items() if not probe.exact] == ["clip_length"]


def test_many_sets_do_not_dilute_a_few_leaky_singles():
    leaky = singles(30, seed=0, cue=CUES["shortest_option"], accuracy=0.9)
    report = run_gate([*sets(300, seed=0), *leaky], GateSettings())
    assert {group.name: group.verdict for group in report.groups} == {"sets": "pass", "singles": "fail"}
    assert (report.verdict, report.questions) == ("fail", 1230)
    assert report.probes["shortest_option"].accuracy < 0.28
    assert {one.question_id for one in report.leakiest} <= {item.question_id for item in leaky}
