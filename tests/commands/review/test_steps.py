"""In Chromium: nothing typed is dropped, and every step can be undone."""

import re

import pytest
from playwright.sync_api import expect

from sonoforge import api
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reviews import read_marks_and_undos, read_reviews, read_spot_marks
from tests.commands.review.hands import PRESS, ZOOM, address_of, click, open_as, press, reject, says

BETTER = "Zoom in to see the valve"


def actions(root):
    return [each.action for each in read_reviews(root)]


@pytest.mark.parametrize("button", ["Accept", "Reject", "Undo"])
def test_no_button_drops_a_typed_correction(page, copy, find, button):
    row = find(ZOOM, "free")
    api.decide(copy, row["question_id"], "accept", reviewer="Ben")
    open_as(page, "Ana", address_of(row))
    page.get_by_label("Reason").fill("It is the valve")
    page.get_by_text("Correct the wording").click()
    page.get_by_label("Answer").fill(BETTER)
    click(page, button)
    says(page, "[role=alert]", "Nothing is stored yet")
    assert actions(copy) == ["accept"]
    press(page, "Enter")
    edit = read_reviews(copy)[-1]
    assert (edit.wording.answer, edit.note, edit.reviewer) == (BETTER, "It is the valve", "Ana")
    expect(page.get_by_label("Reason")).to_have_value("")


def test_a_chosen_label_is_saved_or_discarded_but_never_accepted_over(visit, fetal):
    (row,) = api.sql(fetal, "FROM candidates WHERE answer = 'Fetal abdomen plane' LIMIT 1")
    page = visit(fetal)
    open_as(page, "Ana", address_of(row))
    page.keyboard.press("e")
    page.get_by_label("Answer").select_option("Fetal femur plane")
    click(page, "Accept")
    expect(page.get_by_label("Answer")).to_have_value("Fetal femur plane")
    assert actions(fetal) == []
    page.get_by_role("button", name="Discard it").click()
    press(page, "a")
    assert actions(fetal) == ["accept"]


def test_typed_text_outlasts_links_back_a_reload_and_a_conflict(page, copy, find):
    row = find(ZOOM, "free")
    open_as(page, "Ana", address_of(row))
    page.get_by_label("Reason").fill("Half a thought")
    page.get_by_text("Correct the wording").click()
    page.get_by_label("Question").fill("Why zoom?")
    page.keyboard.press("Escape")
    press(page, "n")
    says(page, "#drafts", ZOOM)
    expect(page.get_by_label("Reason")).to_have_value("")
    expect(page.get_by_label("Your name")).to_have_value("Ana")
    page.go_back()
    page.reload()
    api.decide(copy, row["question_id"], "edit", reviewer="Ben", answer=BETTER)
    click(page, "Save the correction")
    says(page, "[role=alert]", "Ben has just decided")
    page.reload()
    click(page, "Save the correction")
    edit = read_reviews(copy)[-1]
    assert (edit.wording.stem, edit.wording.answer, edit.note) == ("Why zoom?", BETTER, "Half a thought")


def test_a_reason_outlasts_being_too_long_and_a_stopped_app(browser, app, copy, find):
    with browser.new_context(base_url=str(app.base_url)) as context:
        page = context.new_page()
        open_as(page, "Ana", address_of(find(ZOOM)))
        page.get_by_label("Reason").fill("long " * 500)
        press(page, "Enter")
        says(page, "[role=alert]", "at most 2000 characters")
        expect(page.get_by_label("Reason")).to_have_value("long " * 500)
        page.get_by_label("Reason").fill("Blurred")
        page.route("**/questions/*", lambda route: route.fulfill(status=502, body="No app"), times=1)
        press(page, "Enter")
        page.go_back()
        expect(page.get_by_label("Reason")).to_have_value("Blurred")
    assert actions(copy) == []


def test_an_acceptance_does_not_overrule_a_spot_check_that_was_not_on_its_page(app, copy, find):
    row = find(ZOOM)
    own = {"question_id": row["question_id"], "revision": row["revision"]}
    app.post("/spot-check?name=Ben", data=own | {"verdict": "wrong"})
    page = app.post(address_of(row), data=own | {"action": "accept", "reviewer": "Ana", "wrong_marks": 0})
    assert ("Ben has just found this answer wrong" in page.text, actions(copy)) == (True, [])


def test_what_was_typed_about_a_question_that_is_gone_is_shown(app):
    form = {"action": "reject", "reviewer": "Ana", "revision": "old", "note": "A long reason"}
    page = app.post("/questions/gone", data=form)
    assert (page.status_code, "A long reason" in page.text) == (404, True)


def test_enter_goes_on_from_the_name_and_the_reason(page, copy, find):
    page.goto(address_of(find(ZOOM)))
    page.keyboard.press("r")
    page.keyboard.type("Ana\nBlurred")
    press(page, "Enter")
    page.goto(address_of(find(PRESS)))
    page.get_by_label("Your name").fill("Ben")
    page.keyboard.press("Enter")
    says(page, ".hint", "press a to accept")
    page.get_by_label("Reason").fill("Too dark")
    press(page, "Enter")
    assert [(each.reviewer, each.action, each.note) for each in read_reviews(copy)] == [
        ("Ana", "reject", "Blurred"),
        ("Ben", "reject", "Too dark"),
    ]


