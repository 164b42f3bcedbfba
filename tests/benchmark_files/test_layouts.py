"""Questions of our own, laid out as public benchmarks lay out theirs."""

import base64
import csv
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.tasks.benchmarks.read import Columns, read_benchmark

MOVES = ("Fan, then rock", "Slide (2 cm)", "Rotate 90°", "Press")
LETTERS = "ABCD"


class Q:
    """Two questions to a video, one of each type."""

    def __init__(self, n):
        self.n, self.key, self.type = n, n % 4, ("move", "aim")[n % 2]
        self.stem = f"What is done in step {n}?"
        self.options = [f"{move} over rib {n}" for move in MOVES]
        self.video, self.letter, self.text = f"v{n // 2}", LETTERS[self.key], self.options[self.key]
        self.picture = random.Random(self.video).randbytes(900)

    def marked(self, form, labels=LETTERS):
        return [form.format(*pair) for pair in zip(labels, self.options, strict=True)]

    def columns(self, form, labels=LETTERS):
        return {form.format(label): option for label, option in zip(labels, self.options, strict=True)}

    def plain(self):
        return {"question": self.stem, "options": self.options, "answer": self.letter}


QS = [Q(n) for n in range(24)]
VIDEOS = {q.video: QS[q.n // 2 * 2 :][:2] for q in QS}
EXPECTED = [(q.stem, tuple(q.options), q.key) for q in QS]


def save(path, data):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(data), path)
    elif path.suffix in (".json", ".jsonl"):
        path.write_text("\n".join(map(json.dumps, data)) if path.suffix == ".jsonl" else json.dumps(data))
    else:
        lines = [list(data[0]), *(list(row.values()) for row in data)] if isinstance(data[0], dict) else data
        if path.suffix == ".xlsx":
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append(line)
            book.save(path)
        else:
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(lines)
    return path


def each(make):
    return [make(q) for q in QS]


def mmbench(q):
    image = q.n - 1 if q.n % 2 else base64.b64encode(q.picture).decode()
    cells = {"index": q.n, "question": q.stem, "hint": "", **q.columns("{}"), "answer": q.letter}
    return cells | {"category": q.type, "image": image}


def inline(form, labels=LETTERS, between="\n"):
    def row(q):
        marked = q.marked(form, labels)
        return {"question": between.join([q.stem, *marked]), "answer": marked[q.key]}

    return row


# The file's name and contents, and whether it tells the videos and the types.
LAYOUTS = {
    "video-mme.parquet": each(
        lambda q: (
            {"video_id": q.n // 2, "duration": "short", "videoID": q.video, "task_type": q.type}
            | {"question": q.stem, "options": q.marked("{}. {}"), "answer": q.letter}
        )
    ),
    "video-mme.json": [
        {"video_id": video, "questions": [q.plain() | {"task_type": q.type} for q in qs]}
        for video, qs in VIDEOS.items()
    ],
    "nested.parquet": [
        {"key": video, "qa": [q.plain() | {"type": q.type} for q in qs]} for video, qs in VIDEOS.items()
    ],
    "tempcompass.json": {video: {q.type: [inline("{}. {}")(q)] for q in qs} for video, qs in VIDEOS.items()},
    "named-videos.json": {
        f"{LETTERS[n % 4]}{'xyz'[n // 4]}": {q.type: [q.plain()] for q in qs}
        for n, qs in enumerate(VIDEOS.values())
    },
    "types-first.json": {
        kind: {q.video: [q.plain()] for q in QS if q.type == kind} for kind in ("move", "aim")
    },
    "perception-test.json": {
        video: {"metadata": {"fps": 30}, "mc_question": [q.plain() | {"type": q.type} for q in qs]}
        for video, qs in VIDEOS.items()
    },
    "next-qa.csv": each(
        lambda q: (
            {"video": q.video, "question": q.stem, "answer": q.key, "qid": q.n % 2, "type": q.type}
            | q.columns("a{}", "0123")
        )
    ),
    "mmbench.tsv": each(mmbench),
    "mmbench.xlsx": each(mmbench),
    "mmmu.parquet": each(
        lambda q: (
            q.plain()
            | {"options": str(q.options), "image_1": {"bytes": q.picture, "path": "1.png"}, "image_2": None}
            | {"question_type": "multiple-choice", "subfield": q.type}
        )
    ),
    "medxpertqa.jsonl": each(
        lambda q: (
            {"question": " ".join([f"{q.stem}\nAnswer Choices:", *q.marked("({}) {}")])}
            | {
                "options": [{"letter": a, "content": b} for a, b in q.columns("{}").items()],
                "label": [q.letter],
            }
            | {"images": [{"image_path": f"{name}.png"} for name in (q.n, q.video)], "question_type": q.type}
        )
    ),
    "seed-bench.json": {
        "question_type": {"move": 1, "aim": 2},
        "questions": each(
            lambda q: (
                {"question": q.stem, "answer": q.letter, "data_id": q.video, "question_type_id": q.type}
                | q.columns("choice_{}", "abcd")
            )
        ),
    },
}
UNTYPED = {
    "mvbench.json": each(
        lambda q: {"video": q.video, "question": q.stem, "candidates": q.options, "answer": q.text}
    ),
    "pmc-vqa.csv": each(
        lambda q: (
            {"Figure_path": q.video, "Question": q.stem, "Answer": q.text, "Answer_label": q.letter}
            | {f"Choice {letter}": f" {letter}:{option} " for letter, option in q.columns("{}").items()}
        )
    ),
    "egoschema.parquet": each(
        lambda q: (
            {"question_idx": f"{q.n:05}", "question": q.stem, "video_idx": q.video}
            | {"option": q.marked("{}. {}"), "answer": str(q.key)}
        )
    ),
    "med-r1.json": each(
        lambda q: (
            {"image": q.video, "problem": f"{q.stem} {', '.join(q.marked('{}){}'))}"}
            | {"solution": f"<think>Not B.</think><answer> {q.letter} </answer>"}
        )
    ),
    "star.json": each(
        lambda q: (
            {"video_id": q.video, "question": q.stem, "answer": q.text}
            | {"choices": [{"choice_id": n, "choice": text} for n, text in enumerate(q.options)]}
        )
    ),
    "two-media.jsonl": each(lambda q: q.plain() | {"video" if q.n < 8 else "image": q.video}),
    "other-sets.csv": each(lambda q: q.plain() | {"set_id": q.video}),
}
UNGROUPED = {
    "has-image.csv": each(lambda q: q.plain() | {"image": q.n < 12}),
    "medqa.jsonl": each(
        lambda q: {"question": q.stem, "answer": q.text, "options": q.columns("{}"), "answer_idx": q.letter}
    ),
    "medmcqa.jsonl": each(lambda q: {"question": q.stem, "cop": q.key + 1} | q.columns("op{}", "abcd")),
    "scienceqa.json": {
        str(q.n): {"question": q.stem, "choices": q.options, "answer": q.key, "solution": "Because."}
        | {"image": "image.png" if q.n % 2 else None}
        for q in QS
    },
    "arc.jsonl": each(
        lambda q: {
            "id": q.n,
            "question": {
                "stem": q.stem,
                "choices": [{"text": b, "label": a} for a, b in q.columns("{}").items()],
            },
            "answerKey": q.letter,
        }
    ),
    "splits.json": {"train2": [], "train": each(Q.plain)[:12], "test": each(Q.plain)[12:]},
    "pandas.json": {"columns": list(QS[0].plain()), "data": each(lambda q: list(q.plain().values()))},
    "mmlu.csv": each(lambda q: [q.stem, *q.options, q.letter]),
    "mmlu.tsv": each(lambda q: [q.stem, *q.options, q.key]),
    "mmlu.xlsx": each(lambda q: [q.stem, *q.options, q.letter]),
    "captions.json": each(inline("Caption {}: {}")),
    "views.json": each(inline("View {}. {}", between=" ")),
    "option-1.json": each(inline("Option {}: {}", "1234")),
    "numbers.json": each(inline("{}) {}", "1234")),
    "boxed.csv": each(lambda q: q.plain() | {"answer": f"\\boxed{{{q.letter}}}" if q.n % 2 else [q.letter]}),
}


def contents(benchmark):
    return [(item.question, item.options, item.answer_index) for item in benchmark.items]


@pytest.fixture
def read(tmp_path):
    def read(name, data, keys=None, **flags):
        return read_benchmark(save(tmp_path / name, data), Columns(**flags), keys)

    return read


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


EGOSCHEMA = each(lambda q: {"q_uid": f"u{q.n}", "question": q.stem} | q.columns("option {}", "0123"))
KEYS = {f"u{q.n}": q.key for q in reversed(QS)}


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("k.json", KEYS),
        ("k.json", {"answers": KEYS}),
        ("k.json", {key: {"answer": LETTERS[index]} for key, index in KEYS.items()}),
        ("k.json", {"annotations": [{"q_uid": key, "answer": index} for key, index in KEYS.items()]}),
        ("k.jsonl", [{"id": key, "label": index + 1} for key, index in KEYS.items()]),
        ("k.csv", [{"answer": index, "q_uid": key} for key, index in KEYS.items()]),
        ("k.tsv", [list(pair) for pair in KEYS.items()]),
    ],
)
def test_keys_in_a_second_file_are_joined_by_id(read, tmp_path, name, keys):
    hidden = [row | {"answer": "?"} for row in EGOSCHEMA]
    assert contents(read("q.json", hidden, save(tmp_path / name, keys))) == EXPECTED


