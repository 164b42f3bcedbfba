import av
import numpy as np
import pytest

from sonoforge.schemas.media import Span
from sonoforge.schemas.sources import SourceError
from sonoforge.tasks.media.decoding.audio import read_sound
from sonoforge.tasks.media.decoding.probe import probe
from tests.speech.recordings import RATE, ffmpeg, save, track

BEEP = 0.5 * np.sin(np.arange(RATE // 2) * 0.2)


def beep_times(path, span):
    samples = np.concatenate(list(read_sound(path, probe(path).audio_stream, span)))
    assert len(samples) <= span.duration_s * RATE
    loud = np.flatnonzero(np.abs(samples) > 0.2)
    return list(span.start_s + loud[np.diff(loud, prepend=-RATE) > RATE / 10] / RATE)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "libopus"), ("a.ts", "mp2")])
@pytest.mark.parametrize(("start_s", "end_s", "expected"), [(0, 14, [3, 11]), (8, 14, [11]), (1, 8, [3])])
def test_sound_that_starts_late_keeps_its_place(tmp_path, name, codec, start_s, end_s, expected):
    sound = save(tmp_path / "sound.wav", track(12, (1, BEEP), (9, BEEP)))
    picture = ("-f", "lavfi", "-i", "color=s=32x32:r=10:d=14")
    encoding = ("-c:v", "mpeg4", "-c:a", codec, "-ar", 48000, "-ac", 2, "-output_ts_offset", 30)
    ffmpeg(*picture, "-itsoffset", 2, "-i", sound, *encoding, tmp_path / name)
    assert beep_times(tmp_path / name, Span(start_s=start_s, end_s=end_s)) == pytest.approx(
        expected, abs=0.06
    )


def test_a_hole_in_the_sound_does_not_move_what_follows(tmp_path):
    path = save(
        tmp_path / "a.mka", track(6, (5, BEEP)), "-af", "aselect='not(between(t,1,3))'", "-c:a", "pcm_s16le"
    )
    assert beep_times(path, Span(start_s=0, end_s=6)) == pytest.approx([5], abs=0.06)


def test_sound_that_cannot_be_decoded(tmp_path):
    path = save(tmp_path / "a.m4a", track(3, (1, BEEP)))
    data = bytearray(path.read_bytes())
    with av.open(path) as container:
        for packet in container.demux():
            if packet.size:
                data[packet.pos : packet.pos + packet.size] = b"\x55" * packet.size
    path.write_bytes(data)
    with pytest.raises(SourceError, match="sound that cannot be decoded") as caught:
        list(read_sound(path, 0, Span(start_s=0, end_s=3)))
    assert caught.value.reason == "corrupt"
