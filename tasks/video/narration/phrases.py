"""Splits narration into the numbered phrases that a model cites, and those into windows that it can take."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from sonoforge.schemas.media import Scene, Word
from sonoforge.tasks.core.words import words as plain_words

_FULL_STOP = re.compile(r"[.!?\u3002\uff01\uff1f][\"'\u201d)]*$")
_ABBREVIATION = re.compile(r"(dr|mr|mrs|ms|vs|e\.g|i\.e|approx|prof|st)\.", re.IGNORECASE)
_LONG_PAUSE_S = 1.5
# Captions without punctuation would otherwise be one phrase.
_MAX_PHRASE_WORDS = 36
_MAX_REJOINED_WORDS = 45
# Word times are this loose, so a sentence that crosses a cut by less stays whole.
_CUT_TOLERANCE_S = 1.0
# Where a long run must be parted, a comma or a new scene counts as a pause of this length.
_COMMA_S, _CUT_S = 0.5, 60.0


@dataclass(frozen=True)
class Phrase:
    """A sentence, or the part of one that lies in one scene and is short enough to cite."""

    scene: Scene
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return text_of(self.words)


def text_of(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)


def phrases_of(words: Sequence[Word], scenes: Sequence[Scene]) -> list[Phrase]:
    """The narration as phrases. Each word is in exactly one."""
    starts = [scene.start_s for scene in scenes]

    def scene_of(word: Word) -> int:
        return max(bisect_right(starts, (word.start_s + word.end_s) / 2) - 1, 0)

    return [
        Phrase(scenes[index], tuple(piece))
        for run in _sentences(words)
        for index, part in _kept_whole_at_cuts(
            [(index, list(part)) for index, part in groupby(run, scene_of)]
        )
        for piece in _shortened(part)
    ]


def rejoined(phrases: Sequence[Phrase]) -> list[Phrase]:
    """Joins sentences that a recogniser has broken, since a small model cannot read across the break."""
    whole: list[Phrase] = []
    for phrase in phrases:
        last = whole[-1] if whole and whole[-1].scene == phrase.scene else None
        goes_on = last and (last.text.endswith("...") or (last.text[-1] == "." and phrase.text[0].islower()))
        if last and goes_on and len(last.words) + len(phrase.words) <= _MAX_REJOINED_WORDS:
            whole[-1] = Phrase(last.scene, last.words + phrase.words)
        else:
            whole.append(phrase)
    return whole


def windows_of(phrases: Sequence[Phrase], max_words: int) -> Iterator[Sequence[Phrase]]:
    """Runs of at most `max_words`. They end at cuts and pauses, where a step is likeliest to end."""
    start = 0
    while start < len(phrases):
        stop, count = start + 1, len(phrases[start].words)
        while stop < len(phrases) and (count := count + len(phrases[stop].words)) <= max_words:
            stop += 1
        if stop < len(phrases):
            breaks = range(start + (stop - start + 1) // 2, stop + 1)
            stop = max(breaks, key=lambda at: (_break_s(phrases[at - 1], phrases[at]), at))
        yield phrases[start:stop]
        start = stop


def places_of(quoted: str, words: Sequence[Word]) -> list[range]:
    """Where a model's quotation stands among the words, whatever its capitals and punctuation."""
    wanted = plain_words(quoted)
    tokens = [(token, index) for index, word in enumerate(words) for token in plain_words(word.text)]
    texts = [token for token, _ in tokens]
    return [
        range(tokens[at][1], tokens[at + len(wanted) - 1][1] + 1)
        for at in range(len(tokens) if wanted else 0)
        if texts[at] == wanted[0] and texts[at : at + len(wanted)] == wanted
    ]


def _sentences(words: Sequence[Word]) -> Iterator[list[Word]]:
    run: list[Word] = []
    for word in words:
        if run:
            ended = _FULL_STOP.search(run[-1].text) and not _ABBREVIATION.fullmatch(run[-1].text)
            if ended or word.start_s - run[-1].end_s > _LONG_PAUSE_S:
                yield run
                run = []
        run.append(word)
    if run:
        yield run


def _kept_whole_at_cuts(parts: list[tuple[int, list[Word]]]) -> list[tuple[int, list[Word]]]:
    """Hands the few words that fall just beyond a cut back to the rest of their sentence."""

    def length_s(part: tuple[int, list[Word]]) -> float:
        return part[1][-1].end_s - part[1][0].start_s

    if len(parts) > 1 and length_s(parts[0]) < min(_CUT_TOLERANCE_S, length_s(parts[1])):
        parts = [(parts[1][0], parts[0][1] + parts[1][1]), *parts[2:]]
    if len(parts) > 1 and length_s(parts[-1]) < _CUT_TOLERANCE_S:
        parts = [*parts[:-2], (parts[-2][0], parts[-2][1] + parts[-1][1])]
    return parts


def _shortened(run: list[Word]) -> Iterator[list[Word]]:
    while len(run) > _MAX_PHRASE_WORDS:
        breaks = range(_MAX_PHRASE_WORDS // 3, _MAX_PHRASE_WORDS * 2 // 3 + 1)
        at = max((_pause_s(run[at - 1], run[at]), at) for at in breaks)[1]
        yield run[:at]
        run = run[at:]
    yield run


def _pause_s(before: Word, after: Word) -> float:
    return round(after.start_s - before.end_s, 2) + _COMMA_S * before.text.endswith(",")


def _break_s(before: Phrase, after: Phrase) -> float:
    return _pause_s(before.words[-1], after.words[0]) + _CUT_S * (before.scene != after.scene)
