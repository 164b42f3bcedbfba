"""Sets across videos, and what a second build makes of the first one's sets."""

import random
import re

import pytest

from sonoforge.schemas.record import digest
from sonoforge.tasks.screening.blind_loop import screen
from sonoforge.tasks.screening.sets.matching import match
from tests.screening.questions import FOUR, SIX, apart, objects, released, sizes, video, written
from tests.scripted_model import Finish, Http

# No word list knows these, so only a writer can put them into a set across videos.
UNTAGGED = ("Nudge it between the ribs", "Nudge it under the sternum", "Nudge it behind the flank")


def all_in_one(call):
    return {"sets": [[int(number) for number in re.findall(r"^(\d+)\. Answer", call.text, re.MULTILINE)]]}


def test_the_writer_groups_the_leftovers_of_one_organ(kit, model):
    model.script["group"] = all_in_one
    questions = apart(kit, UNTAGGED, organ="liver") + video(kit, FOUR[:1], "other", organ="kidney")
    match(kit, questions)
    assert [question.set_scope for question in questions] == ["organ"] * 3 + [None]
    assert [call.prompt for call in model.calls] == ["group", "read"]


def test_a_clip_that_the_writer_groups_twice_is_in_one_set(kit, model):
    model.script["group"] = lambda call: {"sets": [[1, 1], [1, 2, 2], [2, 3], []]}
    questions = apart(kit, UNTAGGED, organ="liver")
    match(kit, questions)
    assert (sorted(sizes(questions)), len(model.asked("read"))) == ([0, 2, 2], 1)


@pytest.mark.parametrize("reply", [{"sets": []}, Finish(None, "content_filter")])
def test_what_the_writer_does_not_group_is_searched_by_tags(kit, model, reply):
    model.script["group"] = lambda call: reply
    questions = apart(kit, organ="liver")
    match(kit, questions)
    assert sizes(questions) == [4] * 4


def test_a_small_writer_is_not_asked_for_groups(small_kit, model):
    questions = apart(small_kit, organ="liver")
    match(small_kit, questions)
    assert (sizes(questions), model.asked("group")) == ([4] * 4, [])


def test_groups_that_the_writer_owes_are_asked_for_by_the_next_build(kit, model):
    model.script["group"] = lambda call: Http(500)
    before = apart(kit, UNTAGGED, organ="liver")
    earlier = released(before, match(kit, before))
    assert [question.verdict.reason for question in before] == ["pool_waiting"] * 3
    model.script["group"] = all_in_one
    after = apart(kit, UNTAGGED, organ="liver")
    match(kit, after, earlier)
    assert sizes(after) == [3] * 3


def test_a_published_set_survives_a_better_match(any_kit):
    before = apart(any_kit)
    earlier = released(before, match(any_kit, before))
    after = [*apart(any_kit), *video(any_kit, ("", *FOUR[1:]), name="v0")[1:]]
    match(any_kit, after, earlier)
    assert [question.set_scope for question in after] == ["category"] * 4 + ["video"] * 3
    assert [question.revision for question in after[:4]] == [question.revision for question in before]


def test_a_set_that_loses_a_member_is_formed_anew_without_its_answer(any_kit):
    before = video(any_kit)
    earlier = released(before, match(any_kit, before))
    after = video(any_kit)[:3]
    match(any_kit, after, earlier)
    assert [set(question.wording.options) for question in after] == [set(FOUR[:3])] * 3


def test_the_rest_of_an_oversized_set_is_a_set_too(kit):
    questions = written(
        kit, (*UNTAGGED, *(f"Nudge it past the {part}" for part in ("navel", "groin", "scar")))
    )
    match(kit, questions)
    assert sorted(sizes(questions)) == [2, 2, 4, 4, 4, 4]


def lessons(kit, seed):
    """Four videos on two organs, with written sets of any size and questions in none."""
    dice, questions = random.Random(seed), []
    for name in "abcd":
        answers = dice.sample([*SIX, *UNTAGGED], dice.randint(2, 7))
        own = video(kit, answers, name, organ=dice.choice(["liver", "liver", "kidney"]))
        for question in own[: dice.randint(0, len(own))]:
            question.written_set = name
        questions += own
    return questions


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_rebuild_asks_nothing_new_whatever_the_judge_objected_to(any_kit, model, seed):
    def group(call):
        numbers = all_in_one(call)["sets"][0]
        return {"sets": [numbers[start : start + 3] for start in range(0, len(numbers) - 3, 3)]}

    def build(earlier):
        questions = lessons(any_kit, seed)
        pairs = match(any_kit, questions, earlier)
        screen(any_kit, questions)
        return released(questions, pairs), pairs, [(q.status, q.set_id, q.revision) for q in questions]

    objects(model, lambda option, clip: digest(seed, option, clip) < "3")
    model.script["group"] = group
    earlier, pairs, verdicts = build(None)
    calls = len(model.calls)
    assert {pair.exclusive for pair in pairs} == {True, False}
    for _ in range(2):
        earlier, *again = build(earlier)
        assert (again, len(model.calls)) == ([pairs, verdicts], calls)
