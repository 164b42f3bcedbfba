"""Gets the language and the words of passages from an engine, and asks again where it is in doubt."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from statistics import fmean

from sonoforge.schemas.media import Word
from sonoforge.tasks.video.speech.engine import Engine, HeardWord, Hearing
from sonoforge.tasks.video.speech.hallucinations import is_doubtful, without_inventions
from sonoforge.tasks.video.speech.voice_activity import Passage, Utterance

_CAREFUL_BEAMS = 5
_MAX_WORD_S = 2.0
# This much voice without a word is worth another hearing.
_UNHEARD_S = 1.0
_MAX_ROUNDS = 4
# Decoding waits on memory for the weights, so passages go in batches that share them. Each costs 110 MB.
_BATCH = 3
_SURE_OF_LANGUAGE = 0.7
_LANGUAGE_PASSAGES = 3


def hear_passages(
    engine: Engine, passages: Iterator[Passage], language: str, glossary: Sequence[str]
) -> Iterator[tuple[Passage, list[Word]]]:
    """Each passage with its words, in order. Only as many are read ahead as the engine can work on."""

    def hear(group: list[Passage]) -> list[tuple[Passage, list[Word]]]:
        hearings = engine.hear([each.samples for each in group], language, _prompt(glossary), beams=1)
        return [
            (passage, hear_passage(engine, passage, language, glossary, first))
            for passage, first in zip(group, hearings, strict=True)
        ]

    running: deque[Future[list[tuple[Passage, list[Word]]]]] = deque()
    with ThreadPoolExecutor(engine.workers) as pool:
        while group := list(islice(passages, _BATCH)):
            if len(running) == engine.workers:
                yield from running.popleft().result()
            running.append(pool.submit(hear, group))
        for future in running:
            yield from future.result()


def hear_passage(
    engine: Engine, passage: Passage, language: str, glossary: Sequence[str], first: Hearing | None = None
) -> list[Word]:
    """The passage's words. `first` is its decoding with one beam and the glossary, if that has been made."""
    words = _hear_to_end(engine, passage, language, glossary, first)
    # Whisper sometimes leaves out a whole sentence, which it does hear when given that alone.
    skipped = [utterance for utterance in passage.utterances if _is_skipped(utterance, words)]
    if words and skipped:
        words += _hear_to_end(engine, Passage(skipped), language, glossary=())
    return sorted(words, key=lambda word: word.start_s)


def _is_skipped(utterance: Utterance, words: Sequence[Word]) -> bool:
    is_heard = any(
        word.end_s > utterance.voice_start_s and word.start_s < utterance.voice_end_s for word in words
    )
    return not is_heard and utterance.voice_end_s - utterance.voice_start_s >= _UNHEARD_S


def _hear_to_end(
    engine: Engine, passage: Passage, language: str, glossary: Sequence[str], first: Hearing | None = None
) -> list[Word]:
    words: list[Word] = []
    for _ in range(_MAX_ROUNDS):
        hearing = first or engine.hear([passage.samples], language, _prompt(glossary), beams=1)[0]
        first = None
        if is_doubtful(hearing, glossary):
            [hearing] = engine.hear([passage.samples], language, None, beams=_CAREFUL_BEAMS)
        found = [_placed(word, passage) for word in _joined(without_inventions(hearing), language)]
        if not found:
            break
        words += found
        passage = passage.after(found[-1].end_s)
        if passage.voice_s < _UNHEARD_S:
            break
    return words


def _prompt(glossary: Sequence[str]) -> str | None:
    """The glossary as a sentence. Whisper takes a prompt for the text so far, and follows its punctuation."""
    text = ", ".join(glossary)
    return f"{text[:1].upper()}{text[1:]}." if text else None


def _joined(words: Sequence[HeardWord], language: str) -> list[HeardWord]:
    """Joins the pieces that Whisper times apart, such as "B" and "-lines", or "3" and ".5"."""
    if language in {"ja", "lo", "my", "th", "yue", "zh"}:
        return list(words)
    joined: list[HeardWord] = []
    for word in words:
        if joined and not word.text.startswith(" "):
            first = joined.pop()
            word = HeardWord(first.text + word.text, first.start_s, word.end_s, first.probability)
        joined.append(word)
    return joined


def _placed(word: HeardWord, passage: Passage) -> Word:
    start_s, end_s = passage.place(word.start_s, max(word.end_s, word.start_s))
    # A word's end is the more reliable of its times.
    start_s = max(start_s, end_s - _MAX_WORD_S)
    return Word(text=word.text.strip(), start_s=round(start_s, 3), end_s=round(end_s, 3))


def detect_language(engine: Engine, passages: Iterator[Passage]) -> tuple[str, Iterator[Passage]]:
    """The spoken language, and the passages again, including those that were read to detect it."""
    used, guesses = [], []
    for passage in passages:
        used.append(passage)
        guesses.append(engine.detect_language(passage.samples))
        if guesses[-1][1] >= _SURE_OF_LANGUAGE or len(used) == _LANGUAGE_PASSAGES:
            break
    (language, _), sample = max(zip(guesses, used, strict=True), key=lambda pair: pair[0][1])
    # Whisper takes English with an accent for the speaker's own language, and then translates it.
    # It is less sure of a translation's words than of those that it hears.
    if language != "en" and _mean_log_probability(engine, sample, "en") > _mean_log_probability(
        engine, sample, language
    ):
        language = "en"
    return language, chain(used, passages)


def _mean_log_probability(engine: Engine, passage: Passage, language: str) -> float:
    words = engine.hear([passage.samples], language, None, beams=1)[0].words
    return fmean(math.log(max(word.probability, 1e-6)) for word in words) if words else -math.inf
