from datetime import date, datetime, time, timedelta

import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.tasks.chest.inputs import finding as chest
from sonoforge.tasks.fetal.layouts import finding as fetal
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reading import workbooks
from sonoforge.warehouse.reading.csv_files import read_table
from tests.fetal import collections as made
from tests.fetal.test_mappings import VOCABULARY
from tests.files.making import as_workbook, edit, workbook


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.xlsx"


def cells(path):
    return [row.cells for row in read_table(path, lambda cells: "id" in cells, "id").rows]


def test_cells_are_the_text_that_a_spreadsheet_shows(path):
    shown = {
        "12": 12.0,
        "00042": (42, "00000"),
        "P007": (7, '"P"000'),
        "P-8": (8, r"\P\-0"),
        "55%": (0.55, "0%"),
        "007": "007",
        "123456789012345": 123456789012345,
        "0.3": 0.1 + 0.2,
        "TRUE": True,
        "2024-02-01": date(2024, 2, 1),
        "2024-02-01 08:30:00": datetime(2024, 2, 1, 8, 30),
        "1:23": (time(1, 23), "h:mm"),
        "01:23:00 AM": (time(1, 23), r"hh:mm:ss\ AM/PM"),
        "0:01:20": (time(0, 1, 20), "mm:ss"),
        "0:01:23.5": (timedelta(seconds=83.5), "[h]:mm:ss.0"),
        "печень": " печень ",
    }
    workbook(path, a=[["Title"], [], ["id"], *([value] for value in shown.values())])
    assert cells(path) == [(text,) for text in shown]
    assert read_table(path, lambda cells: "id" in cells, "id").rows[0].line == 4


def test_a_merged_cell_holds_for_each_row_and_a_wrong_size_loses_none(path):
    workbook(path, a=[["id", "patient"], ["a", "P1"], ["b"], ["c", "P2", "note"]])
    edit(path, b"</sheetData>", b'</sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells>')
    edit(path, b'ref="A1:C4"', b'ref="A1"')
    assert cells(path) == [("a", "P1", ""), ("b", "P1", ""), ("c", "P2", "note")]


@pytest.mark.parametrize("result", [b"<v />", b"<v>0</v>"])
def test_a_formula_that_a_script_left_uncalculated_is_refused(path, result):
    edit(workbook(path, a=[["id", "n"], [0, "=1+1"]]), b"<v />", result)
    with pytest.raises(InputError, match=r't\.xlsx, sheet "a": the formula in B2 has no stored result'):
        cells(path)


def test_formulas_give_their_stored_results(path):
    workbook(path, a=[["id", "n", "s"], ["a", "=1-1", '=""']], other=[["sum", "=1+1"]])
    edit(path, b"<v />", b"<v>0</v>")
    edit(path, b'<c r="C2">', b'<c r="C2" t="str">')
    edit(path, b' fullCalcOnLoad="1"', b"", "xl/workbook.xml")
    assert cells(path) == [("a", "0", "")]


def test_two_sheets_with_the_table_are_refused_unless_one_is_hidden(path):
    workbook(path, notes=[["read me"]], old=[["id"], ["a"]], new=[["id"], ["b"]], blank=[["id"]])
    with pytest.raises(InputError, match='sheets "old", "new"'):
        cells(path)
    edit(path, b'sheetId="2" state="visible"', b'sheetId="2" state="hidden"', "xl/workbook.xml")
    assert cells(path) == [("b",)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"<sheetData>", b"<sheetData>" + b" " * 11_000_000, "unpacks to 11 MB"),
        (b'<row r="2">', b'<row r="2000000000">', "too large"),
        (b"</sheetData>", b"", "damaged"),
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY a "&a;">]><worksheet a="&a;"', "damaged"),
    ],
    ids=["bomb", "far row", "cut", "entity"],
)
def test_a_workbook_that_cannot_be_read_is_named(path, monkeypatch, old, new, cause):
    monkeypatch.setattr(workbooks, "_MAX_ROWS", 1000)
    with pytest.raises(InputError, match=rf"^t\.xlsx .*{cause}"):
        cells(edit(workbook(path, a=[["id"], ["a"]]), old, new))


def test_a_strict_workbook_does_not_pass_for_an_empty_one(path):
    usual, strict = b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"
    with pytest.raises(InputError, match=r"t\.xlsx .*Strict Open XML"):
        cells(edit(workbook(path, a=[["id"], ["a"]]), usual, strict, "xl/workbook.xml"))


@pytest.mark.parametrize(
    ("make", "delimiter"),
    [(made.make_fetal_planes_db, ";"), (made.make_african_planes, ","), (made.make_natalia, ",")],
)
def test_a_known_layout_may_have_its_table_as_a_workbook(tmp_path, make, delimiter):
    expected = fetal.read_collection(make(tmp_path, images=4))
    as_workbook(next(tmp_path.glob("*.csv")), delimiter)
    assert fetal.read_collection(tmp_path) == expected


def drafted(folder):
    (found,) = fetal.find_collections(folder, VOCABULARY)
    return fetal.read_collection(made.write(folder.parent / "draft.yaml", found.draft)).images


def test_labels_are_found_among_a_workbooks_sheets_and_splits_on_another(tmp_path):
    expected = drafted(folder := made.make_table(tmp_path / "data"))
    splits = {each.path: "test" if each.group == expected[0].group else "train" for each in expected}
    patients = dict.fromkeys((each.group, splits[each.path]) for each in expected)
    legend = [["code", "meaning"], [1, "one"]]
    as_workbook(folder / "labels.csv", legend=legend, splits=[["patient", "split"], *map(list, patients)])
    assert drafted(folder) == tuple(each.model_copy(update={"split": splits[each.path]}) for each in expected)


