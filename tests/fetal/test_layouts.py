import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.fetal import FetalTask
from sonoforge.tasks.fetal.layouts.finding import read_collection
from sonoforge.tasks.fetal.regions import boxes_of
from tests.fetal import collections as made
from tests.fetal.collections import HEIGHT, MAKERS, WIDTH, block, save, write


def texts(image):
    return [label.text for label in image.labels]


def boxes(collection, image):
    labels = [label for label in image.labels if label.region]
    rects = boxes_of(Path(collection.folder), [label.region for label in labels], WIDTH, HEIGHT)
    windows = (rect.window(WIDTH, HEIGHT) for rect in rects)
    return {
        label.text: (columns.start, rows.start, columns.stop, rows.stop)
        for label, (rows, columns) in zip(labels, windows, strict=True)
    }


def append(table, *lines):
    write(table, *table.read_text().splitlines(), *lines)


@pytest.mark.parametrize("layout", MAKERS)
def test_each_layout_is_read_whatever_its_case_and_litter(tmp_path, layout):
    clean = read_collection(MAKERS[layout](tmp_path, 12))
    assert (clean.layout, len(clean.images)) == (layout, 12)
    assert clean.phantom == (layout in ("natalia", "fpus23"))
    assert all(
        image.labels and not image.problem and (tmp_path / image.path).is_file() for image in clean.images
    )
    for path in sorted(tmp_path.rglob("*"), reverse=True):
        write(path.with_name(f"._{path.name}"), "litter")
        path.rename(path.with_name(path.name.swapcase()))
    write(tmp_path / "__MACOSX" / "Images" / "a.png", "litter")
    changed = read_collection(tmp_path)
    assert {image.path.lower(): texts(image) for image in changed.images} == {
        image.path.lower(): texts(image) for image in clean.images
    }
    assert all((tmp_path / image.path).is_file() for image in changed.images)


@pytest.mark.parametrize("layout", MAKERS)
def test_a_missing_image_stays_listed(tmp_path, layout):
    before = read_collection(MAKERS[layout](tmp_path))
    (tmp_path / before.images[0].path).unlink()
    assert read_collection(tmp_path) == before


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("hc18", {"head": made.HEAD}),
        ("focus", made.FOCUS_BOXES),
        ("fass", made.FASS_BOXES),
        ("fpus23", made.FPUS_BOXES),
    ],
)
def test_structures_lie_where_they_were_drawn(tmp_path, layout, expected):
    collection = read_collection(MAKERS[layout](tmp_path))
    assert all(boxes(collection, image) == expected for image in collection.images)


def test_bad_rows_are_problems_of_their_own(tmp_path):
    table = made.make_fetal_planes_db(tmp_path, 2) / "FETAL_PLANES_DB_data.csv"
    save(tmp_path / "Images" / "unlisted.png", block((0, 0, 5, 5)))
    append(
        table,
        "../../outside;3;Other;Not A Brain;;;1",
        ";3;Other;Not A Brain;;;1",
        "a;3;Other;Not A Brain;;;maybe",
        "b;3;Fetal femur;Trans-thalamic;;;1",
        "Patient00001_Plane1_1_of_1;1;Fetal thorax;Not A Brain;;;1",
        "Patient00001_Plane2_1_of_1;1;Fetal femur;Not A Brain;;;0",
    )
    images = {image.path: image for image in read_collection(tmp_path).images}
    assert "not a file inside" in images[f"{table.name} line 4"].problem
    assert "line 5: Image_name is empty" in images[f"{table.name} line 5"].problem
    assert 'line 6: Train is "maybe"' in images["Images/a.png"].problem
    assert "line 7: Plane is" in images["Images/b.png"].problem
    assert texts(images["Images/Patient00001_Plane1_1_of_1.png"]) == ["Fetal abdomen", "Fetal thorax"]
    assert "splits test and train" in images["Images/Patient00001_Plane2_1_of_1.png"].problem
    assert images["Images/unlisted.png"].labels == ()


def test_african_patients_are_numbered_per_centre(tmp_path):
    images = read_collection(made.make_african_planes(tmp_path)).images
    assert {(image.group, image.split) for image in images} == {
        ("Algeria-1", "train"),
        ("Malawi-1", "train"),
        ("Algeria-2", "test"),
        ("Malawi-2", "test"),
    }


def test_hc18_groups_examinations_and_lists_its_test_set_without_labels(tmp_path):
    images = read_collection(made.make_hc18(tmp_path, 3, unannotated=1)).images
    assert [(image.group, image.split, texts(image)) for image in images] == [
        ("test-0", "test", []),
        *[("train-0", "train", ["head"])] * 2,
        ("train-1", "train", ["head"]),
    ]
    assert len(read_collection(tmp_path / "training_set").images) == 3


