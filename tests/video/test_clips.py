import errno
import re
import subprocess
from pathlib import Path

import av
import cv2
import ffmpeg
import imageio_ffmpeg
import numpy as np
import pytest

from sonoforge.schemas.media import WHOLE_FRAME, ClipFacts, ClipSpec, Rect
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.media.clips.cutting import cut_clip
from sonoforge.tasks.media.decoding.probe import probe
from tests.video.makers import (
    H264,
    number_of,
    numbered,
    read_video,
    rect_of,
    run_ffmpeg,
    scan,
    write_video,
)

TONE = ("-f", "lavfi", "-i", "sine=d=6")


def cut(path, start=0, end=1, roi=WHOLE_FRAME, masks=(), target=None):
    target = target or path.with_name("clip.mp4")
    spec = ClipSpec(start_s=start, end_s=end, roi=roi, masks=masks)
    return cut_clip(path, probe(path), spec, target), target


def numbers(path):
    return [number_of(frame) for frame in read_video(path)[1]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", (*H264, "-g", "25")),
        ("late.mp4", (*H264, "-g", "25", "-output_ts_offset", "7")),
        ("late.mkv", (*H264, "-g", "25", "-output_ts_offset", "7")),
        ("late.ts", (*H264, "-g", "25")),
        ("open-gop.mp4", (*H264, "-x264-params", "open-gop=1:keyint=14:scenecut=0:b-adapt=0")),
        ("mpeg2.mpeg", ("-c:v", "mpeg2video", "-bf", "2", "-q:v", "3")),
        ("old.avi", ("-c:v", "mpeg4", "-q:v", "3")),
        ("vp9.webm", ("-c:v", "libvpx-vp9", "-deadline", "realtime", "-g", "25")),
        ("av1.mp4", ("-c:v", "libaom-av1", "-usage", "realtime", "-cpu-used", "8", "-g", "25")),
        ("moving.gif", ("-f", "gif")),
    ],
)
def test_holds_exactly_the_frames_of_its_times(tmp_path, name, options):
    path = write_video(tmp_path / name, numbered(125), *options, fps=25)
    for first, last in ((0, 10), (55, 80), (110, 125)):
        facts, clip = cut(path, first / 25, last / 25)
        assert numbers(clip) == list(range(first, last))
        assert facts.frames == last - first
        assert probe(clip).duration_s == pytest.approx((last - first) / 25, abs=0.002)


def test_times_rounded_to_milliseconds_mean_their_frames(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(60), fps=30)
    assert numbers(cut(path, 0.333, 0.667)[1]) == list(range(10, 20))
    assert numbers(cut(path, 0.667, 1.033)[1]) == list(range(20, 31))


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_held_frame_fills_its_time_at_a_variable_rate(tmp_path, suffix):
    # Frame 9 is on screen from 0.9 to 3 s, and frame 19 from 3.9 to 6 s.
    pauses = ("-vf", "setpts=PTS+20*floor(N/10)", "-fps_mode", "passthrough", "-g", "5")
    path = write_video(tmp_path / f"a.{suffix}", numbered(30), *H264, *pauses)
    _, clip = cut(path, 2, 5)
    assert numbers(clip) == list(range(9, 20))
    assert read_video(clip)[0][:3] == pytest.approx([0, 1, 1.1])
    assert probe(clip).duration_s == pytest.approx(3)
    facts, clip = cut(path, 1.5, 2.5)
    assert (numbers(clip), facts.is_motionless, probe(clip).duration_s) == ([9], True, 1)


@pytest.mark.parametrize("suffix", ["mkv", "ts"])
def test_zero_is_the_start_of_the_sound_when_that_is_first(tmp_path, suffix):
    silent = write_video(tmp_path / "silent.mp4", numbered(40))
    path = tmp_path / f"a.{suffix}"
    run_ffmpeg("-itsoffset", "1", "-i", silent, *TONE, "-c:v", "copy", "-c:a", "mp2", path)
    # MP2 sound begins 11 ms early.
    assert numbers(cut(path, 2.05, 2.95)[1]) == list(range(10, 20))
    assert numbers(cut(path, 0.5, 1.45)[1]) == list(range(5))


def test_carries_over_the_picture_and_nothing_else(tmp_path):
    small = write_video(tmp_path / "small.mp4", list(numbered(20, (64, 32)))[::-1])
    large = write_video(tmp_path / "large.mp4", numbered(20))
    (tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:02,000\nsecret\n")
    (tmp_path / "meta").write_text(
        ";FFMETADATA1\ntitle=secret\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=2\ntitle=secret\n"
    )
    path = tmp_path / "a.mkv"
    inputs = (*TONE, "-i", small, "-i", large, "-i", tmp_path / "a.srt", "-i", tmp_path / "meta")
    maps = ("-map", 0, "-map", 1, "-map", 2, "-map", 3, "-map_metadata", 4, "-metadata:s", "title=secret")
    run_ffmpeg(*inputs, *maps, "-c:v", "copy", "-c:a", "flac", path)
    _, clip = cut(path)
    data = clip.read_bytes()
    assert numbers(clip) == list(range(10))
    assert b"secret" not in data
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(clip)) as container:
        assert [(s.codec_context.name, s.codec_context.format.name) for s in container.streams] == [
            ("h264", "yuv420p")
        ]


def test_crops_and_masks_in_fractions_of_the_source_frame(tmp_path):
    frame = np.full((100, 200, 3), 100, np.uint8)
    frame[20:80, 100:180] = 200
    path = write_video(tmp_path / "a.mp4", [frame] * 10)
    masks = (rect_of((91, 31), (28, 8), (200, 100)), rect_of((0, 0), (20, 20), (200, 100)))
    _, clip = cut(path, roi=rect_of((100, 20), (80, 60), (200, 100)), masks=masks)
    expected = np.full((60, 80, 3), 200)
    expected[10:20, :20] = 0
    assert all(np.abs(frame - expected).max() < 16 for frame in read_video(clip)[1])


