"""A kind that the product has never heard of goes through every command, and through the review app."""

import base64
import html
import json
import re
import shutil
from pathlib import Path

import cv2
import pyarrow.parquet as pq
import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.kinds import KINDS
from sonoforge.schemas.record import grouped
from tests.commands.review.serving import served
from tests.exports.releases import pixels_of
from tests.fetal.collections import save, speckle
from tests.images.projects import causes, image_project
from tests.kinds.toy import SHAPES

MARKERS = {
    "cross": cv2.MARKER_CROSS,
    "square": cv2.MARKER_SQUARE,
    "triangle": cv2.MARKER_TRIANGLE_UP,
    "diamond": cv2.MARKER_DIAMOND,
}
"""The kind does not know the last one."""


@pytest.fixture(scope="module", autouse=True)
def _listed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(KINDS, "toy", "tests.kinds.toy:ToyKind")
        yield


def draw(folder, shape, number):
    picture = speckle(shape, number)
    if shape == "circle":
        cv2.circle(picture, (40, 40), 20, 255, 3)
    else:
        cv2.drawMarker(picture, (40, 40), 255, MARKERS[shape], 40, 3)
    save(folder / shape / f"{number}.png", picture)


@pytest.fixture(scope="module")
def built(tmp_path_factory, _listed):
    root = image_project(tmp_path_factory.mktemp("toy") / "project", "toy")
    for shape in ("circle", *MARKERS):
        for number in range(1 if shape == "diamond" else 6):
            draw(root / "shapes", shape, number)
    api.add(root, root / "shapes")
    return root, api.build(root)


@pytest.fixture
def toy(built, tmp_path):
    return shutil.copytree(built[0], tmp_path / "toy")


def questions(root):
    return api.sql(root, "FROM questions WHERE release = 'v1' ORDER BY question_id")


def test_it_is_built_in_balanced_sets_that_pass_the_gate(built):
    root, result = built
    assert (result.release, result.screening.gate.verdict, result.model_calls) == ("v1", "pass", 0)
    sets = grouped(questions(root), lambda row: row["set_id"]).values()
    assert len(sets) == 6
    for members in sets:
        assert sorted(row["answer"] for row in members) == sorted(members[0]["options"])
    for row in questions(root):
        assert api.why(root, row["question_id"]).source.uri.split("/")[1] == row["answer"].lower()
    assert api.verify(root).ok
    assert "24 questions about 24 images" in (root / "releases/v1/README.md").read_text()
    assert api.build(root).release is None


def test_the_commands_tell_of_it(toy, cli):
    assert 'toy.py does not have "diamond"' in cli("-C", toy, "why", "diamond/0.png").out
    assert SHAPES.question in cli("-C", toy, "why", questions(toy)[0]["question_id"]).out
    for command in (["rejected"], ["releases"], ["build", "--plan"]):
        told = cli("-C", toy, *command)
        assert told.status == 0, told.err
        assert not re.search("(?i)fetal|chest|video|clip|vocabulary", told.out + told.err)
    with pytest.raises(InputError, match="is not a folder"):
        api.add(toy, toy / "missing")


def test_decisions_and_new_pictures_reach_the_next_release(toy):
    rejected = next(row for row in questions(toy) if row["answer"] == "Circle")
    api.decide(toy, rejected["question_id"], "reject", reviewer="Ana", reason="It is an oval.")
    diamond = api.why(toy, "diamond/0.png").candidate.question_id
    with pytest.raises(InputError, match=r'"Oval" is not a label of shape in toy\.py'):
        api.decide(toy, diamond, "edit", reviewer="Ana", answer="Oval")
    api.decide(toy, diamond, "edit", reviewer="Ana", answer="square")
    for shape, number in (("circle", 6), ("circle", 7), ("cross", 6), ("triangle", 6)):
        draw(toy / "shapes", shape, number)
    assert api.build(toy).release == "v2"
    changes = api.diff(toy, "v1", "v2")
    assert [each.question_id for each in changes.removed] == [rejected["question_id"]]
    assert causes(changes.removed) == {"rejected"}
    assert {each.question_id: each.answer for each in changes.added}[diamond] == "Square"
    assert len(changes.added) == 5


def test_a_model_is_evaluated_on_its_pictures_and_reported(toy, model):
    keys = {
        pixels_of(toy / "releases/v1" / row["file_name"]).tobytes(): row["answer"] for row in questions(toy)
    }

    def answer(call):
        (url,) = re.findall(r"base64,([^\"]+)", json.dumps(call.body))
        (file := toy / "shown").write_bytes(base64.b64decode(url))
        key = keys[pixels_of(file).tobytes()]
        return next(letter for letter, option in call.options.items() if option == key)

    model.script["other"] = answer
    result = api.evaluate(toy, model=model.settings())
    assert (result.questions, result.pending) == (24, 0)
    assert "This is a geometry image." in model.calls[0].text
    (row,) = api.report(toy).sections[0].models
    assert row.score == 1
    assert "scripted" in next((toy / "reports/v1").glob("*.html")).read_text()


def test_it_is_exported_and_its_pictures_are_remade(toy):
    folder = Path(api.export(toy, format="hf").folder)
    (table,) = folder.rglob("*.parquet")
    assert sorted(pq.read_table(table)["question_id"].to_pylist()) == [
        row["question_id"] for row in questions(toy)
    ]
    assert api.materialize(toy, folder).made == 24
    for remade in folder.rglob("*.png"):
        assert (pixels_of(remade) == pixels_of(toy / "releases/v1/images" / remade.name)).all()
    harness = Path(api.export(toy, format="inspect", with_clips=True).folder)
    assert len((harness / "data/test_shape.jsonl").read_text().splitlines()) == 24


def test_the_review_app_shows_it(toy):
    row, unknown = questions(toy)[0], api.why(toy, "diamond/0.png").candidate
    pages = {
        # It comes first, since nobody is tested on a question whose key they have been shown.
        "/test?name=Ana": SHAPES.question,
        "/": "Shape",
        "/questions": row["question_id"],
        f"/questions/{row['question_id']}": SHAPES.question,
        f"/questions/{unknown.question_id}": '<option value="Triangle">',
        "/sources": "25 images",
        f"/sources/{row['source_id']}": row["question_id"],
        "/spot-check?name=Ana": SHAPES.question,
    }
    pictures = {}
    with served(toy) as app:
        for address, expected in pages.items():
            page = app.get(address, follow_redirects=True)
            assert (page.status_code, expected in page.text) == (200, True), address
            assert not re.search("(?i)fetal|chest|clip|video|vocabulary", page.text), address
            shown = [app.get(html.unescape(each)) for each in re.findall(r'<img src="([^"]*)"', page.text)]
            assert {each.status_code for each in shown} <= {200}, address
            pictures[address] = [each.content for each in shown]
    assert (
        pictures[f"/questions/{row['question_id']}"][0]
        == (toy / "releases/v1" / row["file_name"]).read_bytes()
    )
    assert all(pictures[address] for address in pages if address not in ("/", "/questions", "/sources"))