def test_questions_without_a_key_and_keys_without_a_question_are_counted(tmp_path, cli):
    questions = save(tmp_path / "q.json", EGOSCHEMA)
    assert "--keys" in cli("audit", questions).err
    keys = save(tmp_path / "k.json", {"u0": 0, "u3": 3, "u99": 1})
    notes = json.loads(cli("audit", questions, "--keys", keys, "--json").out)["notes"]
    assert notes[1:3] == [
        '1 ids in k.json have no question, such as "u99".',
        "Read 2 multiple-choice questions from 24 rows.",
    ]
    assert notes[3].startswith("Left out 22 with no answer")


@pytest.mark.parametrize(
    ("questions", "keys", "message"),
    [
        (EGOSCHEMA, {"u1": 1, "u2": 2}, "from 0 or from 1.*--answer-base"),
        (EGOSCHEMA, {"1": 1}, 'No id in k.json, such as "1".*--id'),
        (EGOSCHEMA, [0, 1, 2], "a list without ids"),
        (EGOSCHEMA, [{"id": "u0", "answer": 0}, {"id": "u0", "answer": 1}], "item 2.*another key"),
        (EGOSCHEMA * 2, KEYS, "item 25.*also that of q.json item 1"),
        (each(Q.plain), KEYS, "no id column.*--id"),
    ],
)
def test_a_join_that_is_not_certain_is_refused(read, tmp_path, questions, keys, message):
    with pytest.raises(InputError, match=message):
        read("q.json", questions, save(tmp_path / "k.json", keys))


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
    items = read_benchmark(shared / "benchmarks" / name, Columns()).items
    assert (len(items), len({i.group for i in items}), len({i.question_type for i in items})) == counts
    assert not [item for item in items if all(option in item.question for option in item.options)]
