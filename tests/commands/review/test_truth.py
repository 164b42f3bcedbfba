"""In Chromium: each page shows the state after the latest decision, in plain words."""

import re

import pytest
from playwright.sync_api import expect

from sonoforge import api
from sonoforge.schemas.errors import SonoforgeError
from sonoforge.web import rendering
from sonoforge.web.pages import listing
from tests.commands.review.hands import PRESS, ZOOM, address_of, click, open_as, press, reject, says
from tests.commands.review.serving import aside
from tests.projects import configure

PLANE = (
    "FROM candidates WHERE status = 'kept' AND question_type = 'plane_identification' ORDER BY question_id"
)


def figures(page):
    page.goto("/")
    rows = (each.split("\t") for each in page.locator("#funnel tr").all_inner_texts())
    return {row[0].strip(): int(row[1]) for row in rows}


def found(page, words):
    page.goto("/questions")
    page.get_by_label("Search").fill(words)
    press(page, "Enter")
    return {each.get_attribute("id") for each in page.locator(".list > li").all()}


def test_every_page_shows_a_rejection_at_once_and_its_undo(page, find):
    before, row = figures(page), find(ZOOM)
    open_as(page, "Ana", address_of(row))
    reject(page, "Blurred")
    says(page, "h1", "Rejected")
    says(page, "#verdict", "Ana rejected it: Blurred")
    says(page, "#verdict", "still in release v1")
    # Both formats are rejected, and the two of a longer clip around this one are held back.
    after = figures(page)
    assert (after["Kept"], after["Rejected or held back"], after["Kept in balanced sets"]) == (
        before["Kept"] - 4,
        4,
        3,
    )
    click(page, "1 decision waits for the next build", "link")
    expect(page.locator(".list .badge.rejected")).to_have_count(2)
    page.goto(f"/sources/{row['source_id']}")
    expect(page.locator(".timeline .rejected")).to_have_count(4)
    page.goto(address_of(row))
    press(page, "u")
    says(page, "h1", "Kept")
    assert (figures(page), page.locator("#awaiting").count()) == (before, 0)


def test_decisions_wait_until_a_build_has_published_and_a_refusal_is_told(visit, fetal):
    one, other = api.sql(fetal, PLANE)[:2]
    label = "Fetal femur plane" if one["answer"] != "Fetal femur plane" else "Fetal thorax plane"
    page = visit(fetal)
    open_as(page, "Ana", address_of(one))
    page.keyboard.press("e")
    page.get_by_label("Answer").select_option(label)
    press(page, "Enter")
    says(page, "h1", "Waiting Ana corrected it")
    for address in ("/questions?review=awaiting", f"/sources/{one['source_id']}"):
        page.goto(address)
        says(page, f"main a[href^='{address_of(one)}']", label)
    page.goto(address_of(other))
    reject(page, "Blurred")
    rejected = page.url

    configure(fetal, guards={"max_loss": 0.01})
    with pytest.raises(SonoforgeError, match="Nothing was published"):
        aside(api.build, fetal)
    for address in ("/", "/questions", "/sources", rejected):
        page.goto(address)
        says(page, "#setback", "would be lost")
        says(page, "#awaiting", "2 decisions wait")

    assert aside(api.build, fetal, allow_loss=True).release == "v2"
    page.goto(rejected)
    assert not re.search("next build|published nothing", page.locator("main").inner_text())
    press(page, "u")
    says(page, "h1", "Waiting")
    says(page, "#awaiting", "1 decision waits")
    page.goto(address_of(one))
    press(page, "u")
    says(page, "h1", "Its correction was undone")
    says(page, ".workspace .key", one["answer"])


def test_without_a_record_of_the_build_only_later_decisions_wait(page, copy, find):
    for record in copy.glob("store/intake/*/*"):
        record.unlink()
    for name, answer in (("Ana", ZOOM), ("Ben", PRESS)):
        api.decide(copy, find(answer)["question_id"], "accept", reviewer=name)
    lines = copy / "reviews/ana.jsonl"
    lines.write_text(re.sub(r'"created_at":"\d+', '"created_at":"2001', lines.read_text()))
    page.goto("/")
    says(page, "#awaiting", "1 decision waits")


