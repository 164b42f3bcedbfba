"""The review app and `decide` on fetal and chest projects."""

import html
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Mode
from sonoforge.tasks.review import exam
from sonoforge.warehouse.releases import find_release
from sonoforge.warehouse.reviews import read_reviews, read_spot_marks
from tests.commands.review.serving import served
from tests.commands.review.test_pages import decide, field, links, listed
from tests.fetal.collections import HEAD, save, speckle
from tests.projects import configure

PLANE = "status = 'kept' AND question_type = 'plane_identification'"
CASE = "status = 'kept' AND question_type = 'cardiomegaly' AND turn.stage = 'opening'"
LEFT_OVER = "reason = 'surplus' AND question_type = 'cardiomegaly'"


@pytest.fixture(params=["fetal", "chest"])
def either(request):
    return request.getfixturevalue(request.param)


def rows(root, where, release="v1"):
    joined = "candidates JOIN (SELECT DISTINCT source_id, uri FROM sources) USING (source_id)"
    return api.sql(root, f"FROM {joined} WHERE release = '{release}' AND {where} ORDER BY question_id")


def page_of(app, row):
    return app.get(f"/questions/{row['question_id']}")


def pictures(app, text):
    return [app.get(html.unescape(each)).content for each in re.findall(r'<img src="([^"]*)"', text)]


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


@pytest.mark.slow
def test_every_page_answers_and_speaks_of_images(either):
    seen, due = set(), {"/", "/test?name=Ana", "/test?name=Ana&mode=blind", "/spot-check?name=Ana"}
    with served(either) as app:
        while due:
            address = due.pop()
            # One of each sort for each first digit of an id.
            name = re.sub(r"(?<=[0-9a-f])[0-9a-f]{10,}", "", address)
            name = name if name.startswith(("/test", "/spot")) else name.partition("?")[0]
            if name not in seen:
                seen.add(name)
                page = app.get(address, follow_redirects=True)
                assert page.status_code == 200, address
                if "html" in page.headers["content-type"]:
                    assert not re.search("(?i)clip|video|narrat|timeline|rectangle", page.text), address
                    due |= links(page.text)
        source = rows(either, "true")[0]
        assert app.get(f"/media/{source['question_id']}/clip.mp4").status_code == 404
        assert app.post(f"/sources/{source['source_id']}", data={"action": "clear"}).status_code == 409
    assert {"picture", "drawn.png", "original.png"} < {each.rpartition("/")[2] for each in seen}


def test_each_figure_of_the_overview_is_the_length_of_its_list(either):
    with served(either) as app:
        figures = re.findall(r'<a href="(/questions[^"]*)">(\d+)', app.get("/").text)
        assert len(figures) > 10
        for address, count in figures:
            assert len(listed(app.get(html.unescape(address)))) == int(count), address


def test_images_and_questions_are_found_by_file_name(fetal):
    with served(fetal) as app:
        assert "<h1>22 images" in app.get("/sources").text
        assert "<h1>2 images" in app.get("/sources?category=hc18").text
        assert "<h1>1 image<" in app.get("/sources?q=HC18+000_2hc").text
        assert listed(app.get("/questions?q=000_2hc")) == [rows(fetal, "uri LIKE '%2HC%'")[0]["question_id"]]


def test_a_question_shows_its_published_picture_and_its_set(fetal):
    row = rows(fetal, PLANE)[0]
    members = rows(fetal, f"set_id = '{row['set_id']}'")
    files = {
        each["question_id"]: (fetal / "releases/v1" / each["file_name"]).read_bytes() for each in members
    }
    shutil.rmtree(fetal / "own")
    with served(fetal) as app:
        own, *others = pictures(app, page_of(app, row).text)
    assert own == files[row["question_id"]]
    assert sorted(others) == sorted(files.values())


def test_a_rejected_box_is_drawn_from_the_original_for_as_long_as_that_stays(fetal):
    row = rows(fetal, "category = 'hc18'")[0]
    original, before = fetal / "own" / row["uri"], set(fetal.rglob("*.png"))
    with served(fetal) as app:
        (shown,) = map(decoded, pictures(app, page_of(app, row).text))
        red = (shown == (255, 0, 0)).all(axis=2)
        ys, xs = np.nonzero(red)
        assert (xs.min() + 2, ys.min() + 2, xs.max() - 1, ys.max() - 1) == HEAD
        assert (shown[~red] == decoded(original.read_bytes())[~red]).all()
        assert set(fetal.rglob("*.png")) == before

        def problem():
            assert app.get(f"/media/{row['question_id']}/drawn.png").status_code == 409
            assert "<img" not in app.get(f"/sources/{row['source_id']}").text
            return re.search('id="no-picture">(.*?)<', page_of(app, row).text)[1]

        save(original, speckle("another"))
        assert "has changed since the last build" in problem()
        original.unlink()
        assert "is no longer in hc18" in problem()
        (fetal / "sources.csv").write_text("uri,category\n")
        assert "no longer lists hc18" in problem()


