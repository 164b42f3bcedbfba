import shutil
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonoforge.schemas.questions import Finding, Reason
from sonoforge.schemas.record import digest
from sonoforge.tasks.screening.exclusion import Exclusion
from sonoforge.tasks.screening.sets import packing
from sonoforge.tasks.screening.sets.matching import match
from sonoforge.tasks.screening.sets.packing import groups_among, pack
from tests.projects import candidate, configure
from tests.screening.questions import FOUR, apart, objects, sizes, video, written


@pytest.fixture
def project(project):
    """Where only sets of four may form, one question that is kept out leaves none."""
    configure(project, screening={"set_sizes": [4]})
    return project


def scopes(kit, questions, **options):
    match(kit, questions, **options)
    return [question.set_scope for question in questions]


def test_a_set_shares_its_text_and_every_option_is_right_once(kit):
    questions = video(kit)
    pairs = match(kit, questions)
    assert len({(q.set_id, q.wording.stem, q.wording.options) for q in questions}) == 1
    assert [q.wording.options[q.wording.answer_index] for q in questions] == list(FOUR)
    assert questions[0].wording.stem in kit.project.question_types["action_goal"].stems
    assert [pair.exclusive for pair in pairs] == [True] * 12


@pytest.mark.slow
def test_any_strategy_that_sees_only_text_scores_chance(kit):
    questions = [each for name in "abc" for each in video(kit, name=name)]
    match(kit, questions)

    @given(st.integers())
    def check(strategy):
        picks = [int(digest(strategy, q.wording.stem, q.wording.options), 16) % 4 for q in questions]
        assert sum(pick == q.wording.answer_index for pick, q in zip(picks, questions, strict=True)) == 3

    check()


@pytest.mark.parametrize(
    ("option", "clip", "ruled_out"),
    [
        ("Increase the gain", "I reduce the gain", True),
        ("Increase the gain", "I adjust the gain", False),
        ("Increase the gain to see the liver", "I raise the gain to see the kidney", False),
        ("Zoom in", "I reduce the depth", False),
        ("Zoom in", "I increase the depth", True),
        ("Sweep the probe", "I slide the probe", False),
        ("Slide superiorly", "I slide inferiorly", True),
        ("Slide to the upper pole", "I slide to the lower pole", True),
        ("Sweep through the kidney", "I slide to the lower pole", False),
        ("Position the probe to get a view", "I freeze the image", False),
        ("Keep the probe still", "I increase the gain", False),
        ("Increase the gain", "I brighten the image", False),
        ("Increase the gain", "I brighten the image to check it", False),
        ("Increase the gain", "I watch the valve", True),
        ("Sweep through it", "I watch the valve", False),
        ("Measure it", "I freeze the image", False),
        ("Rotate and press down", "I rotate the probe", False),
        ("Rotate, then press down", "I rotate the probe", True),
        ("Rotate; next, press down", "I rotate the probe", False),
        ("Rotate to measure the length", "I measure it", True),
        ("Measure it", "I rotate to measure the length", False),
        ("Slide medially", "I sweep inferiorly", True),
        ("Slide medially", "I slide toward the patient's left", False),
        ("Sweep inferiorly", "I sweep up to the dome and down to the tip", False),
        ("Slide superiorly", "I slide up and down", False),
        ("Rock the probe", "I slide the probe", True),
        ("Rock the probe", "I fan through it", False),
        ("Sweep through it", "I place the probe and increase the depth", True),
        ("Sweep through it", "I survey it and increase the depth", False),
        ("Increase the gain", "I optimize the image and freeze it", False),
        ("Keep the probe still", "I rotate the probe", True),
        ("Keep the probe still", "I rotate the probe and hold it steady", False),
        ("Ask for a deep breath", "I ask the patient to exhale", True),
    ],
)
def test_unmentioned_is_not_false(kit, option, clip, ruled_out):
    exclusion = Exclusion(kit.tagger)
    clip_content = exclusion.clip_content(candidate(kit, clip))
    assert exclusion.rules_out(exclusion.claim(option), clip_content) is ruled_out


@pytest.mark.parametrize(
    ("option", "clip", "elsewhere"),
    [
        ("Look for spontaneous pulsation", "I sweep through it", True),
        ("Look for spontaneous pulsation", "I wait for a spontaneous pulsation", False),
        ("Identify the bile duct", "I look at the gallstone", True),
        ("Identify the bile duct", "I look at the CBD", False),
        ("Position the probe to obtain an initial view of the target structure", "I freeze the image", False),
        ("Slide along the capsule to judge its contour", "I sweep through it", True),
        ("Sweep through it to screen for focal lesions", "I sweep from pole to pole", False),
        ("Raise the gain to reveal faint echoes", "I raise the gain", False),
    ],
)
def test_an_option_may_differ_by_a_target_of_its_own(kit, option, clip, elsewhere):
    exclusion = Exclusion(kit.tagger)
    clip_content = exclusion.clip_content(candidate(kit, clip))
    assert exclusion.aims_elsewhere(exclusion.claim(option), clip_content) is elsewhere


def test_a_set_with_an_option_that_names_no_action_gets_a_stem_that_suits_it(kit):
    questions = video(kit, (*FOUR[:3], "Look for spontaneous pulsation"))
    pairs = match(kit, questions)
    assert questions[0].wording.stem in kit.project.question_types["action_goal"].open_stems
    assert {pair.option_of for pair in pairs if not pair.by_tags} == {questions[3].question_id}


