from importlib.resources import files

import pytest
import yaml

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.fetal import FetalTask, FetalVocabulary
from sonoforge.schemas.labels import Region
from sonoforge.tasks.fetal.layouts.finding import find_collections, read_collection
from tests.fetal import collections as made
from tests.fetal.collections import MAKERS, write

VOCABULARY = FetalVocabulary.model_validate(
    yaml.safe_load(files("sonoforge.warehouse").joinpath("templates/fetal/vocabulary.yaml").read_text())
)


def touch(folder, *paths):
    for path in paths:
        write(folder / path, "never opened")
    return folder


def mapped(folder, *lines):
    return read_collection(write(folder / "mapping.yaml", "format: 1", *lines))


def summary(collection):
    return [
        image.problem or (image.path, image.group, image.split, *(label.text for label in image.labels))
        for image in collection.images
    ]


@pytest.fixture
def drafted(tmp_path_factory):
    def read(path):
        (found,) = find_collections(path, VOCABULARY)
        collection = read_collection(write(tmp_path_factory.mktemp("project") / "draft.yaml", found.draft))
        assert collection.phantom is None
        return collection

    return read


def test_a_table_with_every_kind_of_value(tmp_path):
    touch(tmp_path, "data/A/1.JPG", "data/B/1.dcm")
    write(
        tmp_path / "data/t.csv",
        "Site;ID;Who;Fold;Finding",
        "A;1;7;1;0",
        "B;1.0;7;2;Odd",
        "B;2;7;3;",
        "B;3;;1;",
        "B;4;8;;NA",
    )
    collection = mapped(
        tmp_path,
        "folder: data",
        "title: Ours",
        "phantom: no",
        "licence: CC0",
        "table: t.csv",
        'image: "{site}/{id}"',
        'group: "{site}-{who}"',
        "split: {column: fold, values: {1: Training, 2: held out}}",
        "diagnosis: {column: finding, values: {0: normal}}",
        "view_conformity: {constant: standard plane}",
    )
    assert (collection.title, collection.phantom, collection.licence) == ("Ours", False, "CC0")
    first, second, no_split, no_group, unlabelled = summary(collection)
    assert first == ("A/1.JPG", "A-7", "train", "standard plane", "normal")
    assert second == ("B/1.dcm", "B-7", "held_out", "standard plane", "Odd")
    assert 't.csv line 4: "3" names no split' in no_split
    assert "t.csv line 5: its group is empty" in no_group
    assert unlabelled == ("B/4", "B-8", None, "standard plane")


def test_paths_give_labels_groups_splits_and_masks(tmp_path):
    touch(tmp_path, "val/benign/P7_a.png", "val/benign/P7_a_mask.png", "val/benign/P7_a_old.png", "stray.png")
    collection = mapped(
        tmp_path,
        'image: "{set}/{class}/P{patient}_*"',
        'exclude: "*_old"',
        "group: patient",
        "split: set",
        "diagnosis: class",
        'visual_grounding: {mask: "{set}/{class}/{stem}_mask", parts: {1: liver, 2: stomach}}',
    )
    stray, image = summary(collection)
    assert "stray.png: it does not fit" in stray
    assert image == ("val/benign/P7_a.png", "7", "validation", "benign", "liver", "stomach")
    assert collection.images[1].labels[2].region == Region(mask="val/benign/P7_a_mask.png", part="2")


def test_rows_of_boxes_join_on_their_image(tmp_path):
    write(
        tmp_path / "t.csv",
        "file;what;x;y;w;h",
        "P1_a.png;liver;1;2,5;10;20",
        "P1_a.png;vein;5;5;5;5",
        "P1_b.png;liver;1,234;1;1;1",
    )
    image, wrong = mapped(
        tmp_path,
        "table: t.csv",
        "image: file",
        'path_pattern: "P{patient}_*"',
        "group: patient",
        "visual_grounding: {column: what, box: [x, y, w, h]}",
    ).images
    assert [label.region.corners for label in image.labels] == [(1, 2.5, 11, 22.5), (5, 5, 10, 10)]
    assert image.group == "1"
    assert 'line 4: x is "1,234"' in wrong.problem


