"""Single decisions through real builds, after the writer, the transcript or the files have changed."""

import json
import random
import shutil

import pytest

from sonoforge import api
from sonoforge.schemas.tables import CandidateEntry
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import find_release
from sonoforge.warehouse.snapshot import take_snapshot
from tests.commands.review.serving import served
from tests.fetal.collections import make_fass, write
from tests.images.projects import image_project
from tests.projects import SCENE_S, make_lesson
from tests.reviewing.worlds import STEPS, Lesson, Planes, Transcript, without_prefect
from tests.video import makers

REJECTED, HELD = "rejected_by_person", "needs_another_look"
RIGHT = "Rotate the probe to get the long axis now"


@pytest.fixture(autouse=True)
def _without_prefect():
    with without_prefect():
        yield


def build(world):
    world.write()
    return api.build(world.root)


def candidates(root, word=""):
    """Those whose key has the word, multiple choice first."""
    rows = take_snapshot(Project.open(root)).rows(CandidateEntry)
    return sorted((each for each in rows if word in each.answer), key=lambda each: each.format != "mcq")


def decide(root, question, action, **more):
    api.decide(root, question.question_id, action, reviewer="Ana", reason="Seen on the clip", **more)


@pytest.mark.slow
@pytest.mark.parametrize("change", [("new_writer", "shorter"), ("move_subtitles", 0.1)])
def test_decisions_hold_for_both_formats_through_a_small_change(tmp_path, model, change):
    world = Transcript(root := tmp_path / "project", None, model)
    build(world)
    decide(root, candidates(root, "gain")[0], "reject")
    decide(root, candidates(root, "Rotate")[1], "edit", answer=RIGHT)
    decide(root, candidates(root, "Press")[0], "accept")
    getattr(world, change[0])(change[1])
    notes = build(world).notes
    published = find_release(root, "latest").questions()
    assert [each.answer for each in published if "gain" in each.answer or "Rotate" in each.answer] == [
        RIGHT
    ] * 2
    assert "person" not in {each.verified for each in published}
    assert "Decisions that need another look: 1." in " ".join(notes)
    with served(root) as app:
        for twin in (candidates(root, "gain")[1], candidates(root, "Rotate")[0]):
            assert "Seen on the clip" in app.get(f"/questions/{twin.question_id}").text


@pytest.mark.slow
def test_a_repair_does_not_carry_over_an_acceptance_that_was_undone(tmp_path, model):
    world = Transcript(root := tmp_path / "project", None, model)
    build(world)
    decide(root, question := candidates(root, "gain")[1], "accept")
    build(world)
    decide(root, question, "undo")
    api.repair(root, "v2", sets_only=True)
    verified = [{each.verified for each in find_release(root, name).questions()} for name in ("v2", "v3")]
    assert ["person" in each for each in verified] == [True, False]


@pytest.mark.slow
def test_a_rejection_follows_its_clip_into_a_part_but_not_its_words_into_another_video(
    tmp_path, model, video
):
    world = Lesson(root := tmp_path / "project", None, model, video)
    world.add_video()
    build(world)
    decide(root, candidates(root, "Zoom")[0], "reject")
    makers.run_ffmpeg("-ss", 4 * SCENE_S, "-i", video, *makers.H264, root / "part.mp4")
    write(root / "part.vtt", "WEBVTT\n", f"00:00:00.400 --> 00:00:02.600\n{STEPS[3]}")
    make_lesson(root / "other.mp4", STEPS[3:], seed=4)
    rows = (f"{name}.mp4,abdominal,{name}.vtt" for name in ("part", "other"))
    write(root / "sources.csv", "uri,category,subtitles", *rows)
    api.build(root)
    assert {(each.start_s < 1, each.reason == HELD) for each in candidates(root)} == {
        (True, True),
        (False, False),
    }


def test_a_format_1_rejection_keeps_to_its_box_when_the_collection_is_renamed(tmp_path):
    root = image_project(
        tmp_path / "project", "fetal", make_fass(tmp_path / "old", 2), guards={"max_loss": 1}
    )
    api.build(root)
    decide(root, rejected := candidates(root, "Liver")[0], "reject")
    line = json.loads((file := root / "reviews/ana.jsonl").read_text()) | {"format": 1}
    file.write_text(json.dumps({name: value for name, value in line.items() if name != "footage"}))
    (tmp_path / "old").rename(tmp_path / "new")
    (root / "sources.csv").write_text((root / "sources.csv").read_text().replace("/old,", "/new,"))
    api.build(root)
    out = [each for each in candidates(root) if each.reason in (REJECTED, HELD)]
    assert [(each.answer, each.box, each.reason) for each in out] == [("Liver", rejected.box, REJECTED)]


def test_accepting_one_copy_of_a_picture_publishes_no_third(tmp_path):
    world = Planes(root := tmp_path / "project", random.Random(0))
    for name in ("n0-b.png", "n0-c.png"):
        shutil.copy(world.folder / "images/n0-a.png", world.folder / "images" / name)
        world.names[name] = 0
    build(world)
    first, second = (each for each in candidates(root) if each.reason == "duplicate_question")
    decide(root, first, "accept")
    build(world)
    assert [each.question_id for each in candidates(root) if each.reason == "duplicate_question"] == [
        second.question_id
    ]


def test_a_rejection_that_comes_while_a_build_runs_is_not_overtaken(tmp_path, monkeypatch):
    world = Planes(root := tmp_path / "project", random.Random(0))
    build(world)
    world.rename_labels()
    world.write()
    rejected = candidates(root)[0]

    def reject_at_the_end(label, done, total):
        if (label.strip(), done) == ("publish", 0):
            decide(root, rejected, "reject")

    monkeypatch.setattr("sonoforge.flows.runs.current_progress", lambda: reject_at_the_end)
    with pytest.raises(api.SonoforgeError, match=f"such as {rejected.question_id}. The work is stored"):
        api.build(root)
    assert api.build(root).release == "v2"
    assert rejected.question_id not in {each.question_id for each in find_release(root, "v2").questions()}
