"""What capture cards, stopped recorders and `cat` leave, and must not be misread in silence."""

import json
import struct

import numpy as np
import pytest

from sonoforge.schemas.media import Span
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.media.decoding import joined_files
from sonoforge.tasks.media.decoding.audio import RATE, read_sound
from sonoforge.tasks.media.decoding.frames import read_frames
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.media.decoding.working_copy import describe
from sonoforge.tasks.media.scans.rectangle import locate_scan
from tests.video.makers import H264, run_ffmpeg, write_video
from tests.video.opening import Opened
from tests.video.test_awkward_files import B_FRAMES, FRAMES, MPEG_2, assert_even, joined
from tests.video.test_cines import fetched


@pytest.mark.parametrize(
    ("suffix", "parts"),
    [
        ("mp4", [H264] * 2),
        ("avi", [("-c:v", "mjpeg")] * 2),
        ("flv", [H264] * 2),
        ("wmv", [("-c:v", "wmv2")] * 2),
        ("mxf", [MPEG_2] * 2),
        ("mkv", [H264] * 3),
        ("mkv", [H264, (*H264, "-s", "256x96")]),
        ("ts", [H264, MPEG_2, H264]),
    ],
)
def test_joined_files_that_would_lose_a_part_are_refused(tmp_path, suffix, parts):
    files = [
        write_video(tmp_path / f"{n}.{suffix}", FRAMES[:25], *each, fps=25) for n, each in enumerate(parts)
    ]
    assert describe(files[0]).is_plain
    with pytest.raises(SourceError, match=f"a.{suffix} is several files put end to end") as caught:
        Opened(joined(tmp_path / f"a.{suffix}", *files), tmp_path)
    assert caught.value.reason == SourceReason.UNSUPPORTED


def test_two_like_matroska_files_are_read_whole(tmp_path):
    part = write_video(tmp_path / "part.mkv", FRAMES, *B_FRAMES, fps=25)
    assert Opened(joined(tmp_path / "a.mkv", part, part), tmp_path).numbers() == [*range(60)] * 2


def test_a_join_is_found_between_two_pieces_that_are_read(tmp_path, monkeypatch):
    part = write_video(tmp_path / "part.avi", FRAMES[:2], "-c:v", "mjpeg")
    monkeypatch.setattr(joined_files, "_PIECE", part.stat().st_size + 5)
    with pytest.raises(SourceError, match="end to end"):
        describe(joined(tmp_path / "a.avi", part, part))


def test_a_video_within_an_mp4s_own_box_is_no_join(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES[:2], *H264)
    data = path.read_bytes()
    path.write_bytes(data + struct.pack(">I4s", 8 + len(data), b"free") + data)
    assert describe(path).is_plain


def test_frames_beyond_the_length_in_the_header_are_kept(tmp_path):
    path = write_video(tmp_path / "a.avi", FRAMES, "-c:v", "mjpeg", "-q:v", "3", fps=25)
    data = bytearray(path.read_bytes())
    for count_at in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        struct.pack_into("<I", data, count_at, 10)
    path.write_bytes(data[: data.rindex(b"idx1")])
    assert_even(Opened(path, tmp_path))


def test_sound_that_begins_late_is_heard_at_its_time(tmp_path):
    silent = write_video(tmp_path / "a.mp4", FRAMES[:1] * 220, *H264)
    beep = ("-f", "lavfi", "-i", "aevalsrc=sin(3000*t):d=1", "-af", "asetpts=PTS+12/TB")
    run_ffmpeg("-i", silent, *beep, "-c:v", "copy", tmp_path / "a.ts")
    info = describe(tmp_path / "a.ts").info
    for start_s in (0, 10):
        pieces = read_sound(tmp_path / "a.ts", info.audio_stream, Span(start_s=start_s, end_s=22))
        assert start_s + np.argmax(np.concatenate(list(pieces)) > 0.5) / RATE == pytest.approx(12, abs=0.05)


def test_the_first_frame_is_kept_if_the_sound_begins_during_it(tmp_path):
    silent = write_video(tmp_path / "a.mp4", FRAMES, *B_FRAMES, fps=25)
    run_ffmpeg("-i", silent, "-f", "lavfi", "-i", "sine=d=2:r=48000", *B_FRAMES, tmp_path / "a.wmv")
    assert Opened(tmp_path / "a.wmv", tmp_path).numbers() == list(range(60))


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlacing_that_is_not_marked_loses_its_combs(tmp_path, order):
    fields = np.zeros((20, 64, 224, 3), np.uint8)
    for number, field in enumerate(fields):
        field[:, 8 * number : 8 * number + 32] = 255
    weave = ("-vf", f"interlace=scan={order}:lowpass=off,setfield=prog")
    frames = Opened(write_video(tmp_path / "a.mp4", fields, *H264, *weave, fps=50), tmp_path).clip()[1]
    for frame, field in zip(frames, fields[order == "bff" :: 2], strict=True):
        assert np.mean((frame > 127) != (field > 127)) < 0.005


def test_a_capture_cards_combs_are_found(shared):
    assert not describe(shared / "media/screens/colour-doppler.mov").is_plain


def test_stripes_that_stand_and_chequers_that_move_are_no_combs(tmp_path):
    frames = np.zeros((4, 64, 192, 3), np.uint8)
    frames[:, ::2, :48] = 255
    for number, frame in enumerate(frames):
        shading = frame[:, 64 + 16 * number :][:, :48]
        shading[::2, ::2] = shading[1::2, 1::2] = 255
    assert describe(write_video(tmp_path / "a.mp4", frames, *H264)).is_plain


def test_a_working_copy_that_was_copied_in_part_is_made_again(project):
    path = write_video(project / "a.avi", FRAMES, *B_FRAMES)
    copy = project / fetched(project, path).fetched.path
    whole = copy.read_bytes()
    copy.write_bytes(whole[: len(whole) // 2])
    fetched(project, path)
    assert copy.read_bytes() == whole


@pytest.mark.parametrize("name", ["lung-a-lines.mov", "lung-consolidation.mp4"])
def test_a_small_dark_scan_is_found_in_microsoft_video_1(shared, tmp_path, name):
    coding = ("-vf", "scale=trunc(iw/4)*4:trunc(ih/4)*4", "-c:v", "msvideo1")
    run_ffmpeg("-i", shared / "media/ultrasound" / name, "-frames:v", 6, "-an", *coding, tmp_path / "a.avi")
    assert Opened(tmp_path / "a.avi", tmp_path).scenes() == [(0, True)]


def test_rooms_are_not_smoothed_into_scans(shared, tmp_path):
    folder, video = shared / "media/frames", tmp_path / "a.avi"
    truth = json.loads((folder / "truth.json").read_text())
    found = []
    for name in (name for name in truth if not truth[name]["is_scan"]):
        run_ffmpeg("-i", folder / name, "-vf", "scale=320:-4,setsar=1", "-c:v", "msvideo1", video)
        found.append(locate_scan(next(read_frames(video, probe(video))).image) is not None)
    assert len(found) == 8
    assert sum(found) <= 1
