import pytest
from scipy.stats import binomtest

from benchmarks.gate_power import CUES, reports, singles
from sonoforge.schemas.gate import GateItem, GateReport, GateSettings
from sonoforge.tasks.audit.read import AuditFlags, read_benchmark
from sonoforge.tasks.screening.gate.verdict import run_gate


def test_the_published_rexsonovqa_fails(shared):
    report = run_gate(read_benchmark(shared / "rexsonovqa", AuditFlags()).items, GateSettings())
    assert (report.verdict, report.questions) == ("fail", 249)
    assert report.probes["shortest_option"].correct == 191
    assert report.probes["blind_learner"].accuracy >= 0.8
    assert report.probes["longest_option"].below_chance


@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_a_tiny_sample_is_inconclusive(count):
    report = run_gate(singles(count, seed=0), GateSettings())
    assert (report.verdict, report.questions) == ("inconclusive", count)
    assert GateReport.model_validate_json(report.model_dump_json()) == report


def test_ties_neither_pass_a_tiny_sample_nor_magnify_a_few_lucky_picks():
    def question(number, first):
        options = (first, "b", "c", "d")
        return GateItem(question_id=str(number), question="?", options=options, answer_index=number % 4)

    assert run_gate([question(0, "a")], GateSettings()).verdict == "inconclusive"
    items = [question(number, "a." if number in (0, 4, 8) else "a") for number in range(200)]
    assert not run_gate(items, GateSettings()).probes["punctuation"].above_chance


@pytest.mark.slow
@pytest.mark.parametrize(("count", "sizes", "runs"), [(40, (4,), 60), (100, range(2, 11), 20)])
def test_clean_samples_rarely_fail(count, sizes, runs):
    verdicts = [report.verdict for report in reports(lambda seed: singles(count, seed, sizes=sizes), runs)]
    assert verdicts.count("fail") <= 0.05 * runs


def test_a_large_clean_sample_passes_unless_the_margin_is_too_narrow():
    items = singles(2000, seed=0)
    assert run_gate(items, GateSettings()).verdict == "pass"
    assert run_gate(items, GateSettings(margin=0.01)).verdict == "inconclusive"


@pytest.mark.slow
def test_a_40_percent_shortcut_among_250_is_caught():
    found = reports(lambda seed: singles(250, seed, CUES["shortest_option"]), runs=20)
    assert sum(report.verdict == "fail" for report in found) >= 18


def test_bounds_are_clopper_pearson_with_the_lower_one_corrected():
    items = [
        GateItem(question_id=str(n), question="?", options=("a", "bb", "ccc"), answer_index=int(n >= 45))
        for n in range(100)
    ]
    probes = run_gate(items, GateSettings()).probes
    low = binomtest(45, 100, alternative="greater").proportion_ci(1 - 0.05 / len(probes)).low
    high = binomtest(45, 100, alternative="less").proportion_ci(0.95).high
    assert (probes["shortest_option"].low, probes["shortest_option"].high) == pytest.approx((low, high))


def test_videos_that_differ_widen_the_upper_bound():
    def high(video_of):
        items = [
            GateItem(
                question_id=str(n), question="?", options=("a", "bb"), answer_index=n % 2, group=video_of(n)
            )
            for n in range(400)
        ]
        return run_gate(items, GateSettings()).probes["shortest_option"].high

    assert high(lambda n: str(n // 40)) < 0.55
    assert high(lambda n: str(n % 10)) > 0.75


def test_a_leak_in_one_small_type_fails_the_group():
    leaky = [
        item.model_copy(update={"question_id": f"rare{number}", "question_type": "rare"})
        for number, item in enumerate(singles(20, seed=1, cue=CUES["longest_option"], accuracy=0.95))
    ]
    report = run_gate([*singles(1500, seed=0), *leaky], GateSettings())
    (group,) = report.groups
    assert (group.overall.verdict, group.by_type["rare"].verdict, group.verdict) == ("pass", "fail", "fail")
    assert "longest_option is above chance on rare." in group.notes
    assert {one.question_id[:4] for one in report.leakiest} == {"rare"}


def test_evenly_spread_answers_are_not_flagged_as_below_chance():
    items = [
        item.model_copy(update={"answer_index": number // 10 % 4, "group": str(number // 10)})
        for number, item in enumerate(singles(80, seed=0))
    ]
    position = run_gate(items, GateSettings()).probes["position"]
    assert position.accuracy < 0.1
    assert not position.below_chance


def test_the_leakiest_are_solved_by_the_probes_named():
    items = {item.question_id: item for item in singles(100, 0, CUES["shortest_option"], accuracy=0.7)}
    leakiest = run_gate(list(items.values()), GateSettings()).leakiest
    assert len(leakiest) == 20
    for leak in leakiest:
        assert "shortest_option" in leak.probes
        assert leak.answer == min(items[leak.question_id].options, key=len)


def test_the_report_does_not_depend_on_the_order_of_questions():
    items = singles(80, seed=0, cue=CUES["blind_learner"], accuracy=0.8)
    assert run_gate(items, GateSettings()) == run_gate(items[::-1], GateSettings())