@pytest.mark.parametrize("queue", ["open", "stale"])
def test_u_undoes_the_decision_that_was_just_made(page, copy, find, queue):
    for answer in (ZOOM, PRESS):
        api.decide(copy, find(answer, "free")["question_id"], "accept", reviewer="Ben")
    lines = copy / "reviews/ben.jsonl"
    lines.write_text(re.sub(r'"revision":"\w+"', '"revision":"older"', lines.read_text()))
    open_as(page, "Ana", f"/next?review={queue}")
    first = page.url.partition("?")[0]
    reject(page, "Blurred")
    assert page.url.partition("?")[0] != first
    press(page, "u")
    *_, rejection, undo = read_reviews(copy)
    assert (undo.undoes, page.url.partition("?")[0]) == (rejection.review_id, first)
    says(page, ".reviews .undone", "Undone by Ana")
    assert page.locator("[data-key=u]").count() == 0
    click(page, "Restore it")
    assert (read_reviews(copy)[-1].action, read_reviews(copy)[-1].note) == ("reject", "Blurred")


def test_back_shows_the_decision_and_u_then_undoes_that_one(page, visit, copy, cli):
    open_as(page, "Ana", "/next")
    press(page, "a")
    press(page, "a")
    page.go_back()
    says(page, "h1", "Ana accepted it")
    press(page, "u")
    first, second, undo = read_reviews(copy)
    assert undo.undoes == second.review_id

    other = visit(copy)
    open_as(other, "Ben", f"/questions/{first.question_id}")
    other.get_by_label("Reason").fill("Asked her")
    click(other, "Undo Ana\u2019s acceptance")
    expect(other.locator(".reviews")).to_contain_text(
        re.compile(r"Ana accepted it.*Undone by Ben .*Asked her", re.S)
    )
    assert "Undone by Ben" in cli("-C", copy, "why", first.question_id).out


def test_a_double_press_counts_once_even_when_the_next_question_has_come(page, copy):
    page.clock.set_fixed_time(1_000)
    open_as(page, "Ana", "/next")
    press(page, "a")
    second = page.url
    page.keyboard.press("a")
    page.get_by_role("button", name="Accept").click()
    page.clock.set_fixed_time(1_001)
    press(page, "n")
    assert actions(copy) == ["accept"]
    page.goto(second)
    with page.expect_navigation():
        page.keyboard.press("a")
    assert actions(copy) == ["accept", "accept"]


def test_a_form_that_is_sent_twice_is_stored_once(app, copy, find):
    row = find(ZOOM)
    wrong = [each for each in api.why(copy, row["question_id"]).revisions[-1].options if each != ZOOM]
    own = {"reviewer": "Ana", "revision": row["revision"]}

    def twice(**form):
        before = len(read_reviews(copy))
        form = own | form | {"decisions": before}
        assert {app.post(address_of(row), data=form).status_code for _ in range(2)} == {303}
        assert len(read_reviews(copy)) == before + 1
        return read_reviews(copy)[-1].review_id

    twice(action="accept")
    assert app.post(address_of(row), data=own).status_code == 400
    rejection = twice(action="reject", note="Blurred")
    twice(undo=rejection)
    twice(restore=rejection)
    twice(action="edit", question=row["question"], answer=BETTER, wrong=wrong)
    twice(action="edit", question="Why?", answer=BETTER, wrong=wrong)
    twice(action="edit", question="Why?", answer=BETTER, wrong=["Freeze", *wrong[1:]])


def test_a_spot_mark_is_undone_and_back_comes_to_its_question(page, copy):
    def shown():
        return page.locator("form.card [name=question_id]").input_value()

    page.goto("/spot-check?name=Ana&size=3")
    first = shown()
    page.keyboard.press("w")
    page.keyboard.press("n")
    assert read_marks_and_undos(copy) == []
    page.keyboard.type("A slip")
    press(page, "Enter")
    assert shown() != first
    press(page, "u")
    assert (shown(), read_spot_marks(copy)) == (first, [])

    press(page, "y")
    second = shown()
    page.get_by_label("Note").fill("Later")
    page.go_back()
    says(page, "#own-mark", "You marked it as right")
    click(page, "No, wrong")
    assert [(each.question_id, each.key_is_right) for each in read_spot_marks(copy)] == [
        (first, True),
        (first, False),
    ]
    assert (shown(), page.get_by_label("Note").input_value()) == (second, "Later")
    press(page, "u")
    says(page, "#own-mark", "You marked it as right")


def test_a_rectangle_is_undone_to_the_one_before(page, copy, find):
    def save(left):
        page.get_by_label("Left").fill(left)
        click(page, "Save the rectangle")

    page.goto(f"/sources/{find(ZOOM)['source_id']}")
    save("10")
    save("99")
    expect(page.get_by_label("Left")).to_have_value(re.compile(r"99(\.0)?"))
    save("20")
    press(page, "u")
    assert Project.open(copy).sources[0].roi.x == 0.1
