import numpy as np
import pytest

from sonoforge.schemas.media import MediaInfo, Picture
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.export.materialize.sketch import sketch_of
from sonoforge.tasks.media.clips.frames import measure_clip
from sonoforge.tasks.media.decoding.probe import probe
from tests.video.makers import H264, numbered, run_ffmpeg, write_video


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("-é 1: a.mp4", H264),
        ("late.mp4", (*H264, "-output_ts_offset", "7")),
        ("late.mkv", (*H264, "-output_ts_offset", "7")),
        ("no-length.mkv", (*H264, "-live", "1")),
        ("a.ts", H264),
        ("a.gif", ("-f", "gif")),
    ],
)
def test_length_size_and_rate(tmp_path, name, options):
    picture = Picture(stream=0, width=128, height=48, fps=10, is_coarse=name == "a.gif")
    assert probe(write_video(tmp_path / name, numbered(30), *options)) == MediaInfo(
        duration_s=3, picture=picture, audio_stream=None
    )


def test_tags_need_not_be_utf_8(tmp_path):
    tags = ("-metadata", "title=_chographie", "-metadata:s", "title=_chographie")
    video = write_video(tmp_path / "a.avi", numbered(30), *H264, *tags)
    assert video.read_bytes().count(b"_chographie") == 2
    video.write_bytes(video.read_bytes().replace(b"_chographie", "échographie".encode("latin-1")))
    assert probe(video).picture == Picture(stream=0, width=128, height=48, fps=10)


def test_the_size_is_the_displayed_one(tmp_path):
    stored = write_video(tmp_path / "stored.mp4", numbered(5), *H264, "-vf", "setsar=1.5")
    run_ffmpeg("-display_rotation", -90, "-i", stored, "-c", "copy", tmp_path / "a.mp4")
    assert probe(tmp_path / "a.mp4").picture == Picture(stream=0, width=48, height=192, fps=10)


def test_cover_art_is_no_picture(tmp_path):
    cover = write_video(tmp_path / "cover.png", numbered(1), "-c:v", "png")
    art = ("-map", 0, "-map", 1, "-c:v", "copy", "-disposition:v", "attached_pic")
    run_ffmpeg("-f", "lavfi", "-i", "sine=d=2", "-i", cover, *art, tmp_path / "a.m4a")
    assert probe(tmp_path / "a.m4a") == MediaInfo(duration_s=2, picture=None, audio_stream=0)


def test_a_length_guessed_from_the_bit_rate_is_not_trusted(tmp_path):
    quiet_then_loud = "aevalsrc=if(gt(t\\,5)\\,random(0)\\,0):d=10"
    run_ffmpeg("-f", "lavfi", "-i", quiet_then_loud, "-q:a", 2, "-write_xing", 0, tmp_path / "a.mp3")
    assert probe(tmp_path / "a.mp3").duration_s == pytest.approx(10, abs=0.06)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"<html>Sign in</html>", "cannot be read"),
        ("a.txt", b"some notes\n" * 500, "is text"),
        ("a.srt", b"1\n00:00:00,000 --> 00:00:02,000\nhello\n", "holds neither video nor sound"),
    ],
    ids=["empty", "page", "text", "subtitles"],
)
def test_what_is_not_media_is_corrupt(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(SourceError, match=f"{name} {cause}") as caught:
        probe(tmp_path / name)
    assert caught.value.reason == SourceReason.CORRUPT


def test_a_sound_header_over_ruined_frames_is_corrupt(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(10), *H264, "-movflags", "faststart")
    data = path.read_bytes()
    start = data.index(b"mdat") + 4
    path.write_bytes(data[:start] + np.random.default_rng(0).bytes(len(data) - start))
    with pytest.raises(SourceError, match="holds no video that can be decoded"):
        probe(path)


@pytest.mark.parametrize("read", [probe, measure_clip, sketch_of])
def test_a_codec_without_a_decoder_is_corrupt(tmp_path, read):
    path = write_video(tmp_path / "a.avi", numbered(10), "-c:v", "ffv1")
    path.write_bytes(path.read_bytes().replace(b"FFV1", b"QQQ9"))
    with pytest.raises(SourceError) as caught:
        read(path)
    assert caught.value.reason == SourceReason.CORRUPT


def test_the_largest_of_several_pictures_is_used(shared):
    info = probe(shared / "media/speech/nasa-webb.mp4")
    assert (info.picture.stream, info.picture.width, info.audio_stream) == (3, 480, 4)