@pytest.fixture
def radiographs(tmp_path):
    for name in ("a1", "b2"):
        made.write(tmp_path / f"masks/{name}.npy", "never opened")
    return tmp_path


def facts(folder):
    return [(each.view, each.patient, each.split) for each in chest.read_collection(folder).radiographs]


def test_sheets_give_views_and_patients_and_their_names_give_splits(radiographs):
    header = ["image_id", "patient_id", "view"]
    workbook(radiographs / "t.xlsx", train=[header, ["a1", 7, "PA"]], test=[header, ["b2", 8, "AP"]])
    assert facts(radiographs) == [("PA", "7", "train"), ("AP", "8", "test")]


def test_the_csv_that_was_saved_from_a_workbook_takes_its_place(radiographs):
    workbook(radiographs / "t.xlsx", a=[["image_id", "view"], ["a1", "AP"]])
    made.write(radiographs / "t.csv", "image_id,view", "a1,PA", "b2,PA")
    assert [view for view, *_ in facts(radiographs)] == ["PA", "PA"]


PATIENTS = [["image_id", "patient_id"], ["a1", 7], ["b2", 8]]
SIDE_TABLES = {
    "one column": {"train": [["image"], ["a1"]], "test": [["image"], ["b2"]]},
    "one column and no header": {"train": [["a1.png"]], "test": [["b2.png"]]},
    "classes and no header": {"train": [["a1.png", 0]], "test": [["b2.png", 1]]},
    "splits and no header": {"t": [["a1.png", "train"], ["b2.png", "test"]]},
    "a title like a header": {"t": [["Name", "Jo"], [], ["image", "split"], ["a1", "train"], ["b2", "test"]]},
    "a title of two cells": {"t": [["Study", "Lung"], ["Bild", "split"], ["a1", "train"], ["b2", "test"]]},
    "lists of patients": {"t": PATIENTS, "train": [["patient_id"], [7]], "test": [["patient_id"], [8]]},
}


@pytest.mark.parametrize("is_workbook", [True, False])
@pytest.mark.parametrize("form", SIDE_TABLES)
def test_no_form_of_a_side_table_loses_its_splits(radiographs, form, is_workbook):
    if is_workbook:
        workbook(radiographs / "t.xlsx", **SIDE_TABLES[form])
    else:
        for name, rows in SIDE_TABLES[form].items():
            made.write(radiographs / f"{name}.csv", *(",".join(map(str, row)) for row in rows))
    assert [split for *_, split in facts(radiographs)] == ["train", "test"]


def test_a_csv_file_takes_the_place_of_one_sheet_only(radiographs):
    splits = [["patient_id", "split"], [7, "train"], [9, "test"]]
    workbook(radiographs / "t.xlsx", splits=splits, patients=PATIENTS)
    made.write(radiographs / "t.csv", "image_id,patient_id", "a1,7", "b2,9")
    assert facts(radiographs) == [(None, "7", "train"), (None, "9", "test")]


def test_a_side_table_that_was_sorted_with_its_header_is_refused(radiographs):
    made.write(radiographs / "t.csv", "a1.png,test", "image,split", "b2.png,train")
    with pytest.raises(InputError, match=r"t\.csv line 1: this row stands above the header"):
        facts(radiographs)


def test_patients_whose_pictures_are_not_found_are_not_dropped_in_silence(radiographs, caplog):
    made.write(radiographs / "t.csv", "image_id,patient_id", "1,7", "2,8")
    facts(radiographs)
    assert "t.csv is not used: it names none of the pictures" in caplog.text


def test_a_side_table_in_another_encoding_is_never_passed_over(radiographs):
    (radiographs / "t.csv").write_bytes("image_id,patient_id\na1,Müller\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"t\.csv is not UTF-8 text, as line 2"):
        facts(radiographs)


def test_a_list_of_sources_is_added_with_all_its_columns(tmp_path):
    api.init(root := tmp_path / "project")
    made.write(tmp_path / "lists/a.mp4", "never opened")
    rows = [
        ["Link", "Category", "Start", "End", "Patient", "Split"],
        ["a.mp4", "Vascular", (time(1, 23), "h:mm"), 90.5, 17, "train"],
        ["a.mp4", None, 100, None, 17, "train"],
        ["https://example.org/b.mp4", "vascular", None, None, 18, "test"],
    ]
    path = workbook(tmp_path / "lists/mine.xlsx", videos=rows)
    assert len(api.add(root, path).added) == 3
    assert len(api.add(root, path).already_listed) == 3
    file = str(tmp_path / "lists/a.mp4")
    assert [(r.uri, r.category, r.start, r.end, r.patient, r.split) for r in Project.open(root).sources] == [
        (file, "vascular", 83, 90.5, "17", "train"),
        (file, "general", 100, None, "17", "train"),
        ("https://example.org/b.mp4", "vascular", None, None, "18", "test"),
    ]


def test_a_list_that_names_a_missing_file_adds_nothing(tmp_path):
    api.init(root := tmp_path / "project")
    path = made.write(tmp_path / "mine.csv", "url", "https://example.org/b.mp4", "gone.mp4")
    with pytest.raises(InputError, match=r'mine\.csv lists "gone\.mp4"'):
        api.add(root, path)
    assert Project.open(root).sources == ()
