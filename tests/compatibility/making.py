"""Writes a small project of each kind in today's format, for all later versions to open.

python -m tests.compatibility.making

Run it once, when the format's number has been raised. The projects of earlier formats are never changed.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from sonoforge import api
from sonoforge.schemas.record import FORMAT_VERSION
from sonoforge.warehouse.releases import find_release
from tests.chest.phantom import write_case
from tests.evaluation.chest_models import Player, unsure_at_first
from tests.evaluation.providers import Provider
from tests.fetal.collections import make_fpus23, make_table
from tests.images.projects import image_project
from tests.projects import configure, list_source, make_lesson, new_project
from tests.scripted_model import ScriptedModel

HERE = Path(__file__).parent
DERIVED = shutil.ignore_patterns("warehouse.duckdb", "*.lock", ".gitignore")
MISHEARD_LESSON = ("I increase the gane, to brighten the tissue.", "I zoom in, to inspect a small detail.")
TALK = "WEBVTT\n\n00:00:01.000 --> 00:00:04.000\nI rotate the probe, to get the long axis.\n"


def contents(root):
    """Every row of every table, as JSON has it."""
    tables = [row["name"] for row in api.sql(root, "SHOW TABLES")]
    return json.loads(json.dumps({name: api.sql(root, f"FROM {name}") for name in tables}, default=str))


def review_and_rebuild(root):
    query = "FROM questions WHERE set_id IS NOT NULL ORDER BY question_id"
    api.decide(root, api.sql(root, query)[0]["question_id"], "accept", reviewer="Scripted")
    assert api.build(root).release == "v2"


def video(root):
    with ScriptedModel() as model:
        new_project(root, model, masks={"enabled": False}, drafting={"free_response_share": 0.5})
        (root / "videos").mkdir()
        make_lesson(root / "videos/settings.mp4", MISHEARD_LESSON, seed=1)
        model.script["mend"] = lambda call: {"fixes": [{"heard": "gane", "meant": "gain", "lines": [2]}]}
        (root / "videos/talk.vtt").write_text(TALK)
        list_source(root, "videos/talk.vtt")
        list_source(root, "videos/settings.mp4", "videos/settings.vtt", "abdominal")
        api.build(root)
        review_and_rebuild(root)
    with Provider() as provider:
        api.evaluate(root, "v2", model=provider.settings("hosted_vllm/scripted"), mode="blind", judge=False)


def fetal(root):
    folders = make_fpus23(root / "data/phantom", 1, streams=1), make_table(root / "data/diagnoses", 4)
    api.build(image_project(root, "fetal", *folders))
    review_and_rebuild(root)
    with Provider() as provider:
        api.evaluate(root, "v2", model=provider.settings("hosted_vllm/scripted"))


def chest(root):
    for number, ratio in enumerate((0.42, 0.58)):
        masks = ("heart", "left lung", "right lung")
        write_case(root / "data", f"heart{number}", size=256, only=masks, cardiothoracic=ratio)
    configure(image_project(root, "chest", root / "data"), chest={"picture_side": 256})
    api.build(root)
    review_and_rebuild(root)
    with Provider() as provider:
        provider.reply = Player(find_release(root, "v2"), unsure_at_first)
        api.evaluate(root, "v2", model=provider.settings("hosted_vllm/scripted"))


def main():
    target = HERE / f"format-{FORMAT_VERSION}"
    target.mkdir()
    os.environ["SONOFORGE_SECRET"] = "the secret of the tests"
    with tempfile.TemporaryDirectory() as scratch:
        for make in (video, fetal, chest):
            root = Path(scratch, make.__name__)
            make(root)
            (target / f"{root.name}.json").write_text(json.dumps(contents(root)) + "\n")
            shutil.copytree(root, target / root.name, ignore=DERIVED)
        for file in target.rglob("*.*"):
            assert file.is_dir() or scratch.encode() not in file.read_bytes(), f"{file} holds a path"


if __name__ == "__main__":
    main()
