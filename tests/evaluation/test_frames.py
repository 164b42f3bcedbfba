import cv2
import numpy as np
import pytest

from sonoforge.schemas.sources import SourceError
from sonoforge.tasks.media.clips.frames import frames_of
from tests.video import makers


def pictures(frames):
    return [cv2.imdecode(np.frombuffer(each.data, np.uint8), cv2.IMREAD_COLOR_RGB) for each in frames]


@pytest.mark.parametrize(
    ("length", "count", "numbers"), [(40, 4, [5, 15, 25, 35]), (40, 1, [20]), (3, 8, [0, 1, 2])]
)
def test_frames_are_evenly_spaced_and_never_repeated(tmp_path, length, count, numbers):
    clip = makers.write_video(tmp_path / "clip.mp4", makers.numbered(length))
    assert [makers.number_of(each) for each in pictures(frames_of(clip, count))] == numbers


def test_a_large_still_gives_one_smaller_picture_in_its_colours(tmp_path):
    cv2.imwrite(tmp_path / "red.png", np.full((900, 1536, 3), (0, 0, 255), np.uint8))
    [picture] = pictures(frames_of(tmp_path / "red.png", 8))
    assert picture.shape == (450, 768, 3)
    assert picture[9, 9].tolist() == pytest.approx([255, 0, 0], abs=4)


def test_a_damaged_clip_is_named(tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    with pytest.raises(SourceError, match=r"bad\.mp4 cannot be read"):
        frames_of(tmp_path / "bad.mp4", 2)
