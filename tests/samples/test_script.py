from itertools import pairwise

import av
import numpy as np
import pytest

from sonoforge.samples.script import LESSONS, Timeline
from tools.sample_lessons.make import FPS, STAGING
from tools.sample_lessons.screen import LABEL_COLOUR

each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)


def scenes_of(lesson):
    return Timeline.model_validate_json(lesson.timeline_path.read_text()).scenes


def test_the_videos_are_small_enough_to_ship():
    assert sum(lesson.path.stat().st_size for lesson in LESSONS) < 4_000_000


@each_lesson
def test_the_timeline_follows_the_script(lesson):
    opening, *scans, closing = scenes = scenes_of(lesson)
    assert (opening.words, closing.words) == (lesson.greeting, lesson.sign_off)
    assert [scene.words for scene in scans] == [step.narration for step in lesson.steps]
    assert [scene.is_card for scene in scenes] == [True, False, False, False, False, True]
    assert all(a.end_s == b.start_s for a, b in pairwise(scenes))
    assert all(5 <= round(scene.duration_s, 2) <= 7 for scene in scans)
    assert {scene.roi for scene in scans} == {STAGING[lesson.name][1].roi}


@each_lesson
def test_the_voice_is_heard_when_the_timeline_says(lesson):
    with av.open(lesson.path) as video:
        assert video.streams.audio[0].codec_context.name == "aac"
        rate = video.streams.audio[0].rate
        sound = np.concatenate([frame.to_ndarray()[0] for frame in video.decode(audio=0)])
    loud_s = np.flatnonzero(np.abs(sound) > 0.02) / rate
    for scene in scenes_of(lesson):
        heard = loud_s[(loud_s >= scene.start_s) & (loud_s < scene.end_s)]
        assert (heard[0], heard[-1]) == pytest.approx((scene.speech.start_s, scene.speech.end_s), abs=0.2)


@each_lesson
def test_every_frame_is_labelled_and_the_cuts_are_where_the_timeline_says(lesson):
    screen, scenes = STAGING[lesson.name][1], scenes_of(lesson)
    label = np.abs(screen.card("").astype(int) - LABEL_COLOUR).max(axis=2) < 10
    (x, y), (width, height) = screen.scan_at, screen.scan_size
    assert label.sum() > 100
    assert not label[y : y + height, x : x + width].any()
    rows, columns = np.nonzero(label)

    thumbnails = []
    with av.open(lesson.path) as video:
        assert video.metadata["title"] == lesson.title
        assert "Simulated" in lesson.title
        assert video.streams.video[0].codec_context.name == "h264"
        for frame in video.decode(video=0):
            luma = frame.to_ndarray()[: frame.height]
            assert luma[rows, columns].mean() > 160
            thumbnails.append(luma[::8, ::8].astype(np.int16))

    assert len(thumbnails) == round(scenes[-1].end_s * FPS)
    change = np.abs(np.diff(thumbnails, axis=0)).mean(axis=(1, 2))
    sharpest = sorted(np.argsort(change)[-5:] + 1)
    assert sharpest == [round(scene.start_s * FPS) for scene in scenes[1:]]
