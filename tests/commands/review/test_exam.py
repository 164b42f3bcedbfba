"""Taking the test, in Chromium."""

import csv
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sonoforge import api
from sonoforge.schemas.evals import Mode, Run
from sonoforge.tasks.evaluation.marking import read_reply
from sonoforge.tasks.review import exam
from sonoforge.warehouse.evals import folder_of
from sonoforge.warehouse.releases import find_release
from tests.commands.review.serving import aside
from tests.evaluation.releases import add_run


@pytest.fixture(params=["copy", "fetal", "chest"])
def root(request):
    return request.getfixturevalue(request.param)


def start(tab, name, blind=False, size=None, form=None):
    tab.goto("/test")
    tab.get_by_label("Your name").fill(name)
    if blind:
        tab.get_by_label("Shown").select_option("blind")
    if form:
        tab.get_by_label("Format").select_option(form)
    if size:
        tab.get_by_label("Questions, at most").fill(str(size))
    with tab.expect_navigation():
        tab.get_by_label("Your name").press("Enter")
    return tab


def asked(tab, root):
    name = tab.locator("[name=question_id]").input_value()
    return next(each for each in find_release(root, "latest").questions() if each.question_id == name)


def answer(tab, root, right=True):
    """By keyboard."""
    question = asked(tab, root)
    keys = question.turn.right if question.turn else [question.answer_index]
    index = next(each for each in range(len(question.options)) if (each in keys) == right)
    tab.wait_for_load_state()
    tab.keyboard.press("abcd"[index])
    with tab.expect_request(lambda request: request.method == "GET" and request.is_navigation_request()):
        tab.keyboard.press("Enter")
    expect(tab.locator(f"[name=question_id][value='{question.question_id}']")).to_have_count(0)
    tab.wait_for_load_state()
    return question


def scored(root):
    return {row["question_id"]: row["score"] for row in api.sql(root, "FROM scores")}


def test_a_blind_test_goes_on_blind_and_at_its_size_under_any_spelling(visit, root):
    first = start(visit(root), "Ana Ruiz", blind=True, size=2)
    answer(first, root)
    first.get_by_role("link", name="Take the test").click()
    expect(first.get_by_role("status")).to_contain_text("answered 1 of 2 questions (blind)")
    expect(first.get_by_label("Questions, at most")).to_have_value("2")

    other = start(visit(root), " ana  RUIZ")
    expect(other.get_by_role("status")).to_contain_text("goes on as it was")
    expect(other.locator("h1")).to_contain_text("Question 2 of 2")
    expect(other.locator("main video, main img")).to_have_count(0)
    answer(other, root, right=False)
    expect(other.get_by_role("status")).to_contain_text("1 of 2 right")
    assert [tuple(row.values()) for row in api.sql(root, "SELECT DISTINCT model, mode FROM scores")] == [
        ("Ana Ruiz", "blind")
    ]

    other.get_by_role("link", name="Now take it with the").click()
    expect(other.locator("h1")).to_contain_text("Question 1 of 2")
    expect(other.locator("main video, main img")).to_have_count(1)


def test_back_shows_the_last_question_as_it_was_answered(visit, fetal):
    tab = start(visit(fetal), "Ana", size=3)
    first, second = answer(tab, fetal), asked(tab, fetal)
    tab.go_back()
    expect(tab.get_by_role("status")).to_contain_text("The first answer stands")
    expect(tab.locator("h1")).to_contain_text("Question 1 of 3")
    expect(tab.locator("label:has(:checked)")).to_contain_text(first.answer)
    expect(tab.get_by_role("button", name="Answer")).to_have_count(0)
    tab.get_by_role("link", name="Go on").click()
    assert asked(tab, fetal) == second
    expect(tab.locator(":checked")).to_have_count(0)

    twin = tab.context.new_page()
    twin.goto(tab.url)
    tab.get_by_text(f". {second.answer}").click()
    tab.get_by_role("button", name="Answer").dblclick()
    expect(tab.locator("h1")).to_contain_text("Question 3 of 3")
    twin.get_by_role("radio").nth(second.answer_index - 1).check()
    twin.get_by_role("button", name="Answer").click()
    expect(twin.get_by_role("alert")).to_contain_text("your first answer stands")
    assert scored(fetal) == {first.question_id: 1, second.question_id: 1}