@pytest.mark.parametrize(("degrees", "turns"), [(90, 1), (-90, 3), (180, 2)])
def test_the_roi_is_in_the_displayed_frame(tmp_path, degrees, turns):
    shown = np.zeros((120, 80, 3), np.uint8)
    shown[:60, :40] = 255
    stored = write_video(tmp_path / "stored.mp4", [np.rot90(shown, -turns)] * 10)
    run_ffmpeg("-display_rotation", degrees, "-i", stored, "-c", "copy", tmp_path / "a.mp4")
    _, clip = cut(tmp_path / "a.mp4", roi=Rect(x=0, y=0, w=0.5, h=0.5))
    assert read_video(clip)[1][0].min() > 240
    assert (probe(clip).picture.width, probe(clip).picture.height) == (40, 60)


@pytest.mark.parametrize(
    ("size", "aspect", "roi", "expected"),
    [
        ((131, 75), "1", WHOLE_FRAME, (74, 130)),
        ((128, 48), "2", WHOLE_FRAME, (48, 256)),
        ((131, 75), "1", Rect(x=0.999, y=0.999, w=0.001, h=0.001), (2, 2)),
    ],
)
def test_sizes_are_even_and_pixels_square(tmp_path, size, aspect, roi, expected):
    path = write_video(tmp_path / "a.mkv", numbered(10, size), "-c:v", "ffv1", "-vf", f"setsar={aspect}")
    assert read_video(cut(path, roi=roi)[1])[1][0].shape[:2] == expected


@pytest.mark.parametrize("name", ["-écho 1: 50%d [a];'b'.mp4", "concat:a.mp4"])
def test_any_name_will_do(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    path = write_video(Path(name), numbered(10))
    assert numbers(cut(path, target=Path("-out:put") / name)[1]) == list(range(10))


def test_speckle_survives_and_a_repeat_gives_the_same_bytes(tmp_path):
    path = write_video(tmp_path / "a.mp4", scan(1, 20))
    first = cut(path, 0, 2)[1].read_bytes()
    _, clip = cut(path, 0, 2, target=tmp_path / "again.mp4")
    assert clip.read_bytes() == first
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", clip, "-i", path, "-lavfi", "ssim", "-f", "null", "-"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert float(re.search(r"SSIM Y:([\d.]+)", log)[1]) >= 0.97


def test_tells_black_and_frozen_clips_from_live_ones(tmp_path):
    live = list(scan(1, 10))
    measured = live[0].copy()
    cv2.drawMarker(measured, (100, 100), (255, 255, 0), markerSize=10)
    frames = [*live, *[live[0]] * 5, *[measured] * 5, *[live[0] * 0] * 10, *(frame // 4 for frame in live)]
    path = write_video(tmp_path / "a.mp4", frames)
    assert [cut(path, second, second + 1)[0] for second in range(4)] == [
        ClipFacts(frames=10, is_black=black, is_motionless=still)
        for black, still in ((False, False), (False, True), (True, True), (False, False))
    ]


@pytest.mark.parametrize(("start", "end"), [(5, 6), (0.5, 0.5)])
def test_an_empty_stretch_is_a_bad_range(tmp_path, start, end):
    with pytest.raises(SourceError, match="within its 1 s") as caught:
        cut(write_video(tmp_path / "a.mp4", numbered(10)), start, end)
    assert caught.value.reason == SourceReason.BAD_RANGE


def test_a_stretch_lost_from_the_file_is_corrupt_and_leaves_nothing(tmp_path):
    path = write_video(tmp_path / "a.mp4", scan(1, 50), *H264, "-g", "5", "-movflags", "faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(SourceError, match=r"a\.mp4") as caught:
        cut(path, 3, 4)
    assert caught.value.reason == SourceReason.CORRUPT
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("log", "raised", "message"),
    [
        (b"Error writing trailer: No space left on device", OSError, f"Errno {errno.ENOSPC}"),
        (b"", OSError, "ffmpeg was stopped"),
        (b"Invalid NAL unit size\nConversion failed", SourceError, "Invalid NAL unit size"),
    ],
)
def test_a_failure_is_blamed_on_the_right_thing_and_spares_the_old_clip(
    tmp_path, monkeypatch, log, raised, message
):
    def fail(*_, **__):
        raise ffmpeg.Error("ffmpeg", b"", log)

    path = write_video(tmp_path / "a.mp4", numbered(10))
    (tmp_path / "clip.mp4").write_text("old")
    monkeypatch.setattr(ffmpeg.nodes.OutputStream, "run", fail)
    with pytest.raises(raised, match=message):
        cut(path)
    assert (tmp_path / "clip.mp4").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(("name", "origin"), [("eye-phantom.mp4", 0), ("lung-healthy.mpeg", 0.54)])
def test_real_variable_rate_and_late_files(shared, tmp_path, name, origin):
    path = shared / "media/ultrasound" / name
    _, clip = cut(path, 3.3, 4.5, target=tmp_path / "clip.mp4")
    with av.open(str(path)) as container:
        source = {}
        for frame in container.decode(video=0):
            if frame.time > 6:
                break
            source[frame.time - origin] = frame.to_ndarray(format="rgb24", width=128, height=128)
    frames = read_video(clip)[1]
    for frame, time in ((frames[0], 3.3), (frames[-1], 4.499)):
        small = cv2.resize(frame, (128, 128), interpolation=cv2.INTER_AREA)
        nearest = min(source, key=lambda t: cv2.norm(source[t], small))
        assert nearest == max(t for t in source if t <= time)
