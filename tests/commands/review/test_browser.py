import pytest
from playwright.sync_api import expect

from sonoforge import api
from sonoforge.warehouse.project import Project
from tests.commands.review.hands import PRESS, ZOOM
from tests.commands.review.serving import aside
from tests.projects import configure
from tests.scripted_model import is_said, reading


def plays(page, video):
    """Waits until it has moved on from where it was sought to."""
    return page.locator(video).first.evaluate(
        """video => new Promise(done => {
            video.addEventListener("timeupdate", () => video.currentTime > 1.2 && done(video.videoWidth));
            video.addEventListener("error", () => done(0));
            setTimeout(() => done("It has not played within a minute."), 60_000);
            video.currentTime = 1;
        })"""
    )


def test_a_rejection_is_found_overruled_and_published(page, copy, model, find):
    def doubts_the_pressing(call):
        reply = reading(call, lambda key, said: key != PRESS and is_said(key, said))
        return reply | {"clips": [each | {"explanation": "Nobody presses"} for each in reply["clips"]]}

    model.script["read"] = doubts_the_pressing
    configure(copy, models={"judge": model.settings("stricter")})
    assert aside(api.build, copy).release == "v2"
    question = find(PRESS, "free")["question_id"]

    page.goto("/")
    page.locator("#reasons").get_by_text("The narration does not support the answer").click()
    page.locator(f"a[href^='/questions/{question}']").click()
    expect(page.locator("#verdict")).to_contain_text("Nobody presses")
    page.keyboard.press("p")
    assert plays(page, "video.clip") == 240
    page.keyboard.press("s")
    assert plays(page, "video.source") == 480

    page.get_by_label("Your name").fill("Ana")
    page.get_by_role("button", name="Overrule and accept").click()
    expect(page.get_by_role("status")).to_contain_text("Stored: you accepted")
    assert aside(api.build, copy).release == "v3"
    assert api.sql(
        copy, f"SELECT verified FROM questions WHERE release = 'v3' AND question_id = '{question}'"
    ) == [{"verified": "person"}]
    page.reload()
    expect(page.locator("h1")).to_contain_text("Kept Ana accepted it")


def test_a_rectangle_is_dragged_over_the_frame(page, copy, find):
    page.goto(f"/sources/{find(ZOOM)['source_id']}")
    page.locator(".frame").scroll_into_view_if_needed()
    box = page.locator(".frame img").bounding_box()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 0.8 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 0.2 * box["height"])
    page.mouse.up()
    page.get_by_role("button", name="Save the rectangle").click()
    expect(page.get_by_role("status")).to_contain_text("set in sources.csv")
    assert dict(Project.open(copy).sources[0].roi) == pytest.approx(
        {"x": 0.4, "y": 0.2, "w": 0.5, "h": 0.6}, abs=0.01
    )


def test_no_page_is_wider_than_a_phone(page, find):
    page.set_viewport_size({"width": 360, "height": 740})
    row = find(ZOOM)
    own = (f"/questions/{row['question_id']}", f"/sources/{row['source_id']}")
    for address in ("/", "/questions", "/sources", "/test", "/test?name=A", "/spot-check?name=A", *own):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address


@pytest.mark.parametrize("kind", ["fetal", "chest"])
def test_pictures_load_and_fit_a_phone(visit, request, kind):
    root = request.getfixturevalue(kind)
    rows = api.sql(root, "SELECT DISTINCT ON (status) * FROM candidates ORDER BY question_id")
    own = [f"/questions/{row['question_id']}" for row in rows] + [f"/sources/{rows[0]['source_id']}"]
    page = visit(root, viewport={"width": 360, "height": 740})
    for address in ("/test?name=A", "/spot-check?name=A", *own):
        page.goto(address)
        assert min(page.evaluate("[...document.images].map(each => each.naturalWidth)")) > 0, address
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
