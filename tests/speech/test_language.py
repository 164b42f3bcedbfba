from types import SimpleNamespace

import pytest

from sonoforge.tasks.video.speech.decoding import detect_language
from sonoforge.tasks.video.speech.engine import HeardWord, Hearing


@pytest.mark.parametrize(
    ("sureness", "language"),
    [({"nl": 0.6, "en": 0.9}, "en"), ({"nl": 0.9, "en": 0.6}, "nl"), ({"nl": 0.3}, "nl")],
)
def test_an_accent_is_told_from_a_language_and_no_passage_is_lost(sureness, language):
    def hear(windows, code, prompt, beams):
        return [Hearing((HeardWord(" word", 0, 1, sureness[code]),) if code in sureness else ())]

    engine = SimpleNamespace(detect_language=lambda samples: ("nl", 0.95), hear=hear)
    passages = [SimpleNamespace(samples=number) for number in range(3)]
    found, again = detect_language(engine, iter(passages))
    assert (found, list(again)) == (language, passages)
