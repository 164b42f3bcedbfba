import av
import cv2
import numpy as np
import pytest

from sonoforge.schemas.media import Span
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.media.decoding.audio import RATE, read_sound
from sonoforge.tasks.media.decoding.frames import read_frames
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.media.decoding.working_copy import describe, write_working_copy
from sonoforge.tasks.media.scans.rectangle import locate_scan
from tests.video.makers import H264, number_of, numbered, page, placed, run_ffmpeg, scan, write_video
from tests.video.opening import FAULTS, Opened, bars

FRAMES = list(numbered(60))
B_FRAMES = (*H264, "-bf", "3", "-x264-params", "b-adapt=0:scenecut=0:keyint=20")
MPEG_2 = ("-c:v", "mpeg2video", "-bf", "2", "-q:v", "3")


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def assert_even(video, count=60, fps=25):
    times, frames = video.clip()
    assert [number_of(frame) for frame in frames] == list(range(count))
    assert times == pytest.approx(np.arange(count) / fps, abs=0.002)
    assert video.info.duration_s == pytest.approx(count / fps, abs=0.002)
    assert video.numbers(23 / fps, 41 / fps) == list(range(23, 41))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clock-restarts.ts", "b-frames.avi"])
def test_two_views_of_77_and_73_frames(tmp_path, name):
    video = Opened(FAULTS / name, tmp_path)
    assert (video.description.info.duration_s, video.info.duration_s) == (6, 6)
    assert video.scenes() == [(0, True), (3.08, True)]
    assert video.numbers(0, 3.08, bars) == list(range(77))
    assert video.numbers(3.08, 6, bars) == list(range(77, 150))


def test_microsoft_video_1_shows_its_two_scans(tmp_path):
    assert Opened(FAULTS / "msvideo1.avi", tmp_path).scenes() == [(0, True), (1.04, True)]


def test_a_picture_that_grows_keeps_even_times_and_its_larger_size(tmp_path):
    times, frames = Opened(FAULTS / "size-changes.webm", tmp_path).clip(1.6, 2.4)
    assert [bars(frame) for frame in frames] == list(range(40, 60))
    assert (times, frames[0].shape) == (pytest.approx(np.arange(20) / 25), (360, 480, 3))


def test_hlg_gives_a_plain_clip(tmp_path):
    video = Opened(FAULTS / "hlg.mov", tmp_path)
    assert video.numbers(1, 1.2, bars) == [25, 26, 27, 28, 29]
    with av.open(video.cut(1, 1.2)) as clip:
        frame = next(clip.decode(video=0))
    assert (frame.format.name, frame.colorspace, frame.color_trc, frame.color_primaries) == (
        "yuv420p",
        1,
        2,
        2,
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", B_FRAMES),
        ("late.mkv", (*B_FRAMES, "-output_ts_offset", "4000")),
        ("late.ts", (*B_FRAMES, "-output_ts_offset", "4000")),
        ("wraps.ts", (*B_FRAMES, "-output_ts_offset", "95441")),
        ("a.mpg", MPEG_2),
        ("a.avi", ("-c:v", "mjpeg")),
        ("anamorphic.mp4", (*H264, "-vf", "setsar=1.5")),
        ("held.mp4", (*B_FRAMES, "-vf", "setpts=PTS+floor(N/30)*20/TB", "-fps_mode", "passthrough")),
    ],
)
def test_an_ordinary_file_is_read_as_it_is(tmp_path, name, options):
    path = write_video(tmp_path / name, FRAMES, *options, fps=25)
    assert (describe(path).is_plain, describe(path).info) == (True, probe(path))


@pytest.mark.parametrize(
    ("suffix", "options", "offsets"),
    [
        ("ts", B_FRAMES, (0, 0, 0)),
        ("ts", B_FRAMES, (500, 4100, 20)),
        ("mpg", MPEG_2, (0, 0, 90)),
    ],
)
def test_a_clock_that_restarts_or_jumps_runs_on(tmp_path, suffix, options, offsets):
    parts = [
        write_video(
            tmp_path / f"{n}.{suffix}", FRAMES[20 * n :][:20], *options, "-output_ts_offset", at, fps=25
        )
        for n, at in enumerate(offsets)
    ]
    assert_even(Opened(joined(tmp_path / f"a.{suffix}", *parts), tmp_path))


def test_a_part_may_number_its_streams_otherwise(tmp_path):
    parts = [
        write_video(
            tmp_path / f"{n}.ts", FRAMES[30 * n :][:30], *H264, "-mpegts_start_pid", 256 + 16 * n, fps=25
        )
        for n in range(2)
    ]
    assert Opened(joined(tmp_path / "a.ts", *parts), tmp_path).numbers()[-30:] == list(range(30, 60))