def test_focus_keeps_its_splits(tmp_path):
    images = read_collection(made.make_focus(tmp_path, 3)).images
    assert [image.split for image in images] == ["test", "train", "validation"]


def test_fass_reads_converted_masks_before_the_pickle(tmp_path):
    arrays = made.make_fass(tmp_path, 2) / "ARRAY_FORMAT"
    moved = dict.fromkeys(made.FASS_BOXES, (1, 2, 30, 40))
    np.savez(arrays / "P01_IMG1.npz", **{name: block(box) for name, box in moved.items()})
    for name, box in moved.items():
        save(arrays / "P01_IMG2" / f"{name}.png", block(box))
    collection = read_collection(tmp_path)
    assert [(image.group, boxes(collection, image)) for image in collection.images] == [("P1", moved)] * 2


def test_natalia_gives_planes_and_conformity(tmp_path):
    append(made.make_natalia(tmp_path, 6) / "resume.csv", "x.jpeg,Z,Heart standard plane,5,")
    first, *_, last, wrong = read_collection(tmp_path).images
    assert texts(first) == ["Biparietal standard plane", "standard plane"]
    assert [(label.task, label.text) for label in last.labels] == [(FetalTask.CONFORMITY, "no plane")]
    assert first.group == last.group == "Obstetrics Exam - 02-May-2024_800_AM"
    assert "has the value 2, not 5" in wrong.problem


def test_fpus23_takes_boxes_from_one_copy_and_no_plane_from_an_absent_tag(tmp_path):
    (file,) = made.make_fpus23(tmp_path, 4, streams=1).glob("annos/*/*/*.xml")
    file.write_text(file.read_text().replace('xtl="5"', 'xtl="6"'))
    first, *_, last = read_collection(tmp_path).images
    assert sorted(texts(first)) == sorted(["hdvb", "Head_plane", *made.FPUS_BOXES])
    assert sorted(texts(last)) == sorted(["hdvb", *made.FPUS_BOXES])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("<annotations>", '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;', "entities"),
        ("</annotations>", "", "cannot be read as XML"),
        ('xtl="5"', 'xtl="nan"', 'image 1: xtl of the box is "nan"'),
        ('xtl="5"', 'xtl="5" rotation="30"', "rotated"),
        ("frame_000000", "../../../frame", "not a file inside"),
    ],
)
def test_a_bad_stream_leaves_the_others(tmp_path, old, new, words):
    shutil.rmtree(made.make_fpus23(tmp_path, 2, streams=2) / "annos")
    file = min(tmp_path.rglob("*.xml"))
    file.write_text(file.read_text().replace(old, new))
    images = read_collection(tmp_path).images
    assert [words in image.problem for image in images if image.problem] == [True]
    assert [image.group for image in images if image.labels] == ["stream_hdvf_sweep0_h"]


def test_a_collection_that_cannot_be_read_says_why(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_collection(tmp_path / "gone")
    with pytest.raises(InputError, match="no known layout"):
        read_collection(tmp_path)
    write(tmp_path / "FETAL_PLANES_DB_data.xlsx", "")
    with pytest.raises(InputError, match="xlsx line 1: there is no header"):
        read_collection(tmp_path)
    with pytest.raises(InputError, match="fetal_planes_db and hc18"):
        read_collection(made.make_hc18(tmp_path))


def test_real_planes(shared):
    collection = read_collection(shared / "images/fetal/fetal_planes_db")
    assert Counter(text for image in collection.images for text in texts(image)) == {
        **dict.fromkeys(["Fetal abdomen", "Fetal femur", "Fetal thorax", "Maternal cervix"], 2),
        **dict.fromkeys(["Trans-cerebellum", "Trans-thalamic", "Fetal brain", "Other"], 1),
    }
    assert {image.split for image in collection.images} == {"test"}
    assert all(Path(collection.folder, image.path).is_file() for image in collection.images)


def test_real_heads_fit_their_published_circumference(shared):
    folder = shared / "images/fetal/hc18"
    rows = (
        line.split(",")
        for line in (folder / "training_set_pixel_size_and_HC.csv").read_text().split("\n")[1:7]
    )
    published = {name: float(length) / float(pixel) for name, pixel, length in rows}
    images = read_collection(folder).images
    assert len({image.group for image in images}) == 5
    for image in images:
        (box,) = boxes_of(folder, [image.labels[0].region], 800, 540)
        assert np.pi * (box.w * 800 + box.h * 540) / 2 == pytest.approx(
            published[Path(image.path).name], rel=0.03
        )


def test_real_phantom_annotations_load_without_their_frames(shared):
    images = read_collection(shared / "images/fetal/fpus23_annotations").images
    counts = Counter(text for image in images for text in texts(image))
    assert counts == {"hdvb": 361, "abdomen": 361, "arm": 485, "head": 16, "Abd_plane": 42}
