import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.interval_coverage import simulate
from sonoforge.tasks.evaluation.report.intervals import difference_interval, holm, mean_interval

EACH_ALONE = np.arange(200)
RIGHT = 1.0 * (EACH_ALONE < 120)


def test_independent_questions_get_the_exact_binomial_interval():
    exact = stats.binomtest(120, 200).proportion_ci()
    assert mean_interval(RIGHT, EACH_ALONE, EACH_ALONE)[:2] == pytest.approx(tuple(exact), abs=0.001)


@pytest.mark.parametrize("by", ["video", "set"])
def test_copies_within_a_cluster_count_once(by):
    clusters = (EACH_ALONE // 10, EACH_ALONE)
    bounds = mean_interval(RIGHT, *(clusters if by == "video" else clusters[::-1]))
    exact = stats.binomtest(12, 20).proportion_ci()
    assert bounds[:2] == pytest.approx(tuple(exact), abs=0.025)
    assert bounds.low <= exact.low


def test_one_video_gives_no_interval_and_agreement_gives_no_certainty():
    assert mean_interval(RIGHT, EACH_ALONE * 0, EACH_ALONE) is None
    assert mean_interval(np.ones(200), EACH_ALONE // 50, EACH_ALONE).low < 0.5
    same = difference_interval(np.zeros(200), EACH_ALONE // 10, EACH_ALONE)
    assert (same.low < 0 < same.high, same.p) == (True, 1)


def test_independent_differences_get_the_paired_t_test():
    gaps = np.repeat([1.0, 0.0, -1.0], [50, 120, 30])
    bounds, paired = difference_interval(gaps, EACH_ALONE, EACH_ALONE), stats.ttest_1samp(gaps, 0)
    assert bounds == pytest.approx((*paired.confidence_interval(), paired.pvalue), abs=0.003)


@pytest.mark.slow
@given(st.lists(st.tuples(st.sampled_from([0, 0.5, 1]), st.integers(0, 4), st.integers(0, 6)), min_size=1))
def test_an_interval_holds_its_own_score(rows):
    values, videos, sets = map(np.array, zip(*rows, strict=True))
    bounds = mean_interval(values * 1.0, videos, sets)
    assert bounds is None or 0 <= bounds.low <= values.mean() <= bounds.high <= 1


def test_intervals_hold_with_few_videos_where_plain_ones_do_not():
    held, _, plain, false_alarms = simulate(6, 25, False, 0.6, repeats=200)
    assert (held >= 0.93, plain < 0.8, false_alarms <= 0.06) == (True, True, True)


def test_holm():
    assert holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])
