import json

import cv2
import numpy as np
import pytest

from sonoforge.schemas.media import WHOLE_FRAME, Rect, Span
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.media.scans.scenes import find_shots
from tests.video.makers import (
    BLACK,
    BLUE,
    H264,
    WHITE,
    card,
    numbered,
    page,
    placed,
    rect_of,
    run_ffmpeg,
    scan,
    write_video,
)

AT = (220, 50)
ROI = rect_of(AT, (240, 200))


def scenes_of(path, **options):
    return find_shots(path, probe(path), **options).scenes


def outline(scenes):
    return [(scene.start_s, scene.end_s, scene.is_scan) for scene in scenes]


def shown(scans, background=BLUE):
    return list(placed(scans, page(background, "Scanning the liver"), AT))


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    dark = (frame // 3 for frame in scan(2, 10, fan=True))
    frames = [*card("Welcome", 10), *shown(scan(1, 15, fan=True)), *shown(dark), *card("Goodbye", 5)]
    return write_video(tmp_path_factory.mktemp("lesson") / "lesson.mp4", frames)


LESSON = [(0, 1, False), (1, 2.5, True), (2.5, 3.5, True), (3.5, 4, False)]


def test_a_lesson_is_tiled_by_cards_and_scans_that_share_a_roi(lesson):
    seconds = []
    scenes = scenes_of(lesson, progress=seconds.append)
    assert outline(scenes) == LESSON
    assert [scene.roi for scene in scenes] == [None, scenes[1].roi, scenes[1].roi, None]
    assert scenes[1].roi.iou(ROI) > 0.97
    assert seconds == sorted(seconds)
    assert (seconds[0], seconds[-1]) == (0, 4)


def test_given_cuts_replace_those_that_are_found(lesson):
    scenes = find_shots(lesson, probe(lesson), cuts=(0, 1, 1.96, 3.5, 99)).scenes
    assert outline(scenes) == [(0, 1, False), (1, 2, True), (2, 3.5, True), (3.5, 4, False)]


def test_given_scans_are_the_only_ones_and_are_cut_at_their_ends(lesson):
    spans = (Span(start_s=0, end_s=1), Span(start_s=1.5, end_s=3))
    scenes = find_shots(lesson, probe(lesson), scans=spans).scenes
    assert [(start, end) for start, end, is_scan in outline(scenes) if is_scan] == [
        (0, 1),
        (1.5, 2.5),
        (2.5, 3),
    ]
    assert (scenes[0].roi, scenes[1].roi, scenes[2].roi.iou(ROI) > 0.95) == (WHOLE_FRAME, None, True)


def test_a_given_roi_is_that_of_every_scan(lesson):
    roi = Rect(x=0.1, y=0.2, w=0.3, h=0.4)
    assert [scene.roi for scene in scenes_of(lesson, roi=roi)] == [None, roi, roi, None]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("late.ts", H264),
        ("a.gif", ("-vf", "split[a][b];[a]palettegen[p];[b][p]paletteuse")),
        ("av1.mkv", ("-c:v", "libaom-av1", "-usage", "realtime", "-cpu-used", "8", "-crf", "20")),
        ("squeezed.mp4", (*H264, "-vf", "scale=320:270")),
        ("thinned.mp4", (*H264, "-vf", "select=not(between(n\\,2\\,8))", "-fps_mode", "vfr", "-bf", "0")),
    ],
)
def test_the_format_changes_nothing(lesson, tmp_path, name, options):
    run_ffmpeg("-i", lesson, *options, tmp_path / name)
    scenes = scenes_of(tmp_path / name)
    assert outline(scenes) == LESSON
    assert scenes[1].roi.iou(ROI) > 0.95


@pytest.mark.parametrize(
    ("stored", "shown_by"),
    [
        ("transpose=clock", ("-display_rotation", 90)),
        ("transpose=cclock", ("-display_rotation", -90)),
        ("hflip", ("-display_hflip",)),
    ],
)
def test_the_roi_is_in_the_displayed_frame(tmp_path, stored, shown_by):
    path = write_video(tmp_path / "stored.mp4", shown(scan(1, 3)), *H264, "-vf", stored)
    run_ffmpeg(*shown_by, "-i", path, "-c", "copy", tmp_path / "a.mp4")
    assert scenes_of(tmp_path / "a.mp4")[0].roi.iou(ROI) > 0.95


def labelled(frame):
    return cv2.putText(frame.copy(), "B-LINES", (20, 170), 0, 1.2, (255, 255, 0), 3)