def test_a_wrong_answer_of_a_spot_check_is_shown_counted_once_and_held_back(page, copy, cli):
    rows = api.sql(copy, "FROM candidates WHERE status = 'kept'")
    keys = len({each["answer"] for each in rows})
    page.goto("/spot-check?name=Ana&size=100")
    says(page, "h1", f"1 of {keys}")
    answer = page.locator(".key").inner_text()
    page.get_by_label("Note").fill("It is the other way round")
    press(page, "Enter")
    page.goto("/spot-check")
    expect(page.get_by_label("Questions, at most")).to_have_value("100")
    says(page, "#results", "1 of 1")
    says(page, "#wrong", "It is the other way round")
    says(page, "#awaiting", "1 decision waits")
    twins = [each for each in rows if each["answer"] == answer]
    assert len(twins) == 2
    for row in twins:
        page.goto(address_of(row))
        says(page, "h1", "Rejected")
        says(page, ".reviews", "It is the other way round")
        assert "It is the other way round" in cli("-C", copy, "why", row["question_id"]).out
    page.get_by_label("Your name").fill("Ben")
    click(page, "Undo Ana\u2019s mark")
    says(page, "h1", "Kept")
    says(page, ".reviews", "Undone by Ben")
    assert page.locator("#awaiting").count() == 0


def test_search_finds_reasons_wrong_options_and_notes_by_all_its_words(page, copy, find):
    single = api.why(copy, find(PRESS)["question_id"])
    wrong = next(each for each in single.revisions[-1].options if each != PRESS)
    assert single.candidate.question_id in found(page, wrong)
    zooms = {find(ZOOM, form)["question_id"] for form in ("mcq", "free")}
    api.decide(copy, min(zooms), "reject", reviewer="Ana", reason="Shadowing")
    assert found(page, "shadowing") >= found(page, "A reviewer rejected it.") == zooms
    words = f"{single.candidate.question} {PRESS}"
    assert len(words.split()) > 8
    assert (bool(found(page, words)), found(page, f"{words} giraffe")) == (True, set())


def test_the_list_comes_back_at_the_page_of_the_question(page, monkeypatch):
    for module in (rendering, listing):
        monkeypatch.setattr(module, "PAGE_SIZE", 5)
    page.goto("/questions?status=kept&page=3")
    name = page.locator(".list > li").nth(1).get_attribute("id")
    with page.expect_navigation():
        page.locator(f"[id='{name}'] > a").click()
    click(page, "The list", "link")
    says(page, "nav[aria-label=Pages]", "Page 3 of")
    expect(page.locator(".list > li:target")).to_have_id(name)
    expect(page.get_by_label("Verdict")).to_have_value("kept")


@pytest.mark.parametrize("where", ["status = 'kept' AND turn.stage = 'opening'", "reason = 'surplus'"])
def test_a_chest_case_opens_with_its_picture_measurement_and_label(visit, chest, where):
    joined = "candidates JOIN (SELECT question_id, value, label FROM chest_measurements) USING (question_id)"
    row = api.sql(chest, f"FROM {joined} WHERE question_type = 'cardiomegaly' AND {where}")[0]
    page = visit(chest, viewport={"width": 1366, "height": 650})
    page.goto(address_of(row))
    facts = page.locator("#measurement dl")
    expect(facts).to_have_text(
        re.compile(rf"Cardiothoracic ratio\s*{row['value']:.2f}\s*Label\s*{row['label']}")
    )
    for part in (facts, *(page.get_by_alt_text(each).first for each in ("The image", "What was measured"))):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert not re.search(r"\bindex\b| px\b", page.locator("main").inner_text())
    assert row["question_id"] in found(page, f"Heart size: {row['label']}")


@pytest.mark.parametrize("kind", ["copy", "fetal", "chest"])
def test_no_page_shows_a_code_word(visit, request, kind):
    root = request.getfixturevalue(kind)
    sorts = "SELECT DISTINCT ON (reason, question_type = 'carina_angle', format, set_id IS NULL) *"
    rows = api.sql(root, f"{sorts} FROM candidates ORDER BY question_id")
    checks = {each["check_name"] for each in api.sql(root, "SELECT DISTINCT check_name FROM decisions")}
    codes = {"blind_learner", "stem", "distractor", "stale", "Decided by", "The check", *checks}
    codes = {each for each in codes if "_" in each or each not in checks}
    page = visit(root)
    for address in ("/", "/questions", "/sources", *map(address_of, rows)):
        page.goto(address)
        text = page.locator("main").text_content()
        assert [each for each in codes if re.search(rf"\b{each}\b", text)] == [], address
