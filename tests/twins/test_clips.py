"""The clips of twins differ in nothing but the order of their frames."""

import av
import numpy as np
import pytest

from sonoforge.schemas.evals import Mode
from sonoforge.schemas.media import WHOLE_FRAME, Rect
from sonoforge.schemas.twins import TwinSpec
from sonoforge.tasks.evaluation.media import pictures_for
from sonoforge.tasks.media.clips.cutting import cut_clip
from sonoforge.tasks.media.decoding.probe import probe
from tests.video import makers

# Every third frame is dropped, and none is written from 2 to 3 s, as by a screen recorder.
UNEVEN = ("-vf", r"select=lt(mod(n\,3)\,2)*not(between(n\,20\,29))", "-fps_mode", "vfr", *makers.H264)


def cut_both(video, end_s, masks=()):
    paths = [video.with_name(name) for name in ("forwards.mp4", "backwards.mp4")]
    for path, backwards in zip(paths, (False, True), strict=True):
        spec = TwinSpec(start_s=0.4, end_s=end_s, roi=WHOLE_FRAME, masks=masks, reversed=backwards)
        cut_clip(video, probe(video), spec, path)
    return paths


@pytest.mark.parametrize(
    ("options", "end_s", "last"),
    [((), 2.4, 23), ((), 2.44, 24), (UNEVEN, 2.8, 19)],
    ids=("even", "odd", "vfr"),
)
def test_twins_hold_the_same_frames_and_every_sampling_takes_the_same(tmp_path, options, end_s, last):
    video = makers.write_video(tmp_path / "source.mp4", makers.numbered(40), *options)
    forwards, backwards = cut_both(video, end_s)
    (times, frames), (other_times, others) = map(makers.read_video, (forwards, backwards))
    numbers = list(map(makers.number_of, frames))
    assert (numbers[0], numbers[-1], sorted(numbers)) == (4, last, numbers)
    assert times[-1] == pytest.approx(end_s - 0.4, abs=0.081)
    assert times == other_times
    assert np.array_equal(frames, others[::-1])
    assert forwards.stat().st_size == backwards.stat().st_size
    for count in (1, 2, 5, 8):
        shown = pictures_for(forwards, Mode.FRAMES, count)
        assert len(shown) == count
        assert pictures_for(backwards, Mode.FRAMES, count) == shown[::-1]
        assert pictures_for(backwards, Mode.SHUFFLED, count, True) == pictures_for(
            forwards, Mode.SHUFFLED, count
        )


def test_no_frame_shows_by_its_encoding_where_the_source_began(tmp_path):
    video = makers.write_video(tmp_path / "still.mp4", [next(makers.scan(1, 1, (96, 64)))] * 20, "-qp", 0)
    _, backwards = cut_both(video, 1.4, masks=(Rect(x=0, y=0, w=0.5, h=0.25),))
    with av.open(str(backwards)) as container:
        packets = [(each.is_keyframe, each.size) for each in container.demux(video=0) if each.size]
    assert all(is_key for is_key, _ in packets)
    # Consecutive key frames take turns in one bit of their header.
    assert packets == packets[::-1]
    assert max(frame[:16, :48].max() for frame in makers.read_video(backwards)[1]) < 10
