import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.audit.read import AuditFlags, read_benchmark

QUESTIONS = [
    ("Which organ, if any?", ("The liver", "Morison's pouch", "None"), 0),
    ("Which move?", ("Rotate 90°", "Fan; then rock", 'A "heel-toe" tilt'), 2),
    ("Which plane?", ("Sagittal", "Transverse"), 1),
]
OPTIONS = {
    "list": lambda stem, options: {"question": stem, "options": list(options)},
    "lettered list": lambda stem, options: {"Question": stem, "choices": lettered(options, "{}. {}")},
    "columns": lambda stem, options: {"question": stem, **dict(zip("ABC", (*options, None), strict=False))},
    "numbered columns": lambda stem, options: {
        "prompt": stem,
        **dict(reversed(list(zip(("Option 1", "Option 2", "Option 3"), (*options, None), strict=False)))),
    },
    "mapping": lambda stem, options: {"question": stem, "options": dict(zip("ABC", options, strict=False))},
    "text and label": lambda stem, options: {
        "question": stem,
        "choices": {"text": list(options), "label": list("ABC"[: len(options)])},
    },
    "lines": lambda stem, options: {"question": "\n".join([stem, "Options:", *lettered(options, "{}) {}")])},
    "one line": lambda stem, options: {"question": " ".join([stem, *lettered(options, "({}) {}")])},
    "twice": lambda stem, options: {
        "question": "\n".join([stem, *lettered(options, "{}. {}")]),
        "options": list(options),
    },
}
ANSWERS = {
    "letter": lambda options, index: "ABC"[index],
    "bracketed": lambda options, index: f"({'abc'[index]})",
    "letter and text": lambda options, index: f"{'ABC'[index]}. {options[index]}",
    "from 0": lambda options, index: index,
    "from 1": lambda options, index: index + 1.0,
    "text": lambda options, index: options[index].lower() + ".",
    "list of one": lambda options, index: [index],
}


def lettered(options, form):
    return [form.format(letter, option) for letter, option in zip("ABC", options, strict=False)]


def rows_of(options="list", answer="letter"):
    return [
        {**OPTIONS[options](stem, choices), "answer": ANSWERS[answer](choices, index)}
        for stem, choices, index in QUESTIONS
    ]


def save(path, rows):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    else:
        path.write_text("\n".join(map(json.dumps, rows)) if path.suffix == ".jsonl" else json.dumps(rows))
    return path


def contents(benchmark):
    return [(item.question, item.options, item.answer_index) for item in benchmark.items]


@pytest.fixture
def read(tmp_path):
    return lambda rows, name="b.jsonl", **flags: read_benchmark(
        save(tmp_path / name, rows), AuditFlags(**flags)
    )


@pytest.mark.parametrize("name", ["b.parquet", "b.jsonl", "b.json", "b.csv"])
@pytest.mark.parametrize("options", OPTIONS)
def test_options_in_any_layout_and_format(read, options, name):
    assert contents(read(rows_of(options), name)) == QUESTIONS


@pytest.mark.parametrize("name", ["b.parquet", "b.csv"])
@pytest.mark.parametrize("answer", ANSWERS)
def test_answers_of_any_kind(read, answer, name):
    assert contents(read(rows_of(answer=answer), name)) == QUESTIONS


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: {"version": 1, "videos": [{"name": "v"}], "data": rows},
        lambda rows: {"train": rows[:1], "test": rows[1:]},
        lambda rows: {f"id{number}": row for number, row in enumerate(rows)},
        lambda rows: {key: [row[key] for row in rows] for key in rows[0]},
        lambda rows: {key: {str(n): row[key] for n, row in enumerate(rows)} for key in rows[0]},
    ],
)
def test_json_of_other_shapes(read, wrap):
    assert contents(read(wrap(rows_of()), "b.json")) == QUESTIONS


@pytest.mark.parametrize(
    "cell", ["['a b' \"c's\"\n 'd']", "a b | c's | d", "a b\nc's\nd", "A. a b, B. c's, C. d"]
)
def test_a_list_saved_as_text(read, cell):
    assert read([{"question": "?", "options": cell, "answer": "C"}]).items[0].options == ("a b", "c's", "d")