def test_paths_may_not_leave_the_folder(tmp_path):
    folder = touch(tmp_path, "in/sub/a.png", "b.png") / "in"
    outside = ["../b.png", str(tmp_path / "b.png"), "sub/../../b.png", "C:\\b.png"]
    write(
        folder / "t.csv",
        "file,label",
        *(f"{path},normal" for path in [folder / "sub/a.png", ".\\sub\\a.png", *outside]),
    )
    inside, *others = summary(mapped(folder, "table: t.csv", "image: file", "diagnosis: label"))
    assert inside == ("sub/a.png", None, None, "normal")
    assert ["not a file inside" in problem for problem in others] == [True] * 4


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["diagnosis: lable"], 'labels.csv has no "lable". Did you mean "label"'),
        (["diagnosis: {label}"], "line 4: diagnosis: .*put quotes"),
        (["diagnoses: label"], 'Did you mean "diagnosis"'),
        ([], "no labels are named"),
        (["visual_grounding: {column: label}"], "one of mask, corners and box"),
        (["diagnosis: label", "folder: elsewhere"], "does not exist"),
    ],
)
def test_a_wrong_mapping_says_what_to_change(tmp_path, lines, words):
    with pytest.raises(InputError, match=f"mapping.yaml.*{words}"):
        mapped(made.make_table(tmp_path, 1), "table: labels.csv", "image: file", *lines)


def test_a_parent_gives_each_collection_and_tells_what_it_passed_over(tmp_path):
    expected = [make(tmp_path / name / "unzipped", 4) for name, make in MAKERS.items()]
    expected += [made.make_class_folders(tmp_path / "folders"), made.make_table(tmp_path / "table")]
    made.make_class_folders(tmp_path / "pets", classes=("cats", "dogs"))
    write(tmp_path / "broken" / "African_planes_database.csv", "nothing")
    finds = find_collections(tmp_path, VOCABULARY)
    assert [found.path for found in finds] == sorted(expected)
    assert [found.path.name for found in finds if found.draft] == ["folders", "table"]
    broken, pets = finds[0].notes
    assert "there is no header" in broken
    assert '"cats", "dogs"' in pets


@pytest.mark.parametrize(
    ("layout", "file"), [("fetal_planes_db", "*.csv"), ("hc18", "*.csv"), ("fpus23", "boxes/*/*/*.xml")]
)
def test_a_collection_is_found_from_its_own_file(tmp_path, layout, file):
    (found,) = find_collections(min(MAKERS[layout](tmp_path, 4).glob(file)), VOCABULARY)
    assert (found.path, found.draft) == (tmp_path, None)


def test_a_mapping_in_the_folder_is_used_and_other_yaml_is_not(tmp_path):
    mapped(made.make_class_folders(tmp_path), 'image: "{class}/*"', "diagnosis: class")
    write(tmp_path / "config.yaml", "image: python")
    assert [found.path.name for found in find_collections(tmp_path, VOCABULARY)] == ["mapping.yaml"]


@pytest.mark.parametrize(
    ("pictures", "lines", "group", "split"),
    [
        (
            ["images/a.png"],
            ["Our scans, 2024", "", "file;Patient ID;label;set", "a.png;7;benign;Test"],
            "7",
            "test",
        ),
        (["scans/a.jpg", "masks/a.jpg"], [",image,label,Train", "0,a,benign,1"], None, "train"),
        (["S1/a.png"], ["name,study,label", "a.png,S1,benign"], "S1", None),
        (["x/y/a.png"], ["path,label", "y\\a.png,benign"], None, None),
    ],
)
def test_a_table_is_drafted(tmp_path, drafted, pictures, lines, group, split):
    write(touch(tmp_path, *pictures) / "labels.csv", *lines)
    for path in (tmp_path, tmp_path / "labels.csv"):
        assert summary(drafted(path)) == [(pictures[0], group, split, "benign")]


def test_a_table_set_apart_from_images_in_split_folders_is_drafted(tmp_path, drafted):
    touch(tmp_path, "images/train/a.png", "images/test/b.png")
    table = write(
        tmp_path / "labels/all.csv",
        "file,name,xmin,ymin,xmax,ymax",
        "a.png,liver,1,2,30,40",
        "b.png,liver,1,2,30,40",
    )
    for path in (tmp_path, table):
        collection = drafted(path)
        assert summary(collection) == [
            ("images/test/b.png", None, "test", "liver"),
            ("images/train/a.png", None, "train", "liver"),
        ]
        assert collection.images[0].labels[0].region.corners == (1, 2, 30, 40)


