"""Ways to read an export, and to vary a release."""

import json

import numpy as np
from PIL import Image

from sonoforge.schemas.tables import QuestionEntry
from sonoforge.warehouse.files import checksum
from sonoforge.warehouse.parquet import write_rows
from sonoforge.warehouse.releases import find_release


def questions_of(root, release="v1"):
    return find_release(root, release).questions()


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def clips_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*.mp4")}


def pixels_of(file):
    return np.asarray(Image.open(file).convert("RGB"))


def republish(root, change):
    """Makes v1 the release that it would be with these changes to each question."""
    folder, published = root / "releases/v1", find_release(root, "v1").as_published().questions()
    rows = [QuestionEntry(**dict(question) | change(question)) for question in published]
    manifest = json.loads((folder / "manifest.json").read_text())
    for path in (*folder.glob("data/*"), folder / "manifest.json"):
        path.unlink()
    manifest["questions"] = {}
    for split in sorted({row.split for row in rows}):
        own, name = [row for row in rows if row.split == split], f"data/{split}.parquet"
        write_rows(folder / name, QuestionEntry, own)
        manifest["questions"][split], manifest["files"][name] = len(own), checksum(folder / name)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def published_folder(folder, url, spans=((3, 6), (6, 9))):
    """A small benchmark in ReXSonoVQA's layout, whose one segment starts a second into the video."""
    roi = {"x_prop": 0.25, "y_prop": 0.125, "w_prop": 0.5, "h_prop": 0.75}
    questions = [
        {
            "question": f"[MCQ] Which move is number {number}?\nA) Fan\nB) Rock\nC) Slide\nD) Press",
            "answer": "ABCD"[number],
            "groundtruth": "The probe is moved.",
            "time_start": start - 1,
            "time_end": end - 1,
            "keep": True,
            "question_type": "Type1_ActionGoalReasoning",
            "rater": {"name": "Zoë"},
        }
        for number, (start, end) in enumerate(spans)
    ]
    for name, value in {
        "video_metadata_new.json": {"Liver_CC": {"youtube_url": url, "start_time": 1, "roi": roi, "_fit": 1}},
        "benchmark_questions/mcq/Liver.json": questions,
        "benchmark_questions/free/Liver.json": [],
        "gt_all/gt_Liver.json": [{"start": 2, "end": 5, "action": "Fan", "interpretation": "Survey"}],
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(value))
    return folder