def test_a_spreadsheets_csv(tmp_path):
    text = "Quiz\r\n\r\nQuestion;A;B;Correct answer;Start time;End time\r\nÉcho?;0,5;1,5;b;1,5;4\r\n"
    (tmp_path / "b.csv").write_bytes(text.encode("cp1252"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_benchmark(tmp_path / "b.csv", AuditFlags())
    (tmp_path / "b.csv").write_bytes(text.encode("utf-8-sig"))
    (item,) = read_benchmark(tmp_path / "b.csv", AuditFlags()).items
    assert (item.question, item.options, item.answer_index, item.duration_s) == (
        "Écho?",
        ("0,5", "1,5"),
        1,
        2.5,
    )


@pytest.mark.parametrize(
    ("text", "stem", "options"),
    [
        ("Is it vitamin A. Which? A. Yes B. No", "Is it vitamin A. Which?", ("Yes", "No")),
        ("Which?\nA. Vitamin B. Or not\nB. Iron", "Which?", ("Vitamin B. Or not", "Iron")),
        ("Which?\nA. Yes\nB. No\nGive a letter.", "Which?\nGive a letter.", ("Yes", "No")),
    ],
)
def test_letters_that_are_not_marks_and_text_that_is_not_an_option(read, text, stem, options):
    assert contents(read([{"question": text, "answer": "B"}])) == [(stem, options, 1)]


def test_every_row_is_accounted_for(read):
    odd = [
        {"question": "Describe it.", "options": None, "answer": "The liver"},
        {"question": "?", "options": ["a", "b"], "answer": ""},
        {"question": "?", "options": ["a", "b"], "answer": ["A", "B"]},
        {"question": "?", "options": ["a", "", "c"], "answer": "C"},
        {"question": "?", "options": list("abcdefghijk"), "answer": "C"},
    ]
    benchmark = read([*rows_of(), *odd])
    assert contents(benchmark) == QUESTIONS
    assert benchmark.notes[:6] == (
        "Read 3 multiple-choice questions from 8 rows.",
        "Left out 1 with no options, as in free response (b.jsonl line 4).",
        "Left out 1 with no answer (b.jsonl line 5).",
        "Left out 1 with several answers (b.jsonl line 6).",
        "Left out 1 with an empty option before a filled one (b.jsonl line 7).",
        "Left out 1 with fewer than 2 or more than 10 options (b.jsonl line 8).",
    )


@pytest.mark.parametrize("text", ["Which? A. Vitamin A. B. Iron", "Which?\nA. One\nB. Two\nD. Four"])
def test_options_that_cannot_be_told_apart_are_not_guessed(read, text):
    benchmark = read([*rows_of("lines"), {"question": text, "answer": "B"}])
    assert contents(benchmark) == QUESTIONS
    assert "repeat or skip" in benchmark.notes[1]


def test_an_unknown_base_is_asked_for_unless_another_column_settles_it(read):
    rows = [{"question": "?", "options": ["x", "y", "z"], "answer_index": index} for index in (1, 2)]
    with pytest.raises(InputError, match=r"counted from 0 or from 1.*--answer-base"):
        read(rows)
    assert [item.answer_index for item in read(rows, answer_base=1).items] == [0, 1]
    both = [{**row, "answer": text} for row, text in zip(rows, "yz", strict=True)]
    assert [item.answer_index for item in read(both).items] == [1, 2]


def test_numbers_that_could_be_text_are_asked_about(read):
    rows = [{"question": "How many?", "options": [2, 0, 1], "answer": 0}]
    with pytest.raises(InputError, match="--answer-kind index or --answer-kind text"):
        read(rows)
    assert read(rows, answer_kind="text").items[0].answer_index == 1


def test_flags_name_columns(read):
    rows = [{"ask": "?", "left": "x", "right": "y", "truth": "y", "n": 7, "film": "v", "skill": "s"}] * 2
    flags = {"question": "ask", "options": "right, left", "answer": "truth", "group": "film", "type": "skill"}
    first, second = read(rows, "b.csv", id="n", **flags).items
    assert (first.options, first.answer_index, first.group, first.question_type) == (("y", "x"), 0, "v", "s")
    assert (first.question_id, second.question_id) == ("7 (b.csv line 2)", "7 (b.csv line 3)")


ROW = {"question": "?", "options": ["x", "y"], "answer": "A"}


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ([{"ask": "?", "answer": "A"}], {}, "no question column.*--question"),
        ([{"question": "?", "options": ["x", "y"]}], {}, "no answer column.*--answer"),
        ([{"question": "?", "picks": ["x", "y"], "answer": "A"}], {}, "no multiple-choice.*picks.*--options"),
        ([{**ROW, "choices": ["y", "x"]}], {}, "options or in choices.*--options"),
        ([{"question": "?", "A": 1, "B": 2, "D": 4, "answer": "A"}], {}, "have a gap"),
        ([{**ROW, "options": "x, y"}], {}, "item 1.*can't be read as options"),
        ([{**ROW, "options": {"liver": 1, "spleen": 0}}], {}, "can't be read as options"),
        ([ROW, {**ROW, "answer": "C"}], {}, 'line 2: the answer "C".*fits 1 of 2'),
        ([ROW, {**ROW, "answer": "A. y"}], {}, 'line 2: the answer "A. y"'),
        ([{**ROW, "answer": 0}, {**ROW, "answer": 2}], {}, "fits 1 of 2"),
        ([{**ROW, "answer_idx": 0}, {**ROW, "answer_idx": 1}], {}, "line 2.*different answers"),
        ([{**ROW, "video": "v"}], {"group": "vidoe"}, '--group names "vidoe".*Did you mean "video"'),
        ([ROW, "text"], {}, "line 2: this is not an object"),
        ([], {}, "has no rows"),
    ],
)
def test_what_cannot_be_told_is_an_error_that_names_the_fix(read, rows, flags, message):
    with pytest.raises(InputError, match=message):
        read(rows, **flags)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b.jsonl", '{"question": "?"}\n{"question": ', "line 2.*not valid JSON"),
        ("b.json", '{"a": {"question": "?"}, "a": {"question": "!"}}', 'the key "a" twice'),
        ("b.csv", "Which?,x,y,A\n", "no line is a header.*--question"),
        ("b.csv", "question,A,A,answer\n?,x,y,A\n", 'two columns are named "A"'),
        ("b.csv", "question,A,B,answer\n?,x,y,z,A\n", "line 2: the row has 5 cells"),
        ("b.parquet", "PAR1", "can't be read as Parquet"),
        ("b.docx", "", r"\.docx.*can't be read"),
    ],
)
def test_broken_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_benchmark(tmp_path / name, AuditFlags())


def test_paths_that_hold_no_benchmark(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_benchmark(tmp_path / "b.csv", AuditFlags())
    with pytest.raises(InputError, match="neither a release"):
        read_benchmark(tmp_path, AuditFlags())


def test_a_release_is_read_across_its_splits(tmp_path):
    row = {"revision": "r", "question": "?", "options": ["x", "y"], "answer_index": 1, "answer": "y"}
    row |= {"set_id": "s", "source_id": "v", "question_type": "t", "start_s": 2.0, "end_s": 5.0}
    free = {**row, "question_id": "c", "options": [], "answer_index": None}
    (tmp_path / "data").mkdir()
    save(tmp_path / "data/dev.parquet", [{**row, "question_id": "a", "image": {"bytes": b"\0"}}])
    save(tmp_path / "data/test.parquet", [{**row, "question_id": "b", "set_id": None}, free])
    items = read_benchmark(tmp_path, AuditFlags()).items
    found = [
        (item.question_id, item.answer_index, item.set_id, item.group, item.duration_s) for item in items
    ]
    assert found == [("a", 1, "s", "v", 3), ("b", 1, None, "v", 3)]
    assert read_benchmark(tmp_path / "data/dev.parquet", AuditFlags()).items == items[:1]