@pytest.mark.parametrize(("offset", "first_sound_s"), [(0, 2), (3600, 2), (0, 1.2), (0, 3)])
def test_sound_stays_with_its_picture_after_a_join(tmp_path, offset, first_sound_s):
    parts = []
    for n, length_s in enumerate((first_sound_s, 2)):
        silent = write_video(tmp_path / "silent.mp4", FRAMES[20 * n :][:20], *B_FRAMES)
        beep = ("-f", "lavfi", "-i", f"aevalsrc=sin(3000*t)*between(t\\,1\\,1.1):d={length_s}")
        parts.append(tmp_path / f"{n}.ts")
        run_ffmpeg("-i", silent, *beep, "-c:v", "copy", "-output_ts_offset", n * offset, parts[-1])
    video = Opened(joined(tmp_path / "a.ts", *parts), tmp_path)
    span = Span(start_s=0, end_s=video.info.duration_s)
    loud = np.flatnonzero(np.concatenate(list(read_sound(video.path, video.info.audio_stream, span))) > 0.5)
    beeps = loud[np.diff(loud, prepend=-RATE) > RATE / 2] / RATE
    assert [video.numbers(at + 0.03, at + 0.06) for at in beeps] == [[10], [30]]
    assert video.info.duration_s == pytest.approx(max(first_sound_s, 2) + 2, abs=0.1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("h264.avi", B_FRAMES),
        ("xvid.avi", ("-c:v", "mpeg4", "-bf", "2", "-q:v", "3")),
        ("a.wmv", B_FRAMES),
        ("a.h264", B_FRAMES),
        ("a.m2v", MPEG_2),
        ("a.mjpeg", ("-q:v", "3")),
        ("palette.avi", ("-c:v", "msrle")),
        ("a.gif", ("-f", "gif")),
    ],
)
def test_frames_without_their_own_times_are_even(tmp_path, name, options):
    assert_even(Opened(write_video(tmp_path / name, FRAMES, *options, fps=25), tmp_path))


def test_so_are_those_of_an_avi_that_was_rewrapped(tmp_path):
    run_ffmpeg(
        "-i", write_video(tmp_path / "a.avi", FRAMES, *B_FRAMES, fps=25), "-c", "copy", tmp_path / "a.mp4"
    )
    assert_even(Opened(tmp_path / "a.mp4", tmp_path))


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "msrle"), ("a.gif", "gif"), ("a.mov", "smc")])
def test_a_scan_is_found_under_a_small_palette(tmp_path, name, codec):
    frames = placed(scan(1, 2), page((0, 0, 0)), (200, 40))
    video = Opened(write_video(tmp_path / name, frames, "-c:v", codec), tmp_path)
    box = locate_scan(next(read_frames(video.path, video.info)).image).box
    assert tuple(box) == pytest.approx((200, 40, 440, 240), abs=6)


