"""Which language is spoken."""

import math
from collections.abc import Iterator
from itertools import chain
from statistics import fmean

from sonoforge.tasks.video.speech.engine import Engine
from sonoforge.tasks.video.speech.voice_activity import Passage

_SURE = 0.7
_PASSAGES = 3


def detect_language(engine: Engine, passages: Iterator[Passage]) -> tuple[str, Iterator[Passage]]:
    """Also gives the passages again, with those that were used up."""
    used, guesses = [], []
    for passage in passages:
        used.append(passage)
        guesses.append(engine.detect_language(passage.samples))
        if guesses[-1][1] >= _SURE or len(used) == _PASSAGES:
            break
    (language, _), sample = max(zip(guesses, used, strict=True), key=lambda pair: pair[0][1])
    # Whisper takes English with an accent for the speaker's own language, and then translates it.
    # It is less sure of a translation's words than of those that it hears.
    if language != "en" and _sureness(engine, sample, "en") > _sureness(engine, sample, language):
        language = "en"
    return language, chain(used, passages)


def _sureness(engine: Engine, passage: Passage, language: str) -> float:
    words = engine.hear(passage.samples, language, None, beams=1).words
    return fmean(math.log(max(word.probability, 1e-6)) for word in words) if words else -math.inf
