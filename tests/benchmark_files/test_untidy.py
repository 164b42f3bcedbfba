"""Files that are written a little carelessly read like clean ones, or say what is wrong."""

import csv
import json

import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.audit.read import AuditFlags, read_benchmark

OPTIONS = [(f"fan {n}", f"rock {n}", f"{n}.5 cm", f"slide {n}") for n in range(6)]
KEYS = [n % 4 for n in range(6)]


def read(tmp_path, rows, suffix="jsonl"):
    path = tmp_path / f"questions.{suffix}"
    with path.open("w", newline="") as file:
        if suffix == "csv":
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    return read_benchmark(path, AuditFlags())


def rows_of(make):
    return [
        {"question": "Which?", "answer": "ABCD"[key]} | make(options)
        for options, key in zip(OPTIONS, KEYS, strict=True)
    ]


def found(benchmark):
    return [(item.options, item.answer_index) for item in benchmark.items]


@pytest.mark.parametrize(
    "form",
    [
        "Which? A. {} B. {} C. {} D. {} Answer with one letter.",
        "Which? A) {}, B) {}, C) {}, D) {}",
        "Which?\nA. {}   B. {}\nC. {}   D. {}",
        "Which?\nA.{}\nB.{}\nC.{}\nD.{}",
        "Which?\nA. {}\nB. {}\nC. {}\nD.{}",
        "A.M. scan. Which?\nA. {}\nB. {}\nC. {}\nD. {}\nE.g. one letter.",
    ],
)
def test_options_inside_the_question(tmp_path, form):
    benchmark = read(tmp_path, rows_of(lambda options: {"question": form.format(*options)}))
    assert found(benchmark) == list(zip(OPTIONS, KEYS, strict=True))


def test_last_options_that_only_end_alike_stay_whole(tmp_path):
    rows = rows_of(lambda options: {"question": f"Which? A. a B. b C. c D. {options[3]} to the left side"})
    assert read(tmp_path, rows).items[0].options[3] == "slide 0 to the left side"


def test_a_letter_means_the_option_that_bears_it(tmp_path):
    def backwards(options):
        return {"options": [f"{letter}. {text}" for letter, text in zip("ABCD", options, strict=True)][::-1]}

    answers = [item.options[item.answer_index] for item in read(tmp_path, rows_of(backwards)).items]
    assert answers == [options[key] for options, key in zip(OPTIONS, KEYS, strict=True)]


def test_padding_is_no_option_and_several_letters_are_no_answer(tmp_path):
    rows = rows_of(lambda options: dict(zip("ABCDE", (*options, "NA"), strict=True)))
    rows[-1]["answer"] = "['A', 'C']"
    benchmark = read(tmp_path, rows, "csv")
    assert found(benchmark) == list(zip(OPTIONS[:-1], KEYS, strict=False))
    assert "Left out 1 with several answers" in benchmark.notes[1]


def test_options_in_the_wrong_place_are_not_called_free_response(tmp_path):
    rows = rows_of(lambda options: {"options": options})
    rows[0] = {"question": "Which? A. fan B. rock", "answer": "A"}
    assert "Left out 1 with options inside the question" in read(tmp_path, rows).notes[1]


def test_a_typo_in_one_answer_column_does_not_hide_a_contradiction(tmp_path):
    rows = rows_of(lambda options: {"options": options})
    for row, key in zip(rows, KEYS, strict=True):
        row["answer_text"] = row["options"][key]
    rows[0]["answer_text"] = "fna 0"
    assert len(read(tmp_path, rows).items) == 6
    rows[2]["answer_text"] = "fan 2"
    with pytest.raises(InputError, match=r"line 3.*give different answers"):
        read(tmp_path, rows)
