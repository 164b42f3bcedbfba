import re

import pytest

from sonoforge import api
from tests.commands.review.serving import served
from tests.evaluation.mixed_sizes import PAIR, SETS, THREE, publish_mixed


@pytest.fixture
def app(project):
    publish_mixed(project, SETS, with_clips=True)
    with served(project) as client:
        yield client


def test_a_small_set_is_shown_with_its_chance_and_room_for_three_wrong_options(app):
    page = app.get(f"/questions/{THREE[0].question_id}").text
    assert re.search(r"Its balanced set of 3 .* chance is 33", page)
    assert re.findall(r'aria-label="Clip (.)"', page) == ["A", "B", "C"]
    assert re.findall(r'name="wrong" rows="2">(.*?)<', page) == [*THREE[0].options[1:], ""]


@pytest.mark.parametrize("answer", ["Fan the probe", PAIR[1].answer])
def test_a_new_answer_alone_sends_a_member_of_a_pair_to_be_matched_anew(app, project, answer):
    own = PAIR[0]
    form = {"action": "edit", "reviewer": "Ana", "revision": own.revision, "question": own.question}
    done = app.post(
        f"/questions/{own.question_id}", data=form | {"answer": answer, "wrong": [PAIR[1].answer, "", ""]}
    )
    assert done.status_code == 303
    [review] = api.why(project, own.question_id).reviews
    assert (review.wording.answer, review.wording.options) == (answer, ())


def test_a_member_of_a_pair_leaves_its_set_only_with_four_options(project, cli):
    publish_mixed(project, SETS)
    edit = ("-C", project, "decide", PAIR[0].question_id, "edit", "--reviewer", "Ana")
    for change in (("--question", "What changes?"), ("--wrong", "Fan")):
        outcome = cli(*edit, *change)
        assert (outcome.status, "out of its set, and alone it needs 4 options" in outcome.err) == (2, True)
    assert cli(*edit, "--wrong", "Fan", "--wrong", "Rock", "--wrong", "Slide").status == 0
    [review] = api.why(project, PAIR[0].question_id).reviews
    assert review.wording.options == (PAIR[0].answer, "Fan", "Rock", "Slide")


def test_a_person_is_scored_beside_the_chance_of_the_questions_that_they_got(app, project):
    address, known = "/test?name=Ann&mode=blind", {each.question_id: each for each in SETS}
    for _ in range(4):
        page = app.get(address).text
        asked = known[re.search(r'name="question_id" value="(\w+)"', page)[1]]
        assert page.count('type="radio"') == len(asked.options)
        form = {"question_id": asked.question_id, "revision": asked.revision}
        assert app.post(address, data=form | {"reply": "ABCDE"[len(asked.options)]}).status_code == 400
        app.post(address, data=form | {"reply": "ABCD"[asked.answer_index]})
    # One question of each set: the mean of 1/2, 1/2, 1/3 and 1/4.
    assert re.search(r">4 of 4 right<.*>100\.0 \(.*>39\.6<", app.get(address).text)
    [section] = api.report(project).sections
    assert (section.leaderboard[0].chance, section.set_sizes) == (0.395833, ())
