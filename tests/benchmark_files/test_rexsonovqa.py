import json

import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.audit.read import AuditFlags, read_benchmark
from sonoforge.tasks.audit.rexsonovqa import read_rexsonovqa

QUESTION = {
    "question": "[MCQ] Which move?\nA) Fan\nB) Rock",
    "answer": "B",
    "groundtruth": "The probe is rocked.",
    "time_start": 1.0,
    "time_end": 4.5,
    "keep": True,
    "question_type": "Type1",
}
SEGMENT = {"youtube_url": "https://youtu.be/abcdefghijk", "time_offset": 3, "roi": dict.fromkeys("xywh", 9)}


def write(folder, name, value):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(value))


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, "video_metadata_new.json", {"Liver _Scan_CC": SEGMENT})
    write(
        tmp_path,
        "gt_all/gt_Liver_Scan.json",
        [{"start": 1, "end": 4, "action": "Rock", "interpretation": ""}],
    )
    write(tmp_path, "benchmark_questions/mcq/Liver _Scan.json", [{**QUESTION, "keep": False}, QUESTION])
    return tmp_path


def test_three_spellings_are_one_segment(folder):
    (segment,) = read_rexsonovqa(folder)
    assert (segment.published.start_time, segment.published.rect, len(segment.events)) == (3, None, 1)
    (item,) = read_benchmark(folder, AuditFlags()).items
    assert (item.question_id, item.question) == ("Liver _Scan/mcq/2", "Which move?")
    assert (item.options, item.answer_index, item.duration_s) == (("Fan", "Rock"), 1, 3.5)


@pytest.mark.parametrize(
    ("name", "question", "message"),
    [
        ("Spleen", QUESTION, "Spleen.json belongs to no segment"),
        ("Liver_Scan", QUESTION, "name the same segment"),
        ("Liver _Scan", {**QUESTION, "answer": "C"}, 'question 1: the answer "C"'),
        ("Liver _Scan", {**QUESTION, "time_end": "late"}, "item 1 time_end"),
    ],
)
def test_a_damaged_folder_is_refused(folder, name, question, message):
    write(folder, f"benchmark_questions/mcq/{name}.json", [question])
    with pytest.raises(InputError, match=message):
        read_rexsonovqa(folder)


def test_column_flags_are_refused_rather_than_ignored(folder):
    with pytest.raises(InputError, match="Leave out --answer-base"):
        read_benchmark(folder, AuditFlags(answer_base=0))


def test_the_published_folder_is_read_whole_and_unchanged(shared):
    folder = shared / "rexsonovqa"
    segments = read_rexsonovqa(folder)
    questions = [question for segment in segments for question in segment.questions]
    assert (len(segments), len({segment.published.youtube_url for segment in segments})) == (47, 35)
    assert all(segment.published.rect for segment in segments)
    assert sum(len(segment.events) for segment in segments) == 774
    assert (len(questions), sum(question.published.keep for question in questions)) == (657, 514)
    assert {len(question.options) for question in questions if question.format == "mcq"} == {4}
    for segment in segments:
        for format in ("mcq", "free"):
            dumped = [one.published.model_dump() for one in segment.questions if one.format == format]
            path = folder / "benchmark_questions" / format / f"{segment.name}.json"
            assert dumped == json.loads(path.read_bytes())