@pytest.mark.slow
def test_a_rejection_and_an_edit_take_effect_in_the_next_build(fetal):
    kept = rows(fetal, PLANE + " AND uri LIKE '%patient001%'")
    members = [each for each in kept if each["set_id"] == kept[0]["set_id"]]
    one, other = members[:2]
    rejected = next(each for each in rows(fetal, "status = 'kept'") if each["box"])
    with served(fetal) as app:
        assert f'<option value="{other["answer"]}">' in page_of(app, one).text
        assert decide(app, one, "edit", answer=other["answer"]).status_code == 303
        assert decide(app, other, "edit", answer=one["answer"]).status_code == 303
        assert decide(app, rejected, "reject", note="Blurred").status_code == 303
    assert [each.wording.options for each in read_reviews(fetal)[:2]] == [(), ()]
    assert api.build(fetal).release == "v2"
    now = {each.question_id: each for each in find_release(fetal, "v2").questions()}
    for row, answer in ((one, other["answer"]), (other, one["answer"])):
        question = now[row["question_id"]]
        assert question.options[question.answer_index] == answer
    assert api.why(fetal, rejected["question_id"]).candidate.reason == "rejected_by_person"

    for row in (one, other, rejected):
        api.decide(fetal, row["question_id"], "undo", reviewer="Ana")
    api.build(fetal)
    assert {(each["question_id"], each["answer"]) for each in rows(fetal, "status = 'kept'", "v3")} == {
        (each["question_id"], each["answer"]) for each in rows(fetal, "status = 'kept'")
    }


@pytest.mark.slow
def test_an_acceptance_overrules_a_check_on_the_picture(fetal):
    configure(fetal, masks={"max_hidden": 0.001})
    api.build(fetal)
    hidden = rows(fetal, "reason = 'too_much_masked' AND uri LIKE '%patient001_ALG%'", "v2")
    assert len(hidden) == 4
    with served(fetal) as app:
        assert not decoded(pictures(app, page_of(app, hidden[0]).text)[0])[:9, :12].any()
        for row in hidden:
            assert decide(app, row, "accept").status_code == 303
    api.build(fetal)
    assert [each["question_id"] for each in rows(fetal, PLANE, "v3")] == [r["question_id"] for r in hidden]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"answer": "Fetal femur plain"}, 'Did you mean "Fetal femur plane"'),
        ({"answer": "fetal_abdomen"}, "changes nothing"),
        ({"answer": "Fetal femur plane", "question": "What is this?"}, "a new answer, and nothing else"),
        ({"answer": "Fetal femur plane", "wrong": ["a", "b", "c"]}, "a new answer, and nothing else"),
        ({}, "a new answer, and nothing else"),
    ],
)
def test_a_fetal_edit_gives_another_label_of_its_task(fetal, edit, message):
    row = rows(fetal, "answer = 'Fetal abdomen plane'")[0]
    with pytest.raises(InputError, match=message):
        api.decide(fetal, row["question_id"], "edit", reviewer="Ana", **edit)
    assert read_reviews(fetal) == []


def test_a_case_shows_its_steps_and_every_turn(chest):
    row, release = rows(chest, CASE)[0], find_release(chest, "v1")
    turns = [each for each in release.questions() if each.turn.case_id == row["question_id"]]
    later = [each for each in turns if each.turn.stage != "opening"]
    with served(chest) as app:
        assert len(listed(app.get("/questions"))) == 36
        page = page_of(app, row).text
        assert app.get(f"/questions/{later[0].question_id}").text == page
        assert "Heart over thorax" in page
        assert 'value="edit"' not in page
        for question in later:
            text = re.search(f'id="turn-{question.question_id}">(.*?)</article>', page, re.DOTALL)[1]
            keys = [html.unescape(each) for each in re.findall('<li class="key">(.*?) <span', text)]
            assert keys == [question.options[index] for index in sorted(question.turn.right)]
            assert pictures(app, text) == [(release.folder / n).read_bytes() for n in question.turn.pictures]


