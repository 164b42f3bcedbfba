"""The exports, given to the real tools. These live in an environment of their own: see .ci/consumers."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

from sonoforge import api
from sonoforge.tasks.media.clips.frames import frames_of
from tests.evaluation.mixed_sizes import MIXED, publish_mixed
from tests.exports.releases import pixels_of, questions_of, republish

PYTHON = os.environ.get("SONOFORGE_CONSUMERS")
pytestmark = pytest.mark.skipif(not PYTHON, reason="run .ci/consumers")
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "DO_NOT_TRACK": "1",
    "WANDB_MODE": "disabled",
}


class Provider(BaseHTTPRequestHandler):
    """The subject always chooses B. The judge grants the visual evidence, and not the conclusion."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        (text, ending), asked = self.server.subject(body), str(body["messages"][-1])
        if body["model"] == "judge":
            text = (
                "B" if "as its choice" in asked else "Yes." if "only the visual evidence" in asked else "No"
            )
            ending = "stop"
        choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        data = json.dumps({"id": "1", "model": body["model"], "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.bodies, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.subject = lambda body: ("A-lines are seen.\n\nThe answer is B.", "stop")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(tmp_path, provider):
    """Runs Python as someone who has the tools and not sonoforge, in a folder that is not the export's."""
    home = tmp_path / "home"
    home.mkdir()
    environment = OFFLINE | {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LOCAL_BASE_URL": provider.url,
        "LOCAL_API_KEY": "none",
        "SONOFORGE_JUDGE_URL": provider.url,
    }

    def run(*arguments, fails=False, **variables):
        command = [PYTHON, *map(str, arguments)]
        done = subprocess.run(command, cwd=home, env=environment | variables, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stdout[-3000:] + done.stderr[-3000:]
        return " ".join((done.stdout + done.stderr).split()) if fails else done.stdout

    return run


@pytest.fixture
def export(built, tmp_path):
    """Exports, and moves the folder, as happens when it is shared. The release has masks and two videos."""
    mask = {"x": 0, "y": 0, "w": 0.01, "h": 0.02}
    republish(built.root, lambda q: {"headline": True, "masks": [mask] * (2 if q.set_id else 0)})

    def export(format, **options):
        folder = Path(api.export(built.root, format=format, **options).folder)
        return shutil.move(folder, tmp_path / f"shared {folder.name}")

    return export


def always_b(questions):
    choices = [question for question in questions if question.options]
    return sum(question.answer_index == 1 for question in choices) / len(choices)


LOAD = """
import datasets, json, sys
for folder in sys.argv[1:]:
    splits = datasets.load_dataset(folder)
    if "video" in splits["test"].features:
        assert isinstance(splits["test"].features["video"], datasets.Video)
        splits = splits.cast_column("video", datasets.Video(decode=False))
    print(json.dumps({name: list(rows) for name, rows in splits.items()}))
"""


def test_datasets_loads_the_rows_and_their_clips(built, export, run):
    republish(built.root, lambda question: {"split": "test" if question.set_id else "held-out"})
    questions = {question.question_id: question for question in questions_of(built.root)}
    bare, blind = export("hf"), export("hf", with_clips=True, hide_answers=True)
    full = shutil.copytree(bare, bare.with_name("materialized"))
    assert api.materialize(".", full, videos=built.site.folder).missing == 0
    bare, blind, full = map(json.loads, run("-c", LOAD, bare, blind, full).splitlines())
    for splits in (bare, blind, full):
        assert sum(len(splits[name]) for name in ("test", "held_out")) == len(questions)
    for row in bare["test"] + bare["held_out"]:
        wanted = questions[row["question_id"]].model_dump(mode="json")
        assert row == wanted | {"file_name": Path(wanted["file_name"]).name}
    for row in blind["test"] + full["test"] + full["held_out"]:
        clip = built.root / "releases/v1" / questions[row["question_id"]].file_name
        assert Path(row["video"]["path"]).read_bytes() == clip.read_bytes()
    assert "answer" not in blind["test"][0]


RECORDS = """
import json, mlcroissant, sys
print(json.dumps(list(mlcroissant.Dataset(sys.argv[1]).records("test")), default=bytes.decode))
"""


@pytest.mark.parametrize("blind", [False, True])
def test_mlcroissant_validates_and_reads_the_rows(built, export, run, blind):
    def unprefixed(value):
        if isinstance(value, dict):
            return {key.rpartition("/")[2]: unprefixed(each) for key, each in value.items()}
        return list(map(unprefixed, value)) if isinstance(value, list) else value

    path = export("croissant", hide_answers=blind, with_clips=blind) / "croissant.json"
    run(Path(PYTHON).with_name("mlcroissant"), "validate", "--jsonld", path)
    for row, question in zip(json.loads(run("-c", RECORDS, path)), questions_of(built.root), strict=True):
        row, wanted = unprefixed(row), question.model_dump(mode="json")
        assert (path.parent / row.pop("file_name")).is_file() == blind
        assert row == {name: wanted[name] for name in row}
        assert ("answer" in row, "masks" in row) == (not blind, not blind)


def inspect_eval(run, folder, task, *options, **how):
    model = ("--model", "openai-api/local/subject", "--log-format", "json", "--log-dir", folder / "logs")
    tasks = os.path.relpath(folder / "task.py", folder.parent / "home") + (task and f"@project_v1_{task}")
    return run(Path(PYTHON).with_name("inspect"), "eval", tasks, *model, "--display", "none", *options, **how)


def inspect_scores(folder):
    logs = [json.loads(path.read_text()) for path in (folder / "logs").glob("*_*.json")]
    assert [log.get("error") for log in logs] == [None] * len(logs)
    return {
        (log["eval"]["task"].removeprefix("project_v1_"), score["name"], name): metric["value"]
        for log in logs
        for score in log["results"]["scores"]
        for name, metric in score["metrics"].items()
    }


def test_inspect_shows_the_frames_and_scores_by_video(built, export, run, provider):
    folder, questions = export("inspect", with_clips=True), questions_of(built.root)
    inspect_eval(run, folder, "", "--model-role", "grader=openai-api/local/judge", "-T", "frames=3")
    scores = inspect_scores(folder)
    assert scores["test_mcq", "accuracy", "mean"] == pytest.approx(always_b(questions))
    assert (scores["test_free", "points", "mean"], scores["test_mcq", "unanswered", "mean"]) == (1, 0)

    hits = [(each.video_id, each.answer_index == 1) for each in questions if each.options]
    videos = {video for video, _ in hits}
    sums = [sum(hit - always_b(questions) for its, hit in hits if its == video) for video in videos]
    clustered = (sum(np.square(sums)) * len(videos) / (len(videos) - 1)) ** 0.5 / len(hits)
    assert scores["test_mcq", "accuracy", "stderr"] == pytest.approx(clustered)

    def decoded(data):
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE).astype(int)

    asked = [body["messages"][-1]["content"] for body in provider.bodies if body["model"] == "subject"]
    assert [[part["type"] for part in parts] for parts in asked] == [["image_url"] * 3 + ["text"]] * len(
        questions
    )
    sent = [
        [decoded(base64.b64decode(p["image_url"]["url"].split(",")[1])) for p in parts[:3]] for parts in asked
    ]
    for question in questions:
        ours = np.array(
            [decoded(each.data) for each in frames_of(built.root / "releases/v1" / question.file_name, 3)]
        )
        assert any(np.shape(theirs) == ours.shape and np.abs(theirs - ours).mean() < 1 for theirs in sent)


def test_inspect_asks_again_with_more_room_and_leaves_the_rest_to_the_judge(built, export, run, provider):
    folder, questions = export("inspect", with_clips=True), questions_of(built.root)
    provider.subject = lambda body: ("The second.", "stop") if body.get("max_tokens") else ("A", "length")
    inspect_eval(run, folder, "test_mcq", "--model-role", "grader=openai-api/local/judge", "-T", "frames=1")
    scores = inspect_scores(folder)
    assert scores["test_mcq", "accuracy", "mean"] == pytest.approx(always_b(questions))
    assert [scores["test_mcq", name, "mean"] for name in ("read_by_judge", "unread", "cut_off")] == [1, 0, 0]
    assert "image_url" not in json.dumps([body for body in provider.bodies if body["model"] == "judge"])


def test_inspect_does_not_run_blind_or_without_a_judge(export, run, provider):
    assert "not asked blind" in inspect_eval(run, export("inspect"), "test_mcq", fails=True)
    assert "grader" in inspect_eval(run, export("inspect", with_clips=True), "test_free", fails=True)
    assert provider.bodies == []


def test_inspect_gives_predictions_for_a_blind_test_set(built, export, run, tmp_path):
    folder = export("inspect", with_clips=True, hide_answers=True)
    inspect_eval(run, folder, "test_mcq")
    lines = run(folder / "task.py", *(folder / "logs").glob("*_*.json")).splitlines()
    assert {row["question_id"]: row["prediction"][-2] for row in map(json.loads, lines)} == {
        question.question_id: "B" for question in questions_of(built.root) if question.options
    }


def lmms_eval(run, folder, tasks, reply="B", **how):
    """Its dummy model opens each clip, and always gives the same reply."""
    model = ("--model", "dummy", "--model_args", f"response={reply},read_bytes=16")
    paths = ("--include_path", folder, "--output_path", folder / "results")
    return run("-m", "lmms_eval", "--tasks", tasks, *model, *paths, "--verbosity", "DEBUG", **how)


def test_lmms_eval_runs_every_task(built, export, run):
    folder = export("lmms-eval", with_clips=True)
    lmms_eval(run, folder, "project_v1", "The second", SONOFORGE_JUDGE="judge")
    (path,) = (folder / "results").rglob("*results.json")
    results = json.loads(path.read_text())["results"]
    choices = results["project_v1_test_mcq"]
    assert choices["accuracy,none"] == pytest.approx(always_b(questions_of(built.root)))
    assert (choices["read_by_judge,none"], choices["unread,none"]) == (1, 0)
    assert isinstance(choices["accuracy_stderr_clustered,none"], float)
    assert results["project_v1_test_free"]["points,none"] == 1


def test_both_harnesses_give_the_chance_of_mixed_sizes(project, run, tmp_path):
    publish_mixed(project, with_clips=True)
    for format in ("inspect", "lmms-eval"):
        api.export(project, format=format, with_clips=True, out=tmp_path / format)
    inspect_eval(run, tmp_path / "inspect", "")
    lmms_eval(run, tmp_path / "lmms-eval", "project_v1")
    scores = inspect_scores(tmp_path / "inspect")
    (path,) = (tmp_path / "lmms-eval/results").rglob("*results.json")
    results = json.loads(path.read_text())["results"]
    singles = always_b(each for each in MIXED if not each.set_id)
    for task, wanted in {
        "test_mcq": (4 / 11, 4 / 11, 0),
        "test_mcq_not_headline": (singles, 0.25, (singles - 0.25) / 0.75),
    }.items():
        found = results[f"project_v1_{task}"]
        assert [scores[task, "accuracy", name] for name in ("mean", "chance", "corrected")] == pytest.approx(
            wanted
        )
        assert [found[f"{name},none"] for name in ("accuracy", "chance", "corrected")] == pytest.approx(
            wanted
        )
        assert not any(
            isinstance(value, float) for name, value in found.items() if "corrected_stderr" in name
        )


def test_lmms_eval_does_not_run_blind(export, run):
    assert "not asked blind" in lmms_eval(run, export("lmms-eval"), "project_v1_test_mcq", fails=True)


def test_lmms_eval_gives_predictions_for_a_blind_test_set(built, export, run):
    folder = export("lmms-eval", with_clips=True, hide_answers=True)
    lmms_eval(run, folder, "project_v1")
    lines = [line for path in folder.glob("results/submissions/*") for line in path.read_text().splitlines()]
    assert {row["question_id"]: row["prediction"] for row in map(json.loads, lines)} == {
        question.question_id: "B" for question in questions_of(built.root)
    }


PICTURES = """
import datasets, hashlib, json, mlcroissant, sys

def seen(row, prefix=""):
    names = ["image", *(f"picture_{slot}" for slot in "1234")]
    found = [row[prefix + name] for name in names if row.get(prefix + name)]
    return [hashlib.md5(each.convert("RGB").tobytes()).hexdigest() for each in found]

hf, *described = sys.argv[1:]
print(json.dumps({row["question_id"]: seen(row) for row in datasets.load_dataset(hf)["test"]}))
for dataset in map(mlcroissant.Dataset, described):
    images = dataset.records("test.images") if len(dataset.metadata.file_sets) else ()
    files = {row["test.images/file_name"]: seen(row, "test.images/") for row in images}
    rows = {}
    for row in dataset.records("test"):
        others = [each for name in row.get("test/turn_pictures", ()) for each in files.get(name, ())]
        rows[row["test/question_id"].decode()] = seen(row, "test/") + others
    print(json.dumps(rows))
"""


@pytest.mark.parametrize("kind", ["fetal", "chest"])
def test_datasets_and_mlcroissant_give_each_row_its_pictures(request, run, kind):
    root = request.getfixturevalue(kind)
    hf, croissant, bare = (
        Path(api.export(root, format=format, with_clips=whole).folder)
        for format, whole in (("hf", True), ("croissant", True), ("croissant", False))
    )
    wanted = {
        each.question_id: [
            hashlib.md5(pixels_of(root / "releases/v1" / name).tobytes()).hexdigest()
            for name in (each.file_name, *(each.turn.pictures if each.turn else ()))
        ]
        for each in questions_of(root)
        if each.split == "test"
    }
    lines = run("-c", PICTURES, hf, croissant / "croissant.json", bare / "croissant.json").splitlines()
    assert list(map(json.loads, lines)) == [wanted, wanted, {name: [] for name in wanted}]


def test_the_harnesses_ask_fetal_questions_with_their_images(fetal, run, provider, tmp_path):
    boxes = [each for each in questions_of(fetal) if each.box]
    for format in ("inspect", "lmms-eval"):
        api.export(fetal, format=format, with_clips=True, out=tmp_path / format)
    inspect_eval(run, tmp_path / "inspect", "test_visual_grounding")
    assert inspect_scores(tmp_path / "inspect")["test_visual_grounding", "accuracy", "mean"] == 0.25
    asked = [body["messages"][-1]["content"] for body in provider.bodies]
    assert sorted(base64.b64decode(image["image_url"]["url"].split(",")[1]) for image, _ in asked) == sorted(
        (fetal / "releases/v1" / each.file_name).read_bytes() for each in boxes
    )
    assert all(text["text"].startswith("This is a fetal ultrasound image.") for _, text in asked)

    lmms_eval(run, tmp_path / "lmms-eval", "project_v1")
    (path,) = (tmp_path / "lmms-eval/results").rglob("*results.json")
    results = json.loads(path.read_text())["results"]
    for task in ("plane_identification", "visual_grounding"):
        assert results[f"project_v1_test_{task}"]["accuracy,none"] == 0.25
