"""Lessons in which every step is true lose none, and keep their clips in their scenes."""

import json

import pytest

from sonoforge.samples.script import LESSONS
from sonoforge.schemas.media import Span
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.work import SourceWork, Stage
from sonoforge.tasks.video.alignment.pairing import align_events
from sonoforge.tasks.video.build import VideoBuild
from tests.alignment.takes import event

pytestmark = pytest.mark.slow

ACTIONS = {
    "gain_up": "Increase the gain",
    "gain_down": "Reduce the gain",
    "far_gain": "Increase the far gain",
    "depth_more": "Increase the depth",
    "depth_less": "Reduce the depth",
    "freeze": "Freeze the image and place calipers",
}


def assert_all_stand(kit, path, steps):
    """`steps` holds each action, and when it is spoken of."""
    build, work = VideoBuild(kit), SourceWork(row=SourceRow(uri=str(path), category="abdominal"))
    for stage in (Stage.FETCH, Stage.SCENES, Stage.OBSERVE):
        work = build.advance(stage, work)
    events = [event(kit, action, said, max(work.scenes, key=said.overlap_s)) for action, said in steps]
    work = align_events(kit.tagger.picture, kit.settings.clips, work.model_copy(update={"events": events}))
    assert [each.refutation for each in work.events] == [None] * len(steps)
    assert any(each.shown for each in work.events)
    return work


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_a_sample_lesson_loses_no_step(kit, lesson):
    scenes = [each for each in json.loads(lesson.timeline_path.read_text())["scenes"] if not each["is_card"]]
    work = assert_all_stand(kit, lesson.path, [(each["words"], Span(**each["speech"])) for each in scenes])
    # An edit to a view at another depth is no turn of the knob, and stays a cut.
    assert sum(each.is_scan for each in work.scenes) == len(scenes)


@pytest.mark.parametrize("name", ["lung-basics", "lung-troubleshooting"])
def test_a_lung_lesson_loses_no_step(kit, shared, name):
    path = shared / f"media/lessons/{name}.mp4"
    steps = [
        (
            "Zoom in" if "zoom" in each["say"] else ACTIONS.get(each.get("effect"), each["say"]),
            Span(start_s=each["start_s"] + 0.5, end_s=each["end_s"] - 0.5),
        )
        for each in json.loads(path.with_suffix(".truth.json").read_text())["scenes"]
        if "clip" in each
    ]
    assert_all_stand(kit, path, steps)
