import random

import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.tasks.audit.read import AuditFlags, read_benchmark
from tests.benchmark_files.layouts import (
    EXPECTED,
    LAYOUTS,
    MOVES,
    QS,
    UNGROUPED,
    UNTYPED,
    contents,
    each,
    inline,
    save,
)


@pytest.mark.parametrize("name", LAYOUTS | UNTYPED | UNGROUPED)
def test_a_public_layout_is_read_with_no_flag(read, name):
    benchmark = read(name, (LAYOUTS | UNTYPED | UNGROUPED)[name])
    items = sorted(benchmark.items, key=lambda item: int(item.question.split()[-1].rstrip("?")))
    assert contents(benchmark.model_copy(update={"items": items})) == EXPECTED
    assert [item.question_type for item in items] == [q.type if name in LAYOUTS else None for q in QS]
    assert len({item.question_id for item in items}) == 24
    assert {item.set_id for item in items} == {None}
    groups = [item.group for item in items]
    if name in UNGROUPED:
        assert set(groups) == {None}
    else:
        assert (groups[::2], len(set(groups))) == (groups[1::2], 12)


@pytest.mark.parametrize("names", [("move", "aim"), ("task1", "task2")])
def test_keys_that_are_types_are_no_groups_unless_a_flag_says_so(read, names):
    data = {name: [q.plain() for q in QS[n::2]] for n, name in enumerate(names)}
    assert {(item.group, item.question_type) for item in read("b.json", data).items} == {
        (None, n) for n in names
    }
    assert {item.group for item in read("b.json", data, group="outer key 1").items} == set(names)


def test_wordings_of_one_question_are_no_leak_when_their_video_is_a_key(tmp_path):
    rng, data = random.Random(0), {}
    organs = ("liver", "aorta", "heart", "spleen", "kidney", "pleura")
    every = [
        f"{move} to the {organ}" for move in ("Fan", "Rock", "Slide", "Tilt", "Lift") for organ in organs
    ]
    for clip in range(12):
        options = rng.sample(every, 4)
        data[f"clip{clip}"] = [
            {"question": f"Move {n}?", "options": options[n:] + options[:n], "answer": options[0]}
            for n in range(4)
        ]
    assert api.audit(save(tmp_path / "b.json", data)).verdict == "inconclusive"
    assert api.audit(save(tmp_path / "b.json", [q for qs in data.values() for q in qs])).verdict == "fail"


def test_a_real_leak_fails_however_often_its_questions_are_reworded(tmp_path):
    data = {
        f"clip{q.n}": [
            {"question": f"Move {n}?", "options": q.options, "answer": q.options[3]} for n in range(4)
        ]
        for q in QS
    }
    assert api.audit(save(tmp_path / "b.json", data)).probes["shortest_option"].above_chance


def test_a_right_answer_and_its_distractors_have_no_position(read):
    def row(q):
        wrong = [option for option in q.options if option != q.text]
        return {"question": q.stem, "correct_answer": q.text} | {
            f"distractor{n}": x for n, x in enumerate(wrong, 1)
        }

    found = read("sciq.json", each(row))
    assert [(set(i.options), i.options[i.answer_index]) for i in found.items] == each(
        lambda q: (set(q.options), q.text)
    )
    assert {item.answer_index for item in found.items} == {0, 1, 2, 3}
    assert "were shuffled" in " ".join(found.notes)
    flagged = read("sciq.json", each(row), options="correct_answer,distractor1,distractor2,distractor3")
    assert flagged.items == found.items


def test_a_copy_of_options_that_are_letters_leaves_the_stem(read):
    options = [
        {"letter": letter, "content": text} for letter, text in zip("ABC", ("(B)", "(A)", "C"), strict=True)
    ]
    row = {"question": "Which panel? (A) (B) (B) (A) (C) C", "options": options, "label": "C"}
    assert read("b.json", [row, row | {"label": "A"}]).items[0].question == "Which panel?"


def test_a_type_and_a_video_are_one_however_they_are_typed(read):
    spellings = [("Move", "é.mp4"), ("Move", "e\u0301.mp4"), ("MOVE.", " é.mp4"), ("aim", "b.mp4")]
    items = read("b.csv", [QS[0].plain() | {"type": kind, "video": video} for kind, video in spellings]).items
    assert [(item.question_type, item.group) for item in items] == [("Move", "é.mp4")] * 3 + [
        ("aim", "b.mp4")
    ]


def test_words_of_an_option_or_a_stem_are_not_taken_for_labels(read):
    options = ["Hepatitis A: acute", "Hepatitis B: chronic"]
    assert contents(read("b.json", [{"question": "?", "options": options, "answer": "B"}])) == [
        ("?", (*options,), 1)
    ]
    steps = {"question": "What follows?\nStep 1: Fan\nStep 2: Rock", "answer": "Freeze"}
    benchmark = read("b.json", [*each(inline("{}. {}")), steps])
    assert (contents(benchmark), "1 with no options" in benchmark.notes[1]) == (EXPECTED, True)


def test_no_question_of_a_nested_file_is_dropped_in_silence(read):
    unasked = {"options": ["x", "y"], "answer": "A"}
    data = {
        "v1": {"move": [QS[0].plain(), unasked], "aim": [unasked]},
        "v2": {"move": [QS[1].plain() | {"answer": "?"}, QS[2].plain() | {"answer": "A, C"}]},
        "v3": {"move": [unasked]},
    }
    counted, *left_out = read("b.json", data).notes[:4]
    assert counted == "Read 1 multiple-choice questions from 6 rows."
    assert [note.partition(" (")[0] for note in left_out] == [
        "Left out 3 with no question",
        "Left out 1 with no answer",
        "Left out 1 with several answers",
    ]


def test_a_table_without_a_header_keeps_its_first_row_and_its_repeats(read):
    first = ["Read this, then answer.\nWhat is done?", *MOVES, "B"]
    items = read("b.csv", [first, *UNGROUPED["mmlu.csv"], first]).items
    assert (len(items), items[0].question, items[-1].question_id) == (26, first[0], "b.csv line 27")


@pytest.mark.parametrize(
    ("line", "first"),
    [
        (lambda q: [q.n, q.stem, *q.options, q.letter], 2),
        (lambda q: ["Lung scans", q.stem, *q.options, q.letter], 2),
        (lambda q: [q.stem, *q.options, "Lung scans", q.letter], 1),
    ],
)
def test_another_table_without_a_header_needs_flags(read, line, first):
    with pytest.raises(InputError, match='flags can name "column 1"'):
        read("b.csv", each(line))
    options = ",".join(f"column {first + n}" for n in range(1, 5))
    assert (
        contents(read("b.csv", each(line), question=f"column {first}", options=options, answer="column 7"))
        == EXPECTED
    )


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("medxpertqa_mm_sampled.jsonl", (199, 199, 2)),
        ("omnimedvqa_ultrasound_medr1.json", (2074, 2066, 1)),
        ("tempcompass_multi-choice.json", (1580, 410, 5)),
        ("videomme_test.parquet", (2700, 900, 12)),
    ],
)
def test_published_files_give_their_questions_groups_and_types(shared, name, counts):
    items = read_benchmark(shared / "benchmarks" / name, AuditFlags()).items
    assert (len(items), len({i.group for i in items}), len({i.question_type for i in items})) == counts
    assert not [item for item in items if all(option in item.question for option in item.options)]
