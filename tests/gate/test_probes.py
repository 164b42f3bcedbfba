import numpy as np
import pytest

from benchmarks.gate_power import CUES, pictured, sets, singles
from sonoforge.schemas.gate import GateItem, GateSettings
from sonoforge.tasks.screening.gate.option_matrix import OptionMatrix
from sonoforge.tasks.screening.gate.outcomes import assign_folds
from sonoforge.tasks.screening.gate.probes import PROBES
from sonoforge.tasks.screening.gate.verdict import run_gate


def item(number, options, answer, question="Which?", **fields):
    return GateItem(
        question_id=f"q{number}", question=question, options=options, answer_index=answer, **fields
    )


@pytest.mark.parametrize("name", CUES)
def test_each_probe_fires_on_its_planted_leak(name):
    report = run_gate(singles(250, seed=1, cue=CUES[name], accuracy=0.7), GateSettings())
    assert report.verdict == "fail"
    assert report.probes[name].above_chance
    assert report.probes[name].accuracy > 0.5


def test_a_tie_shares_the_credit():
    items = [
        item(1, ("ab", "cd", "long"), 1),
        item(2, ("ab", "cd", "long"), 2),
        item(3, ("ab", "cd", "ef", "gh"), 0),
        item(4, ("a", "cd"), 0),
    ]
    shortest = run_gate(items, GateSettings()).probes["shortest_option"]
    assert shortest.correct == 1 / 2 + 0 + 1 / 4 + 1
    assert shortest.chance == pytest.approx((1 / 3 + 1 / 3 + 1 / 4 + 1 / 2) / 4)


def test_the_last_position_is_found_among_lists_of_any_length():
    items = singles(
        200, seed=0, cue=lambda draft, _: len(draft.options) - 1, accuracy=0.8, sizes=range(2, 11)
    )
    assert run_gate(items, GateSettings()).probes["position"].accuracy > 0.7


def test_the_learner_finds_each_stems_usual_answer():
    items = [item(n, ("yes", "no"), n % 2, question=f"Is organ {n % 10} seen?") for n in range(100)]
    probes = run_gate(items, GateSettings()).probes
    assert probes["blind_learner"].accuracy == 1
    assert not probes["label_prior"].above_chance


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe.name)
def test_no_probe_sees_the_answers_of_the_fold_it_scores(probe):
    items = pictured(singles(60, seed=0, cue=CUES["label_prior"], accuracy=0.25), seed=0)
    folds, _ = assign_folds(items, seed=0)
    altered = [
        one.model_copy(update={"answer_index": 0}) if fold == 0 else one
        for one, fold in zip(items, folds, strict=True)
    ]
    sheet = OptionMatrix(items, folds)
    before, after = probe.score(sheet), probe.score(OptionMatrix(altered, folds))
    held = folds[sheet.owner] == 0
    assert np.array_equal(before[held], after[held])
    assert np.array_equal(before, after) != probe.fitted


def test_folds_keep_whole_the_videos_that_sets_tie_together():
    items = [
        one.model_copy(update={"group": f"video{(number + 2) // 4 + number // 16}"})
        for number, one in enumerate(sets(40, seed=0))
    ]
    folds, videos_whole = assign_folds(items, seed=0)
    assert videos_whole
    assert np.bincount(folds).tolist() == [32] * 5
    for label in ("group", "set_id"):
        placed = {(getattr(one, label), fold) for one, fold in zip(items, folds, strict=True)}
        assert len(placed) == len({name for name, _ in placed})


@pytest.mark.parametrize("videos", [None, 1, 2])
def test_fitted_probes_work_with_few_videos_or_none(videos):
    items = [
        one.model_copy(update={"group": videos and f"video{number % videos}"})
        for number, one in enumerate(singles(120, seed=0, cue=CUES["position"], accuracy=0.8))
    ]
    (group,) = run_gate(items, GateSettings()).groups
    assert group.overall.probes["position"].above_chance
    assert any("folds split videos" in note for note in group.notes) == (videos == 1)


def test_clip_length_is_left_out_where_there_are_no_clips():
    assert "clip_length" not in run_gate([item(1, ("a", "b"), 0)], GateSettings()).probes
