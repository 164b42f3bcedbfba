"""Which columns are taken for the split or the patient, which are asked about, and which are left alone."""

import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import has_lost_digits, patient_key
from sonoforge.warehouse.columns.choices import read_choices
from sonoforge.warehouse.columns.patients import find_patients
from sonoforge.warehouse.columns.splits import find_splits

ROWS = range(60)
IMAGES = [f"scan{row}.png" for row in ROWS]
CODES = [f"K{4711 + row // 3 * 37}" for row in ROWS]


def cycled(*values):
    return [values[row % len(values)] for row in ROWS]


def splits(columns, choices=None):
    found = find_splits(columns, choices or {})
    rows = range(len(next(iter(columns.values()))))
    return [each.column for each in found.unclear] or [found.of_row(columns, row) for row in rows]


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        *(
            ("split", ["train", word], ["train", word])
            for word in ("holdout", "held-out", "eval", "external")
        ),
        ("Data Split", ["Training set", "VAL", "Test"], ["train", "validation", "test"]),
        ("group", ["train", "Held out", "held-out"], ["train", "held_out", "held_out"]),
        ("whatever", ["train", "external test"], ["train", "external_test"]),
        ("conjunto", ["Entrenamiento", "Validación", "Prueba"], ["train", "validation", "test"]),
        ("数据集", ["训练集", "测试集"], ["train", "test"]),
        ("Partition", ["test", "", "unknown", "N/A", "?", "#REF!"], ["test", None, None, None, None, None]),
        ("is_test", ["0", "1.0", ""], ["train", "test", None]),
        ("isTrain", ["TRUE", "false"], ["train", "test"]),
        ("istrain", ["1", "0"], ["train", "test"]),
        ("Holdout", ["x", ""], ["holdout", "train"]),
        ("in test set", ["yes", "no"], ["test", "train"]),
    ],
)
def test_a_column_of_splits_is_used(heading, cells, expected):
    assert splits({heading: cells}) == expected


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("fold", ["0", "1", "2"]),
        ("strat_fold", ["1", "10"]),
        ("set", ["A", "B"]),
        ("split", ["train", "tset"]),
        ("train_test", ["0", "1"]),
        ("use", ["train", "exclude"]),
        ("cohort", ["derivation", "validation"]),
        ("origin", ["internal", "external"]),
        ("Test", ["0", "1"]),
        ("is_valid", ["True", "False"]),
        ("remark", ["", "held out"]),
    ],
)
def test_a_column_that_may_hold_splits_is_asked_about_until_a_line_settles_it(heading, cells, tmp_path):
    (doubt,) = find_splits({heading: cells}, {}).unclear
    _, use, ignore = doubt.question("labels.csv").splitlines()
    (tmp_path / "columns.yaml").write_text(use)
    used = splits({heading: cells}, read_choices(tmp_path))
    assert used == [doubt.splits.get(cell) for cell in cells]
    assert any(used)
    (tmp_path / "columns.yaml").write_text(ignore)
    assert splits({heading: cells}, read_choices(tmp_path)) == [None] * len(cells)


def test_flags_count_together_and_only_a_second_split_that_differs_is_asked_about():
    flags = {"is_train": list("1000"), "is_val": list("0100"), "is_test": list("0010")}
    assert splits(flags) == ["train", "validation", "test", None]
    del flags["is_train"]
    assert splits(flags) == ["train", "validation", "test", "train"]
    first = {"split": ["train", "test"]}
    assert splits(first | {"fold": ["0", "1"], "is_test": ["0", "1"]}) == ["train", "test"]
    assert splits(first | {"split_v2": ["test", "train"]}) == ["split_v2"]


@pytest.mark.parametrize(
    "heading",
    [
        *("MRN", "Patient Code", "pid", "PatientID", "patient #", "Pt. No.", "anon_subject_id", "NHS number"),
        *("Medical Record Number", "Hospital No", "mother_id", "ID del paciente", "Patientennummer"),
        *("Numéro de patient", "Код пациента", "患者ID", "환자번호", "Hasta No"),
    ],
)
def test_a_column_of_patients_is_used_before_any_study(heading):
    columns = {"study_id": [str(row) for row in ROWS], heading: CODES}
    assert find_patients(columns, IMAGES, {}) == (heading, False, ())