@pytest.mark.parametrize(
    "effect",
    [
        lambda frames, i: frames[i] // (3 if i < 10 else 1),
        lambda frames, i: (frames[i] * (0.2 + 0.04 * i)).astype(np.uint8),
        lambda frames, i: frames[i] if i < 10 else cv2.resize(frames[i][:133, 40:200], (240, 200)),
        lambda frames, i: frames[5 if 5 < i < 15 else i],
        lambda frames, i: frames[0] if i < 10 else labelled(frames[0]),
        lambda frames, i: frames[i] * (i != 10),
    ],
    ids=["gain step", "gain ramp", "depth step", "freeze", "label", "dropped frame"],
)
def test_what_is_done_to_one_view_is_no_cut(tmp_path, effect):
    frames = list(scan(1, 20))
    path = write_video(tmp_path / "a.mp4", shown(effect(frames, index) for index in range(20)))
    assert outline(scenes_of(path)) == [(0, 2, True)]


def test_a_dissolve_is_cut_in_its_middle(tmp_path):
    pairs = zip(card("Welcome", 30), shown(scan(1, 30)), np.clip((np.arange(30) - 10) / 9, 0, 1), strict=True)
    path = write_video(tmp_path / "a.mp4", (cv2.addWeighted(a, 1 - t, b, t, 0) for a, b, t in pairs))
    assert outline(scenes_of(path)) == [(0, 1.5, False), (1.5, 3, True)]
    (blend,) = find_shots(path, probe(path)).blends
    assert 0.8 < blend.start_s <= 1.1
    assert 1.9 <= blend.end_s < 2.2


@pytest.mark.parametrize("blank", [BLACK, WHITE])
def test_a_fade_through_a_blank_is_one_cut(tmp_path, blank):
    frames = [*shown(scan(1, 20)), *shown(scan(2, 20))]
    shares = np.clip(np.abs(np.arange(40) - 20) / 5, 0, 1)
    faded = (cv2.addWeighted(a, t, page(blank), 1 - t, 0) for a, t in zip(frames, shares, strict=True))
    assert outline(scenes_of(write_video(tmp_path / "a.mp4", faded))) == [(0, 2, True), (2, 4, True)]


def test_a_roi_is_shared_over_black_but_not_over_a_title(tmp_path):
    shallow = list(scan(2, 8, (240, 140)))
    titled = placed(scan(3, 8, (240, 140)), page(BLACK, "Pleural effusion", at=(260, 230)), AT)
    frames = [*shown(scan(1, 8), BLACK), *shown(shallow, BLACK), *titled]
    deep, same, other = (scene.roi for scene in scenes_of(write_video(tmp_path / "a.mp4", frames)))
    assert same == deep
    assert other.iou(rect_of(AT, (240, 140))) > 0.92


@pytest.mark.parametrize(("suffix", "options"), [("mp4", ("-movflags", "faststart")), ("mkv", ())])
def test_a_file_that_was_cut_off_is_corrupt(tmp_path, suffix, options):
    path = write_video(tmp_path / f"a.{suffix}", scan(1, 50, (64, 48)), *H264, "-g", "1", *options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SourceError, match=r"breaks off after 2\.\d of its 5\.0 s") as caught:
        scenes_of(path)
    assert caught.value.reason == SourceReason.CORRUPT


def test_sound_may_outlast_the_picture(tmp_path):
    video = write_video(tmp_path / "video.mp4", list(numbered(1)) * 10)
    run_ffmpeg("-i", video, "-f", "lavfi", "-i", "sine=d=6", "-c:v", "copy", tmp_path / "a.mp4")
    assert outline(scenes_of(tmp_path / "a.mp4")) == [(0, 6, False)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lung-basics", "lung-troubleshooting"])
def test_real_lessons(shared, name):
    truth = json.loads((shared / f"media/lessons/{name}.truth.json").read_text())
    scenes = scenes_of(shared / f"media/lessons/{name}.mp4")
    assert [s.start_s for s in scenes] == pytest.approx([s["start_s"] for s in truth["scenes"]], abs=0.001)
    assert [s.is_scan for s in scenes] == ["card" not in s for s in truth["scenes"]]
    (roi,) = {scene.roi for scene in scenes if scene.is_scan}
    true = Rect(**truth["roi"])
    assert roi.iou(true) > 0.95
    assert roi.shared_area(true) > 0.99 * true.area


@pytest.mark.slow
def test_real_cuts_between_scans(shared):
    scenes = scenes_of(shared / "media/cuts/ultrasound-splice.mp4")
    assert outline(scenes) == [(start, start + 4, True) for start in range(0, 32, 4)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["eye-phantom.mp4", "eye-sonosite-frozen.mp4", "lung-consolidation.mp4"])
def test_real_single_takes_that_lurch_or_freeze(shared, name):
    assert [scene.is_scan for scene in scenes_of(shared / "media/ultrasound" / name)] == [True]


@pytest.mark.slow
def test_a_real_presenter_is_no_scan(shared):
    scenes = scenes_of(shared / "media/speech/w3c-keyboard.mp4")
    assert not any(scene.is_scan for scene in scenes)
    assert {round(scene.start_s * 24) for scene in scenes} >= {161, 246, 358}