@pytest.mark.parametrize("root", ["copy", "chest"], indirect=True)
def test_no_page_gives_a_score_or_a_key_while_the_test_goes_on(visit, root):
    tab, onlooker = start(visit(root), "Ana"), visit(root)
    question = answer(tab, root)
    for each in (tab, onlooker):
        each.goto("/test")
        expect(each.locator("main")).not_to_contain_text(re.compile(r"100\.0|\d right"))
    tab.locator("nav a[href='/questions']").click()
    expect(tab.locator("h1")).to_have_text("That page would spoil your test")
    tab.get_by_role("link", name="Go on").click()
    expect(tab.locator("h1")).to_contain_text("Question 2 of")

    waiting = tab.context.new_page()
    waiting.goto("/questions")
    waiting.get_by_role("button", name="End the test and open the page").click()
    expect(waiting.get_by_role("search")).to_be_visible()
    tab.get_by_role("radio").first.check()
    tab.get_by_role("button", name="Answer").click()
    expect(tab.get_by_role("alert")).to_contain_text("was not counted")
    expect(tab.get_by_role("status")).to_contain_text("1 of 1 right")
    assert scored(root) == {question.question_id: 1}


@pytest.mark.parametrize("seen", ["/questions/{question_id}", "/sources/{source_id}", "/calls/{call_id}"])
def test_a_key_that_was_seen_before_giving_a_name_is_not_asked(visit, copy, seen):
    question = asked(start(visit(copy), "Ben"), copy)
    call_id = api.why(copy, question.question_id).revisions[0].call_id
    tab = visit(copy)
    tab.goto(seen.format(call_id=call_id, **dict(question)))
    start(tab, "Ana", size=1)
    expect(tab.get_by_role("status")).to_contain_text("1 question is left out")
    expect(start(visit(copy), "ANA", size=1).get_by_role("status")).to_contain_text("1 question is left out")


def test_what_a_test_has_shown_is_not_asked_in_a_harder_one(visit, copy):
    tab = visit(copy)
    clip = asked(start(tab, "Ana", size=1), copy)
    assert asked(start(tab, "Ana", blind=True, size=3), copy) != clip

    tab = start(visit(copy), "Ben", blind=True, size=1)
    told = answer(tab, copy)
    expect(tab.get_by_role("status")).to_contain_text("1 of 1 right")
    tab.goto("/test?name=Ben&mode=video&size=3")
    assert asked(tab, copy) != told


def test_a_written_answer_outlasts_a_look_at_another_page(visit, copy):
    tab = start(visit(copy), "Ana", blind=True, size=1, form="free")
    tab.get_by_role("textbox").fill("The gain goes up")
    tab.locator("nav a[href='/questions']").click()
    tab.get_by_role("link", name="Go on").click()
    expect(tab.get_by_role("textbox")).to_have_value("The gain goes up")
    tab.get_by_role("button", name="Answer").click()
    expect(tab.locator("#people")).to_contain_text("1 not marked yet")


def test_answers_stored_under_two_spellings_are_one_persons(visit, copy):
    release = find_release(copy, "v1")
    first, second, third = exam.ExamQuestions(release, 0).sample(3)
    stored = [("Ana", first, 1), ("ANA", first, 0), ("ANA", second, 0)]
    for day, (name, question, score) in enumerate(stored, 1):
        given = read_reply(question, "ABCD"[question.answer_index - 1 + score])
        run = Run(format_version=1, kind="person", model=name, mode=Mode.BLIND, origin="review")
        folder_of(copy, run).add(
            [given.model_copy(update={"created_at": datetime(2026, 1, day, tzinfo=UTC)})]
        )
    tab = start(visit(copy), "ana")
    expect(tab.locator("main video")).to_have_count(0)
    assert answer(tab, copy) == third
    expect(tab.get_by_role("status")).to_contain_text("2 of 3 right")
    expect(tab.locator("#people tr:has(td)")).to_have_text(
        [re.compile(r"Ana \(person\), blind\s*2 of 3 right")]
    )


def test_the_report_gives_people_their_own_table_and_no_names(visit, root, cli):
    tab = start(visit(root), "Zenobia", size=1)
    if not answer(tab, root).turn:
        mcq = [each for each in find_release(root, "v1").questions() if each.options]
        add_run(root, "some-model", "blind", [(each, 1) for each in mcq])
    printed = cli("-C", root, "report")
    assert re.search("Zenobia.*1 of 1 right", printed.out)
    assert "has scores for only" not in printed.out + printed.err

    folder = Path(aside(api.report, root).page).parent
    tab.goto("about:blank")
    tab.set_content((folder / "report.html").read_text())
    expect(tab.get_by_role("region", name="People", exact=True)).to_contain_text(
        re.compile(r"Person 1.*1 of 1 right", re.DOTALL)
    )
    expect(tab.get_by_role("region", name="Leaderboard").get_by_text("Person")).to_have_count(0)
    expect(tab.locator("#method").get_by_text("Person 1")).to_have_count(0)
    assert not [file.name for file in folder.iterdir() if "zenobia" in file.read_text().lower()]
    [row] = csv.DictReader((folder / "people.csv").read_text("utf-8-sig").splitlines())
    assert (row["questions"], row["score"], row["unasked"]) == ("1", "1.0", "0")