def test_the_coarsest_study_stands_in_for_the_patient():
    columns = {"SeriesInstanceUID": [f"1.2.{row}" for row in ROWS], "Accession Number": CODES}
    assert find_patients(columns, IMAGES, {}) == ("Accession Number", True, ())


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Kennung", CODES),
        ("hospital_id", CODES),
        *((heading, CODES) for heading in ("site_patient_id", "Center MRN", "subject_label")),
        ("Surname", cycled("Lima", "Chen", "Roe", "Poe")),
        ("who", [str(row // 3 + 1) for row in ROWS]),
        ("akte", [str(1_000_003 + row % 20 * 991) for row in ROWS]),
        ("ID", cycled("5", "9", "14", "31", "77")),
        ("name", cycled("Ana Lima", "Bo Chen", "Cy Roe", "Di Poe")),
        ("subject", cycled("ana", "bo")),
    ],
)
def test_a_column_that_may_hold_patients_is_asked_about_until_a_line_settles_it(heading, cells, tmp_path):
    (doubt,) = find_patients({heading: cells}, IMAGES, {}).unclear
    for line, column in zip(doubt.question("t.csv").splitlines()[1:], (heading, None), strict=True):
        (tmp_path / "columns.yaml").write_text(line)
        assert find_patients({heading: cells}, IMAGES, read_choices(tmp_path)) == (column, False, ())


def test_a_second_column_is_asked_about_only_if_it_joins_patients():
    numbers = [str(row // 3) for row in ROWS]
    assert find_patients({"patient_id": numbers, "MRN": CODES}, IMAGES, {}).unclear == ()
    crossed = find_patients({"patient_id": numbers, "MRN": cycled(*set(CODES))}, IMAGES, {})
    assert len(crossed.unclear) == 1


def test_columns_that_are_plainly_neither_are_left_alone():
    columns = {
        "Patient Age": [str(20 + row // 3) for row in ROWS],
        "PatientSex": cycled("F", "M"),
        "parity": cycled("G1P0", "G2P1", "G3P1", "G3P2"),
        "Patient Position": cycled("HFS", "FFS"),
        "GA": cycled("20w3d", "21w0d", "33w1d", "28w6d"),
        "gestation": cycled("20+3", "21+0", "33+1", "28+6"),
        "acquired": cycled("20240301", "20240302", "20240411", "20240530"),
        "US_Machine": cycled("E6", "S10", "E8", "E10"),
        "operator_id": cycled("Op1", "Op2", "Op3", "Op4"),
        "site_id": cycled("H1", "H2", "H3", "H4"),
        "class_id": cycled(*"012345"),
        "head circumference": cycled("44.3", "56.81", "68.75", "69"),
        "Follow-up #": cycled(*"0123"),
        "x_min": [str(row * 7 % 20) for row in ROWS],
        "nuchal fold": cycled("3", "4", "5"),
        "split screen": cycled("yes", "no"),
        "status": cycled("valid", "invalid"),
        "probe": cycled("external", "transvaginal"),
        "dataset": cycled("NIH", "PadChest"),
        "visit": cycled("1", "2"),
        "study": cycled("INTERGROWTH", "NICHD"),
        "row": [str(row) for row in ROWS],
        "uuid": [f"a{row}f" for row in ROWS],
    }
    assert find_patients(columns, IMAGES, {}) == (None, False, ())
    assert find_splits(columns, {}) == ((), ())


@pytest.mark.parametrize(
    "spellings",
    [
        ("0012345", "12345", "12345.0", "12345,00", "12,345", "1.2345e+04", "'012345"),
        ("P-007", "p7", "P 07"),
        ("7", "7e+00"),
    ],
)
def test_a_patient_is_one_however_a_spreadsheet_has_spelt_the_number(spellings):
    assert len(set(map(patient_key, spellings))) == 1
    assert not any(map(has_lost_digits, spellings))


def test_other_numbers_are_other_patients():
    assert len(set(map(patient_key, ("1-12", "11-2", "112", "1120")))) == 4
    assert has_lost_digits("1.23457E+11")


@pytest.mark.parametrize(
    ("text", "message"), [("MRN: patiant", "Write patient"), ("fold: {1: 2}", "no split")]
)
def test_a_wrong_line_in_columns_yaml_is_named(tmp_path, text, message):
    (tmp_path / "columns.yaml").write_text(text)
    with pytest.raises(InputError, match=f"columns.yaml.*{message}"):
        read_choices(tmp_path)