def test_a_case_that_was_left_over_is_drawn_while_it_measures_the_same(chest):
    (row,) = rows(chest, LEFT_OVER)
    with served(chest) as app:
        page = page_of(app, row).text
        assert re.findall(r'<img [^>]*alt="(.*?)"', page)[1:] == [
            "What was measured",
            "Heart",
            "Thoracic width",
        ]
        assert len(set(pictures(app, page))) == 4
        masks = chest / "own/films/masks" / row["uri"].rpartition("/")[2].removesuffix(".png")
        shutil.copyfile(masks / "upper mediastinum.png", masks / "heart.png")
        assert "no longer measures as in the last build" in page_of(app, row).text


@pytest.mark.slow
def test_a_decision_on_any_turn_holds_for_its_case(chest, cli):
    rejected = rows(chest, CASE)[0]
    accepted = rows(chest, CASE.replace("cardiomegaly", "rotation"))[0]
    first, second = (
        rows(chest, f"turn.case_id = '{each['question_id']}' AND turn.stage = 'decision'")[0]["question_id"]
        for each in (rejected, accepted)
    )
    with pytest.raises(InputError, match="cannot be edited"):
        api.decide(chest, first, "edit", reviewer="Ana", answer="normal")
    told = cli("-C", chest, "decide", first, "reject", "--reviewer", "Ana", "--reason", "The mask leaks")
    assert "whole case" in told.out
    with served(chest) as app:
        assert decide(app, accepted | {"question_id": second}, "accept").status_code == 303
    assert [each.question_id for each in read_reviews(chest)] == [
        each["question_id"] for each in (rejected, accepted)
    ]
    api.build(chest)
    published = find_release(chest, "v2").questions()
    assert rejected["question_id"] not in {each.turn.case_id for each in published}
    assert accepted["question_id"] in {each.question_id for each in published if each.verified == "person"}


@pytest.mark.slow
def test_a_case_that_waits_to_be_accepted_shows_its_pictures(chest):
    row = rows(chest, CASE)[0]
    with served(chest) as app:
        published = pictures(
            app, page_of(app, row).text.partition('id="conversation"')[2].partition('id="set"')[0]
        )
        configure(chest, review={"accepted_only": True})
        assert api.build(chest).release is None
        page = page_of(app, row).text
        assert "Nobody has accepted it" in page
        assert (
            pictures(app, page.partition('id="conversation"')[2].partition('id="set"')[0]) == published != []
        )


@pytest.mark.slow
def test_a_person_is_asked_single_questions_and_scored_by_their_keys(either):
    release = find_release(either, "v1")
    questions = {each.question_id: each for each in release.questions()}
    expected, address = {}, "/test?name=Ana&mode=image"
    with served(either) as app:
        while 'name="question_id"' in (page := app.get(address)).text:
            question = questions[field(page, "question_id")]
            assert question.turn is None or question.turn.stage == "opening"
            assert pictures(app, page.text) == [(release.folder / question.file_name).read_bytes()]
            assert 'class="key"' not in page.text
            expected[question.question_id] = is_right = len(expected) % 2 == 0
            letter = "ABCD"[(question.answer_index + (not is_right)) % len(question.options)]
            app.post(
                address,
                data={"question_id": question.question_id, "revision": question.revision, "reply": letter},
            )
        assert "Ana (person), image" in page.text
        assert "<img" not in app.get("/test?name=Ben&mode=blind").text
    assert len(expected) > 1
    assert {each["question_id"]: each["score"] for each in api.sql(either, "FROM scores")} == expected


@pytest.mark.parametrize(("letter", "score"), [("A", 1), ("B", 1), ("C", 0)])
def test_either_diagnosis_counts_near_a_threshold(chest, letter, score):
    question = next(each for each in find_release(chest, "v1").questions() if each.turn.stage == "opening")
    turn = question.turn.model_copy(update={"right": (0, 1)})
    run = exam.person_run(chest, "Ana", Mode.IMAGE)
    exam.answer(run, question.model_copy(update={"turn": turn}), letter)
    assert [each.score for each in run.answers().values()] == [score]


@pytest.mark.slow
def test_the_spot_check_looks_alike_for_kept_and_rejected(either):
    address, drafts = "/spot-check?name=Ana&size=6", api.sql(either, "FROM revisions WHERE origin = 'draft'")
    labels = {each["question_id"]: each["answer"] for each in drafts}
    with served(either) as app:
        while 'name="verdict"' in (page := app.get(address)).text:
            form = {name: field(page, name) for name in ("question_id", "revision")}
            assert f"{labels[form['question_id']]}</p>" in page.text
            assert "/picture" not in page.text
            assert decoded(pictures(app, page.text)[0])[:9, :12].any()
            app.post(address, data=form | {"verdict": "right"})
    assert sorted(each.was_kept for each in read_spot_marks(either)) == [False] * 2 + [True] * 4
