"""Exports of fetal and chest releases, and the remaking of their pictures."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError, SonoforgeError
from sonoforge.tasks.export.formats import FORMATS
from tests.exports.releases import contents, pixels_of, questions_of, republish
from tests.fetal.collections import save, speckle

FOR_FETAL = [name for name in FORMATS if name != "rexsonovqa"]


def exported(root, format="hf", **options):
    return Path(api.export(root, format=format, **options).folder)


def pictures_in(folder):
    return {path.name: path for path in folder.rglob("*") if path.suffix in (".png", ".jpg")}


@pytest.mark.parametrize("format", FOR_FETAL)
def test_pictures_are_exported_on_request_and_otherwise_the_way_to_them(fetal, cli, format):
    told = cli("-C", fetal, "export", "--format", format, "--with-images")
    assert "32 questions of v1 and 32 images" in told.out
    found = pictures_in(fetal / f"exports/v1-{format}-images")
    assert {name: path.read_bytes() for name, path in found.items()} == contents(fetal / "releases/v1/images")

    assert "It has no images" in cli("-C", fetal, "export", "--format", format).err
    bare = fetal / f"exports/v1-{format}"
    own_part = (bare / "README.md").read_text().partition("## The data card")[0]
    assert (pictures_in(bare), "materialize . --images" in own_part) == ({}, True)
    assert "clip" not in own_part


def test_a_harness_has_a_task_for_each_fetal_task_with_the_prompt_for_images(fetal):
    data = exported(fetal, "inspect") / "data"
    row = json.loads((data / "test_visual_grounding.jsonl").read_text().splitlines()[0])
    (message,) = json.loads(row["prompts"])["image"]
    assert message["content"].startswith("This is a fetal ultrasound image.")
    assert (data / "test_plane_identification.jsonl").is_file()


@pytest.mark.parametrize("format", FOR_FETAL)
def test_a_blind_test_set_holds_nothing_of_the_labels(fetal, tmp_path, format):
    before = contents(exported(fetal, format, with_clips=True, hide_answers=True, out=tmp_path / "one"))
    republish(
        fetal,
        lambda q: {
            "answer_index": 0,
            "answer": q.options[0],
            "evidence": "x",
            "source_uri": "x",
            "revision": "x",
        },
    )
    assert (
        contents(exported(fetal, format, with_clips=True, hide_answers=True, out=tmp_path / "two")) == before
    )


def test_every_turn_of_a_case_is_exported_in_order_with_its_pictures(chest):
    folder = exported(chest, with_clips=True) / "data/test"
    rows = pq.read_table(folder / "metadata.parquet").to_pylist()
    questions = {each.question_id: each for each in questions_of(chest)}
    assert {row["question_id"] for row in rows} == questions.keys()
    for row in rows:
        if row["turn"]["stage"] == "opening":
            case = row["question_id"]
        names = [name for slot in "1234" if (name := row[f"picture_{slot}_file_name"])]
        assert (row["turn"]["case_id"], row["turn"]["pictures"]) == (case, names)
        assert [(folder / name).read_bytes() for name in names] == [
            (chest / "releases/v1" / name).read_bytes()
            for name in questions[row["question_id"]].turn.pictures
        ]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("fetal", {"format": "rexsonovqa"}, "no place for an image"),
        ("chest", {"format": "rexsonovqa"}, "no place for an image"),
        ("chest", {"format": "inspect"}, "`sonoforge eval` holds it"),
        ("chest", {"format": "lmms-eval"}, "`sonoforge eval` holds it"),
        ("chest", {"format": "hf", "hide_answers": True}, "later turns give away"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(request, kind, options, message):
    root = request.getfixturevalue(kind)
    with pytest.raises(InputError, match=message):
        api.export(root, **options)
    assert not (root / "exports").exists()


def test_a_release_that_has_lost_a_picture_is_neither_exported_nor_materialized(chest):
    assert api.materialize(chest).missing == 0
    next((chest / "releases/v1/images").glob("*.jpg")).unlink()
    with pytest.raises(SonoforgeError, match="missing from the release"):
        exported(chest, with_clips=True)
    with pytest.raises(SonoforgeError, match="has lost 1 of"):
        api.materialize(chest)


def test_chest_pictures_are_not_remade(chest):
    folder = exported(chest)
    assert "--format hf --with-images" in (folder / "README.md").read_text()
    with pytest.raises(InputError, match="--with-images"):
        api.materialize(chest, folder)


@pytest.mark.parametrize("blind", [False, True])
def test_fetal_pictures_are_redrawn_with_their_masks_and_boxes(fetal, blind):
    folder = exported(fetal, hide_answers=blind)
    assert api.materialize(fetal, folder).made == 32
    remade = pictures_in(folder)
    for name, path in pictures_in(fetal / "releases/v1").items():
        assert (pixels_of(remade[name]) == pixels_of(path)).all()
    remade[name].write_text("version https://git-lfs")
    assert api.materialize(fetal, folder).made == 1


def test_originals_are_found_by_content_and_others_are_reported(fetal, tmp_path, cli):
    folder, copies = exported(fetal), shutil.copytree(fetal / "own/planes", tmp_path / "copies")
    with pytest.raises(InputError, match="--images FOLDER"):
        api.materialize(tmp_path, folder)
    renamed, changed, *_ = sorted(copies.rglob("*.png"))
    renamed.rename(copies / "another name.png")
    save(changed, speckle("another"))
    told = cli("-C", tmp_path, "materialize", folder, "--images", copies)
    assert told.status == 3
    assert "15 same, 4 gone, 1 changed" in told.out
    assert len(pictures_in(folder)) == 15
