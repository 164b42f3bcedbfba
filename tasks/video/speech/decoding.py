"""Gets the words of passages out of an engine, asking again where the answer is doubtful or short."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from sonoforge.schemas.media import Word
from sonoforge.tasks.video.speech.engine import Engine, HeardWord, Hearing
from sonoforge.tasks.video.speech.hallucinations import is_doubtful, without_inventions
from sonoforge.tasks.video.speech.voice_activity import Passage, Utterance

_CAREFUL_BEAMS = 5
_MAX_WORD_S = 2.0
# This much voice without a word is worth another hearing.
_UNHEARD_S = 1.0
_MAX_ROUNDS = 4
# A token takes as long as its weights take to come from memory, so passages share them. Each costs 110 MB.
_TOGETHER = 3


def hear_passages(
    engine: Engine, passages: Iterator[Passage], language: str, glossary: Sequence[str]
) -> Iterator[tuple[Passage, list[Word]]]:
    """Each with its words, in order. No more are taken than the engine can work on."""

    def hear(group: list[Passage]) -> list[tuple[Passage, list[Word]]]:
        hearings = engine.hear_together([each.samples for each in group], language, _prompt(glossary))
        return [
            (passage, hear_passage(engine, passage, language, glossary, first))
            for passage, first in zip(group, hearings, strict=True)
        ]

    running: deque[Future[list[tuple[Passage, list[Word]]]]] = deque()
    with ThreadPoolExecutor(engine.lanes) as pool:
        while group := list(islice(passages, _TOGETHER)):
            if len(running) == engine.lanes:
                yield from running.popleft().result()
            running.append(pool.submit(hear, group))
        for future in running:
            yield from future.result()


def hear_passage(
    engine: Engine, passage: Passage, language: str, glossary: Sequence[str], first: Hearing | None = None
) -> list[Word]:
    """`first` is its greedy hearing with the glossary, if that has been made."""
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
        hearing, first = first or engine.hear(passage.samples, language, _prompt(glossary), beams=1), None
        if is_doubtful(hearing, glossary):
            hearing = engine.hear(passage.samples, language, None, beams=_CAREFUL_BEAMS)
        found = [_placed(word, passage) for word in _joined(without_inventions(hearing), language)]
        if not found:
            break
        words += found
        passage = passage.after(found[-1].end_s)
        if passage.voice_s < _UNHEARD_S:
            break
    return words


def _prompt(glossary: Sequence[str]) -> str | None:
    """Whisper takes a prompt for the text so far and follows its style, so it is punctuated."""
    text = ", ".join(glossary)
    return f"{text[:1].upper()}{text[1:]}." if text else None


def _joined(words: Sequence[HeardWord], language: str) -> list[HeardWord]:
    """Whisper times "B" and "-lines", or "3" and ".5", apart."""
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