@pytest.mark.parametrize(
    "option",
    ["Slide along the vein to where it ends", "Tilt to get a round shape with even systolic contraction"],
)
def test_an_option_that_hints_at_its_organ_stays_out_of_a_set_of_several_organs(kit, option):
    for organ, scope in (("heart", "organ"), ("knee", None)):
        questions = [*apart(kit, FOUR[:3], organ=organ), candidate(kit, option, video="d", organ="heart")]
        assert scopes(kit, questions) == [scope] * 4


def test_an_option_that_names_no_action_joins_a_set_only_in_its_own_video(kit):
    option = "Look for spontaneous pulsation"
    assert scopes(kit, apart(kit, (*FOUR[:3], option), organ="heart")) == [None] * 4
    assert scopes(kit, video(kit, (*FOUR[:3], option))) == ["video"] * 4


def test_an_answer_whose_action_is_not_in_its_own_events_joins_no_set(kit):
    questions = [*video(kit, FOUR[:3]), candidate(kit, FOUR[3], at=40, log="I look at the picture")]
    assert scopes(kit, questions) == [None] * 4


def test_an_option_is_checked_against_all_that_happens_in_a_clip(kit):
    questions = video(kit)
    questions[0].clip.events += candidate(kit, "Freeze it for a moment").clip.events
    assert scopes(kit, questions) == [None] * 4


def test_sets_and_verdicts_do_not_depend_on_how_many_calls_are_in_flight(make_kit, model, project):
    objects(model, lambda option, clip: digest(option, clip) < "3")
    outcomes = []
    for concurrency in (1, 16):
        shutil.rmtree(project / "store/calls", ignore_errors=True)
        kit = make_kit(calls={"concurrency": concurrency}, screening={"set_sizes": [4, 3, 2]})
        questions = [
            each for n in range(3) for each in video(kit, [f"{one} {n}" for one in FOUR], name=f"v{n}")
        ]
        pairs = match(kit, questions)
        outcomes.append((pairs, [(each.set_id, each.decisions) for each in questions]))
    assert outcomes[0] == outcomes[1]
    assert {pair.exclusive for pair in pairs} == {True, False}
    assert any(each.set_id for each in questions)


@pytest.mark.parametrize(("place", "scope"), [("portal vein", None), ("caudate lobe", "video")])
def test_a_move_is_no_option_for_a_clip_whose_narration_names_its_goal(make_kit, place, scope):
    kit = make_kit(screening={"set_sizes": [2]})
    said = f"I ask for a deep breath to see more, and go on to the {place}."
    breath = candidate(kit, "Ask for a deep breath to see more", at=10, log=said)
    assert scopes(kit, [candidate(kit, "Slide over to reach the portal vein"), breath]) == [scope] * 2


def test_one_objection_of_the_judge_puts_another_member_in(any_kit, model):
    objects(model, lambda option, clip: "Rotate" in option)
    assert scopes(any_kit, video(any_kit, (*FOUR, "Tilt the probe to avoid gas"))) == [None] + ["video"] * 4


def test_a_written_set_is_read_while_its_pool_waits_for_other_sources(kit):
    questions = written(kit) + video(kit, name="v2")
    match(kit, questions, unfinished_categories={"abdominal"})
    assert sizes(questions) == [4] * 4 + [0] * 4
    assert {question.verdict.reason for question in questions[4:]} == {"pool_waiting"}


def test_members_do_not_overlap_in_time(kit):
    questions = [candidate(kit, answer, at=at) for answer, at in zip(FOUR, (0, 4, 20, 30), strict=True)]
    assert scopes(kit, questions) == [None] * 4


def test_across_videos_a_set_needs_one_organ_or_options_that_name_none(kit):
    with_liver = (*FOUR[:3], "Switch on colour Doppler to find the portal vein")
    assert scopes(kit, apart(kit, with_liver, organ="liver")) == ["organ"] * 4
    assert scopes(kit, apart(kit, with_liver, organ="kidney")) == [None] * 4
    assert scopes(kit, apart(kit)) == ["category"] * 4


def test_a_set_lies_in_one_split(kit):
    assert scopes(kit, [*apart(kit, FOUR[:3]), candidate(kit, FOUR[3], video="d", split="dev")]) == [None] * 4


def test_a_pool_with_a_pending_member_waits(kit, model):
    questions = video(kit, (*FOUR, "Tilt the probe to avoid gas"))
    questions[4].require([Finding.of("draft", Reason.MODEL_FAULT, "down")])
    match(kit, questions)
    assert ([q.verdict.reason for q in questions[:4]], model.calls) == (["pool_waiting"] * 4, [])


def test_packing_prefers_two_sets_to_the_best_one():
    compatible, alike = np.zeros((8, 8), bool), np.zeros((8, 8))
    for group, score in (((0, 1, 2, 3), 0.1), ((4, 5, 6, 7), 0.1), ((2, 3, 4, 5), 1)):
        for one, other in combinations(group, 2):
            compatible[one, other] = compatible[other, one] = True
            alike[one, other] = alike[other, one] = score
    assert sorted(pack(groups_among(compatible, alike, 4))) == [(0, 1, 2, 3), (4, 5, 6, 7)]


@pytest.mark.parametrize("seed", range(4))
def test_a_shortlist_gives_as_many_sets_as_all_the_groups(seed, monkeypatch):
    dice = np.random.default_rng(seed)
    upper, alike = np.triu(dice.random((22, 22)) < 0.55, 1), dice.random((22, 22))
    worths = groups_among(upper | upper.T, (alike + alike.T) / 2, 4)
    assert len(worths) > packing._SHORTLIST
    groups = pack(worths)
    monkeypatch.setattr(packing, "_SHORTLIST", len(worths))
    assert len({item for group in groups for item in group}) == 4 * len(groups) == 4 * len(pack(worths))
