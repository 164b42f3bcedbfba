import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from sonoforge import api
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reviews import read_reviews
from tests.commands.review.serving import served

ZOOM, PRESS = "Zoom in to inspect a small detail", "Press down to flatten the vessel"
SCRIPT = "<script>alert(1)</script>"


def links(page):
    return {html.unescape(each).partition("#")[0] for each in re.findall(r'(?:href|src)="([^"]*)"', page)} - {
        ""
    }


def listed(page):
    return re.findall(r'<a href="/questions/(\w+)', page.text)


def field(page, name):
    return re.search(rf'name="{name}" value="([^"]*)"', page.text)[1]


def decide(app, row, action, reviewer="Ana", **fields):
    form = {"action": action, "reviewer": reviewer, "revision": row["revision"], **fields}
    return app.post(f"/questions/{row['question_id']}", data=form)


@pytest.mark.slow
def test_every_link_is_to_the_app_itself_and_answers(app):
    seen, due = set(), {"/"}
    while due:
        address = due.pop()
        assert address.startswith("/")
        # The same page under other filters tells nothing new, and each video takes a cut.
        name = address.partition("?")[0] if address.startswith(("/questions/", "/next")) else address
        name = name.rpartition("/")[2] if name.startswith("/media") else name
        if name not in seen:
            seen.add(name)
            page = app.get(address, follow_redirects=True)
            assert page.status_code == 200, address
            due |= links(page.text) if "html" in page.headers["content-type"] else set()
    assert {"clip.mp4", "source.mp4", "/test", "/spot-check"} < seen
    assert any(each.startswith("/calls/") for each in seen)


def test_each_figure_of_the_overview_is_the_length_of_its_list(app):
    figures = re.findall(r'<a href="(/questions[^"]*)">(\d+)', app.get("/").text)
    assert len(figures) > 10
    for address, count in figures:
        assert len(listed(app.get(html.unescape(address)))) == int(count), address


def test_search_and_filters_are_in_the_address(app, find):
    assert listed(app.get("/questions?q=ZOOM+detail&format=free")) == [find(ZOOM, "free")["question_id"]]
    assert listed(app.get("/questions", params={"q": "' OR 1=1 --"})) == []
    assert listed(app.get("/questions?page=99")) == listed(app.get("/questions"))
    wrong = app.get("/questions?status=lost")
    assert (wrong.status_code, "status" in wrong.text) == (400, True)


def test_a_question_shows_its_narration_revisions_votes_and_set(app, find):
    page = app.get(f"/questions/{find(PRESS)['question_id']}").text
    assert "<mark>Next I press down, to flatten the vessel.</mark>" in page
    assert "<del>Use M-mode</del>" in page
    assert "Press down is what people usually do" in page
    member = app.get(f"/questions/{find(ZOOM)['question_id']}").text
    assert len({each for each in links(member) if each.endswith("clip.mp4")}) == 4


