"""Questions of our own, laid out as public benchmarks lay out theirs."""

import base64
import csv
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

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


EGOSCHEMA = each(lambda q: {"q_uid": f"u{q.n}", "question": q.stem} | q.columns("option {}", "0123"))
KEYS = {f"u{q.n}": q.key for q in reversed(QS)}
