import numpy as np
import pytest

from sonoforge.tasks.video.speech import voice_activity
from sonoforge.tasks.video.speech.voice_activity import find_passages
from tests.speech.recordings import RATE, sentence, track


@pytest.mark.parametrize("loudness", [1, 0.01])
def test_no_speech_is_lost_or_repeated_at_the_seams(monkeypatch, loudness):
    monkeypatch.setattr(voice_activity, "_BLOCK_S", 10)
    said = sentence("probe") * loudness
    starts = [1 + 4.7 * number for number in range(14)]
    pieces = np.array_split(track(70, *((start, said) for start in starts)), 700)
    passages = list(find_passages(pieces, start_s=100))
    assert len(passages) > 1
    assert all(len(passage.samples) <= 30 * RATE for passage in passages)
    utterances = [utterance for passage in passages for utterance in passage.utterances]
    assert [each.voice_start_s - 100 for each in utterances] == pytest.approx(starts, abs=0.3)
    assert [each.voice_end_s - 100 - len(said) / RATE for each in utterances] == pytest.approx(
        starts, abs=0.4
    )


def test_a_long_source_is_not_read_ahead(monkeypatch):
    monkeypatch.setattr(voice_activity, "_BLOCK_S", 10)
    pieces = iter([track(4, (0.5, sentence("probe")))] * 1000)
    next(find_passages(pieces, start_s=0))
    assert len(list(pieces)) > 980