def test_a_clip_can_be_sought_and_is_the_published_one(app, copy, find):
    row = find(ZOOM)
    part = app.get(f"/media/{row['question_id']}/clip.mp4", headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (
        206,
        (copy / "releases/v1" / row["file_name"]).read_bytes()[100:200],
    )


def test_what_people_type_stays_text(app, find):
    row = find(ZOOM, "free")
    assert decide(app, row, "edit", SCRIPT, question=SCRIPT, answer=ZOOM, note=SCRIPT).status_code == 303
    for address in (f"/questions/{row['question_id']}", f"/questions?q={SCRIPT}", f"/test?name={SCRIPT}"):
        page = app.get(address).text
        assert (SCRIPT in page, "&lt;script&gt;" in page) == (False, True)


def test_a_refused_decision_keeps_what_was_typed(app, copy, find):
    row = find(ZOOM, "free")
    changed = decide(app, row | {"revision": "older"}, "reject", note="A long reason")
    assert (changed.status_code, "has changed" in changed.text, "A long reason" in changed.text) == (
        400,
        True,
        True,
    )
    assert read_reviews(copy) == []


@pytest.mark.parametrize("action", ["accept", "undo", "edit"])
def test_nobody_overrules_a_decision_that_was_not_on_their_page(app, copy, find, action):
    row = find(ZOOM, "free")
    decide(app, row, "accept", "Ana", decisions=0)
    assert decide(app, row, "accept", "Ben", decisions=0).status_code == 303
    decide(app, row, "reject", "Ben", decisions=2, note="Wrong key")
    late = decide(app, row, action, "Ana", decisions=2, question="Which?", answer=ZOOM)
    assert (late.status_code, "Ben has just decided" in late.text, field(late, "decisions")) == (
        400,
        True,
        "3",
    )
    assert read_reviews(copy)[-1].note == "Wrong key"


def test_the_queue_passes_over_the_twin_of_a_rejected_key(app, find):
    row, form = find(ZOOM, "free"), {"action": "reject", "reviewer": "Ana", "note": "Wrong key"}
    sent = app.post(f"/questions/{row['question_id']}?review=open", data=form | {"revision": row["revision"]})
    assert sent.headers["location"].startswith("/next")
    assert find(ZOOM)["question_id"] not in listed(app.get("/questions?review=open"))


@pytest.mark.slow
def test_reviewers_at_once_lose_nothing_even_during_a_build(app, copy):
    rows = api.sql(copy, "FROM candidates WHERE status = 'kept'")
    with ThreadPoolExecutor(4) as pool, Project.open(copy).writing():
        work = [pool.submit(decide, app, row, "accept", name) for row in rows for name in ("Ana", "Ben")]
        assert {each.result().status_code for each in work} == {303}
    assert len(read_reviews(copy)) == 2 * len(rows)
    with ThreadPoolExecutor(1) as pool:
        build, statuses = pool.submit(api.build, copy), set()
        while not build.done():
            statuses.add(app.get(f"/questions/{rows[0]['question_id']}").status_code)
    assert (statuses, build.result().release, "Release v2" in app.get("/").text) == ({200}, "v2", True)


@pytest.mark.slow
def test_a_corrected_rectangle_goes_into_sources_csv_and_the_next_clips(app, copy, find):
    address = f"/sources/{find(PRESS)['source_id']}"
    assert app.post(address, data={"action": "set", "x": 60, "y": 0, "w": 50, "h": 9}).status_code == 400
    assert app.post(address, data={"action": "set", "x": 45, "y": 20, "w": 40, "h": 60}).status_code == 303
    api.build(copy)
    assert find(PRESS)["roi"] == {"x": 0.45, "y": 0.2, "w": 0.4, "h": 0.6}
    app.post(address, data={"action": "clear"})
    assert [row.roi for row in Project.open(copy).sources] == [None, None]


def take_test(app, copy, name, right):
    keys = {row["question_id"]: row["answer_index"] for row in api.sql(copy, "FROM questions")}
    address, count = f"/test?name={name}", 0
    while 'name="reply"' in (page := app.get(address)).text:
        assert "key" not in re.sub(r"data-key|keys\.js", "", page.text)
        question = field(page, "question_id")
        reply = "ABCD"[(keys[question] + (not right)) % 4]
        app.post(address, data={"question_id": question, "revision": field(page, "revision"), "reply": reply})
        count += 1
    return count, page.text


def test_people_take_the_test_and_are_in_the_report(app, copy, cli):
    count, _ = take_test(app, copy, "Ana", right=True)
    again, page = take_test(app, copy, "Ben", right=False)
    assert count == again > 1
    assert 'id="agreement"' in page
    rows = cli("-C", copy, "report", "v1").out.splitlines()
    assert "100.0" in next(row for row in rows if "Ana" in row)
    assert " 0.0" in next(row for row in rows if "Ben" in row)


@pytest.mark.slow
def test_nobody_is_asked_for_a_key_that_they_have_read(app, copy, find):
    take_test(app, copy, "Ana", right=True)
    assert 'name="reply"' in app.get("/test?name=Ben&format=free").text
    assert 'name="reply"' not in app.get("/test?name=Ana&format=free").text
    everything, _ = take_test(app, copy, "Ben", right=True)
    decide(app, find(ZOOM, "free"), "accept", "Cem")
    api.build(copy)
    assert take_test(app, copy, "Cem", right=True)[0] == everything - 1


@pytest.mark.slow
def test_a_spot_check_hides_the_verdict_and_reaches_the_data_card(app, copy):
    address = "/spot-check?name=Ana&size=3"
    for verdict in ("wrong", "right", "right"):
        page = app.get(address)
        assert not re.search("kept|rejected|/questions/", page.text)
        form = {name: field(page, name) for name in ("question_id", "revision")}
        app.post(address, data=form | {"verdict": verdict})
    assert "has checked all 3" in app.get(address).text
    api.build(copy)
    assert re.search(r"\| (Kept|Rejected) \| 1 of [123] \|", (copy / "releases/v2/README.md").read_text())


def test_a_spot_check_says_that_a_correction_waits(app, copy):
    address = "/spot-check?name=Ana&size=3"
    page = app.get(address)
    assert "waits for the next build" not in page.text
    api.decide(copy, field(page, "question_id"), "edit", reviewer="Bo", answer="Tilt to avoid a rib")
    assert "A correction of it waits for the next build" in app.get(address).text


def test_a_project_that_was_never_built_has_every_page(project):
    with served(project) as app:
        for address in ("/", "/questions", "/sources", "/test?name=Ana", "/spot-check?name=Ana", "/next"):
            assert app.get(address, follow_redirects=True).status_code == 200


@pytest.mark.parametrize(
    "address", ["/questions/nothing", "/sources/nothing", "/calls/nothing", "/media/x/clip.mp4"]
)
def test_what_is_not_there_is_said_to_be_missing(app, address):
    page = app.get(address)
    assert (page.status_code, 'role="alert"' in page.text) == (404, True)