def test_class_folders_are_drafted_with_splits_and_patients_and_without_masks(tmp_path, drafted):
    touch(
        tmp_path,
        "w/train/Patient 1/benign/a.png",
        "w/train/Patient 1/benign/a_Annotation.png",
        "w/test/Patient 2/normal/a.png",
    )
    assert summary(drafted(tmp_path)) == [
        ("test/Patient 2/normal/a.png", "Patient 2", "test", "normal"),
        ("train/Patient 1/benign/a.png", "Patient 1", "train", "benign"),
    ]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["file,label", "a.png,cat", "b.png,dog", "c.png,normal"], "does not tell which task"),
        (["a.png,normal", "b.png,benign"], "has no header"),
        (["file,label", "z.png,normal"], "No column of labels.csv names the pictures"),
    ],
)
def test_what_cannot_be_drafted_gets_an_example(tmp_path, lines, words):
    write(touch(tmp_path, "a.png", "b.png", "c.png") / "labels.csv", *lines)
    with pytest.raises(InputError, match=f"(?s){words}.*format: 1"):
        find_collections(tmp_path, VOCABULARY)


def test_the_real_folders_are_found(shared, drafted):
    finds = find_collections(shared / "images/fetal", VOCABULARY)
    assert [(found.path.name, bool(found.draft)) for found in finds] == [
        ("fetal_planes_db", False),
        ("fpus23_annotations", False),
        ("hc18", False),
        ("natalia_phantom", True),
    ]
    labels = [image.labels[0].text for image in drafted(finds[-1].path).images]
    assert labels == [text for text in made.NATALIA_CLASSES for _ in range(2)]


def test_a_patient_stays_one_however_the_id_is_typed(tmp_path):
    patients = ["12", "012", "12.0", "1.200000e+01", "P3", "p3"]
    write(tmp_path / "t.csv", "file,who", *(f"{index}.png,{who}" for index, who in enumerate(patients)))
    collection = mapped(
        tmp_path, "table: t.csv", "image: file", "group: who", "diagnosis: {constant: normal}"
    )
    assert [image.group for image in collection.images] == ["12"] * 4 + ["P3"] * 2


@pytest.mark.parametrize(
    ("lines", "tasks"),
    [
        (["file,twins,label", "a.png,Yes,brain", "b.png,No,femur"], {FetalTask.PLANE}),
        (["file,is standard", "a.png,Yes", "b.png,No"], {FetalTask.CONFORMITY}),
        (["file,label,x1,y1,x2,y2", "a.png,head,1,1,9,9", "b.png,abdomen,1,1,9,9"], {FetalTask.GROUNDING}),
        (["file,plane,x1,y1,x2,y2", "a.png,head,1,1,9,9", "b.png,abdomen,1,1,9,9"], {FetalTask.PLANE}),
    ],
)
def test_a_draft_takes_no_column_for_a_task_that_it_does_not_label(tmp_path, drafted, lines, tasks):
    write(touch(tmp_path, "a.png", "b.png") / "labels.csv", *lines)
    assert {label.task for image in drafted(tmp_path).images for label in image.labels} == tasks


def test_structures_in_boxes_of_an_unclear_kind_do_not_become_planes(tmp_path):
    write(touch(tmp_path, "a.png") / "labels.csv", "file,label,x,y,w,h", "a.png,head,1,1,9,9")
    with pytest.raises(InputError, match="For boxes, write"):
        find_collections(tmp_path, VOCABULARY)


def test_a_draft_knows_dropped_labels_and_the_split_that_its_folder_names(tmp_path, drafted):
    folder = touch(tmp_path / "training", "brain/a.png", "No plane/b.png", "odd/c.png")
    (found,) = find_collections(folder, VOCABULARY)
    assert found.notes[0].endswith('has no such label as "odd".')
    assert {image.split for image in drafted(folder).images} == {"train"}


def test_a_structure_that_a_row_names_and_does_not_place_is_kept_for_the_record(tmp_path):
    write(tmp_path / "t.csv", "file,what,x,y,w,h", "a.png,liver,1,1,9,9", "a.png,vein,,,,")
    lines = ("table: t.csv", "image: file", "visual_grounding: {column: what, box: [x, y, w, h]}")
    (image,) = mapped(tmp_path, *lines).images
    assert [(each.text, bool(each.region)) for each in image.labels] == [("liver", True), ("vein", False)]