def disc(width, height, aspect=1):
    frame = np.zeros((height, width, 3), np.uint8)
    axes = round(height / 3 / aspect), height // 3
    return cv2.ellipse(frame, (width // 2, height // 2), axes, 0, 0, 360, (255, 255, 255), -1)


def test_a_circle_stays_one_through_changes_of_size_and_shape(tmp_path):
    parts = [
        write_video(tmp_path / f"{n}.ts", [disc(*shape)] * 10, *H264, "-vf", f"setsar={shape[2]}")
        for n, shape in enumerate([(80, 60, 1), (192, 108, 1), (80, 108, 1), (96, 108, 2), (96, 108, 1.5)])
    ]
    times, frames = Opened(joined(tmp_path / "a.ts", *parts), tmp_path).clip()
    assert times == pytest.approx(np.arange(50) / 10)
    for frame in frames:
        assert cv2.boundingRect(np.uint8(frame[..., 1] > 127)) == pytest.approx((60, 18, 73, 73), abs=3)


def test_a_change_of_size_too_brief_to_be_noticed_costs_no_time(tmp_path):
    parts = []
    for first, last, size in ((0, 7, (128, 48)), (7, 8, (64, 24)), (8, 60, (128, 48))):
        frames = (cv2.resize(frame, size) for frame in FRAMES[first:last])
        options = (*H264, "-g", 1, "-output_ts_offset", first / 25)
        parts.append(write_video(tmp_path / f"{first}.ts", frames, *options, fps=25))
    video = Opened(joined(tmp_path / "a.ts", *parts), tmp_path)
    assert video.description.is_plain
    assert_even(video)


@pytest.mark.parametrize(
    ("name", "order", "options"),
    [
        ("a.mp4", "tff", (*H264, "-flags", "+ildct+ilme")),
        ("a.ts", "bff", (*MPEG_2, "-flags", "+ildct+ilme")),
        ("a.mkv", "tff", ("-c:v", "ffv1", "-pix_fmt", "yuv422p")),
        ("a.mov", "bff", ("-c:v", "rawvideo", "-pix_fmt", "uyvy422")),
    ],
)
def test_interlaced_frames_show_their_first_field_without_a_comb(tmp_path, name, order, options):
    fields = np.zeros((20, 64, 192, 3), np.uint8)
    for number, field in enumerate(fields):
        field[:, 8 * number : 8 * number + 16] = 255
    weave = ("-vf", f"interlace=scan={order}:lowpass=off")
    times, frames = Opened(write_video(tmp_path / name, fields, *options, *weave, fps=50), tmp_path).clip()
    assert times == pytest.approx(np.arange(10) / 25)
    for frame, field in zip(frames, fields[::2], strict=True):
        assert np.mean((frame > 127) != (field > 127)) < 0.005


@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
def test_hdr_comes_back_to_the_picture_that_it_was_made_from(tmp_path, transfer):
    colours = [(grey,) * 3 for grey in (0, 16, 64, 128, 192)] + [(200, 30, 30), (30, 60, 200), (255,) * 3]
    frame = np.uint8(colours)[None].repeat(32, axis=0).repeat(16, axis=1)
    to_hdr = f"format=gbrp,zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    path = write_video(tmp_path / "a.mkv", [frame] * 2, "-vf", f"{to_hdr},format=yuv420p10le", "-c:v", "ffv1")
    with av.open(Opened(path, tmp_path).cut()) as clip:
        shown = next(clip.decode(video=0)).to_ndarray(format="rgb24", src_colorspace="ITU709")[16, 8::16]
    assert shown[:5] == pytest.approx(np.array(colours[:5]), abs=3)
    assert shown[5:7] == pytest.approx(np.array(colours[5:7]), abs=18)
    assert shown[7].min() > 225


@pytest.mark.parametrize("turn", [("-display_rotation", 90), ("-display_rotation", -90, "-display_hflip")])
def test_a_copy_is_turned_and_stretched_as_the_file_would_be(tmp_path, turn):
    frame = np.zeros((47, 65, 3), np.uint8)
    frame[:20, :10] = 255
    shown = []
    for pixels in ("rgb24", "rgb555be"):
        stored = write_video(
            tmp_path / "a.mov", [frame] * 2, "-c:v", "qtrle", "-pix_fmt", pixels, "-vf", "setsar=2"
        )
        run_ffmpeg(*turn, "-i", stored, "-c", "copy", tmp_path / "turned.mov")
        video = Opened(tmp_path / "turned.mov", tmp_path)
        assert video.description.is_plain == (pixels == "rgb24")
        shown.append(video.clip()[1][0][:, :46] > 127)
    assert shown[0].shape == (130, 46, 3)
    assert np.array_equal(*shown)


def test_the_containers_word_on_the_pixels_shape_goes_before_the_codecs(tmp_path):
    stored = write_video(tmp_path / "stored.mp4", FRAMES[:9], *B_FRAMES, "-vf", "setsar=1")
    for name in ("a.mp4", "a.avi"):
        run_ffmpeg("-i", stored, "-c", "copy", "-aspect", 4, tmp_path / name)
        video = Opened(tmp_path / name, tmp_path)
        assert (video.description.is_plain, video.info.picture.width) == (name == "a.mp4", 192)


def test_a_copy_is_the_same_each_time_and_has_no_tags(tmp_path):
    path = write_video(tmp_path / "a.avi", FRAMES, *B_FRAMES, "-metadata", "title=secret")
    for name in ("first.mov", "second.mov"):
        write_working_copy(path, tmp_path / name)
    assert (tmp_path / "first.mov").read_bytes() == (tmp_path / "second.mov").read_bytes()
    assert b"secret" not in (tmp_path / "first.mov").read_bytes()


def test_an_awkward_file_that_was_cut_off_is_corrupt_and_leaves_nothing(tmp_path):
    path = write_video(
        tmp_path / "a.mkv", scan(1, 50, (64, 48)), *H264, "-flags", "+ildct", "-vf", "setfield=tff"
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SourceError, match=r"a\.mkv breaks off after .* of its 5\.0 s"):
        write_working_copy(path, tmp_path / "copy.mov")
    assert list(tmp_path.iterdir()) == [path]


def test_subtitles_that_outlast_the_picture_are_no_damage(tmp_path):
    stored = write_video(
        tmp_path / "stored.mkv", FRAMES[:10], *H264, "-flags", "+ildct", "-vf", "setfield=tff"
    )
    (tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:09,000\nHello\n")
    run_ffmpeg("-i", stored, "-i", tmp_path / "a.srt", "-c", "copy", tmp_path / "a.mkv")
    assert write_working_copy(tmp_path / "a.mkv", tmp_path / "copy.mov").duration_s == 1


def test_huge_frames_are_refused_unread(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 Ip Cmono\nFRAME\n" + bytes(100))
    with pytest.raises(SourceError, match="16000 x 16000") as caught:
        describe(tmp_path / "a.y4m")
    assert caught.value.reason == SourceReason.TOO_LARGE
