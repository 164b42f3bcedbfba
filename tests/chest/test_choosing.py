from collections import Counter

import pytest

from benchmarks.chest_positions import WORDING, measured, population, subject
from sonoforge.schemas.chest import ChestTask, Measurement, Overlay
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.tasks.chest.cases.choosing import LeftOutCause, choose_cases

HEART = ChestTask.CARDIOMEGALY


def choose(subjects, earlier=None, **options):
    return choose_cases(subjects, WORDING, Thresholds(), earlier=earlier or {}, **options)


def heart(name, value, view="PA", **fields):
    return subject(name, measured(HEART, (value,), view), view=view, **fields)


def members(choice):
    return [each for pair in choice.pairs for each in (pair.normal, pair.abnormal)]


def sets(choice):
    return {each.case_id: pair.set_id for pair in choice.pairs for each in (pair.normal, pair.abnormal)}


def test_pairs_share_task_split_and_stated_view_within_the_limit():
    subjects = [
        each.model_copy(update={"split": "test" if index // 2 % 4 == 0 else "train"})
        for index, each in enumerate(population(96))
    ]
    choice = choose(subjects, limit=25)
    assert set(Counter(each.task for each in members(choice)).values()) == {24}
    assert sorted([*sets(choice), *choice.left_out]) == sorted(each.case_id for each in subjects)
    for pair in choice.pairs:
        assert (pair.normal.measurement.abnormal, pair.abnormal.measurement.abnormal) == (False, True)
        assert (pair.normal.task, pair.normal.split) == (pair.abnormal.task, pair.abnormal.split)
        if pair.normal.task in (HEART, ChestTask.MEDIASTINAL_WIDENING):
            assert pair.normal.view == pair.abnormal.view
    splits = Counter(each.split for each in members(choice) if each.task is ChestTask.INCLUSION)
    assert splits == {"train": 18, "test": 6}


def test_each_subject_that_is_left_out_is_told_why():
    expected = {
        heart("unsure", 0.52, None): LeftOutCause.NO_LABEL,
        heart("tiny", 0.29): LeftOutCause.OUTSIDE_LIMITS,
        heart(
            "bare", 0.4, overlays=(Overlay.HEART, Overlay.THORACIC_WIDTH, Overlay.NECK)
        ): LeftOutCause.FEW_OVERLAYS,
        heart("heartless", 0.4, overlays=tuple(set(Overlay) - {Overlay.HEART})): LeftOutCause.FEW_OVERLAYS,
        heart("other view", 0.7, "AP"): LeftOutCause.NO_PARTNER,
        heart("no view", 0.4, None): LeftOutCause.NO_PARTNER,
        heart("other split", 0.4, split="train"): LeftOutCause.NO_PARTNER,
        heart("borderline", 0.49): LeftOutCause.OVER_LIMIT,
        heart("borderline too", 0.5): LeftOutCause.OVER_LIMIT,
        subject("alone", measured(ChestTask.ROTATION, (0.9,), "PA")): LeftOutCause.ONE_LABEL,
        subject("no parts", Measurement(task=ChestTask.INCLUSION, abnormal=True)): LeftOutCause.NO_LABEL,
    }
    choice = choose([*expected, heart("small", 0.4), heart("large", 0.6)], limit=2)
    assert [each.source_id for each in members(choice)] == ["small", "large"]
    causes = {key: each.cause for key, each in choice.left_out.items()}
    assert causes == {each.case_id: cause for each, cause in expected.items()}
    detail = choice.left_out[heart("other view", 0.7).case_id].detail
    assert detail == "No normal radiograph is left in split test and view AP."


def test_a_subject_that_is_given_twice_is_refused():
    with pytest.raises(ValueError, match="a is given twice for cardiomegaly"):
        choose([heart("a", 0.4), heart("a", 0.6)])


def test_published_pairs_stay_whole_and_a_widowed_case_gets_the_next_partner():
    old = [heart(f"old {n}", 0.49 + n % 2 / 100) for n in range(10)]
    first = choose(old, limit=10)
    better = [heart(f"new {n}", 0.4 + n % 2 / 5) for n in range(30)]
    assert choose(old + better, sets(first), limit=10, seed=5).pairs == first.pairs
    gone = first.pairs[0].abnormal
    second = choose([each for each in old if each != gone] + better, sets(first), limit=10)
    assert set(first.pairs) - set(second.pairs) == {first.pairs[0]}
    assert first.pairs[0].normal in members(second)
    assert set(choose(old, sets(first), limit=4).pairs) < set(first.pairs)


@pytest.mark.parametrize("change", [{"value": 0.4}, {"view": "AP"}, {"split": "train"}])
def test_a_published_pair_that_is_no_longer_balanced_is_dissolved(change):
    first = choose([heart("a", 0.4), heart("b", 0.7)])
    assert len(first.pairs) == 1
    assert not choose([heart("a", 0.4), heart("b", **{"value": 0.7} | change)], sets(first)).pairs


def test_a_surplus_is_used_to_spread_forced_positions():
    values = [0.2] * 20 + [0.05] * 20 + [0.55] * 10 + [0.95] * 200
    subjects = [subject(str(n), measured(ChestTask.ROTATION, (v,), "PA")) for n, v in enumerate(values)]
    chosen = Counter(each.measurement.value for each in members(choose(subjects, limit=24)))
    assert chosen[0.55] == 8
    assert chosen[0.2] >= 6


def test_projection_prefers_labels_that_agree_with_the_recorded_view():
    subjects = [
        subject(f"{n}{value}{view}", measured(ChestTask.PROJECTION, (value, value), view), view=view)
        for n in range(5)
        for value in (0.1, 0.6)
        for view in ("PA", "AP")
    ]
    pairs = choose(subjects, limit=10).pairs
    assert [(pair.normal.view, pair.abnormal.view) for pair in pairs] == [("PA", "AP")] * 5
