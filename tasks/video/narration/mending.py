"""Mends misheard words before anything is built on them.

The model says what was meant. Code takes a correction only if it sounds like what was heard, and otherwise
marks the place as unclear, so that no later model can build a key on it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from sonoforge.schemas.calls import Role
from sonoforge.schemas.catalog import Category
from sonoforge.schemas.media import UNCLEAR, Scene, Word
from sonoforge.tasks.core.sounds import likenesses, spelling
from sonoforge.tasks.core.tagger import Tagger
from sonoforge.tasks.core.words import words as plain_words
from sonoforge.tasks.models.calls.replies import Reply
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.video.narration.near_misses import Mishearing, confirmed_near_misses
from sonoforge.tasks.video.narration.phrases import Phrase, phrases_of, places_of, text_of, windows_of

_SOUNDS_ALIKE = 0.5
_NEGATION = re.compile(r"\b(no|not|never|cannot)\b|n['\u2019]t\b", re.IGNORECASE)
_CLOSING_MARKS = re.compile(r"[.,;:!?]*$")


class Fix(Reply):
    heard: str
    meant: str
    lines: list[int]


class Fixes(Reply):
    fixes: list[Fix]


@dataclass(frozen=True)
class _Window:
    phrases: Sequence[Phrase]
    offset: int
    """Of its first word in the transcript."""


def mended(
    kit: Toolkit, words: Sequence[Word], scenes: Sequence[Scene], category: Category
) -> tuple[Word, ...]:
    """A corrected term is one word, with the times of all that it replaces. Raises NoAnswerError."""
    if kit.is_small(Role.EVENTS):
        return tuple(_applied(words, confirmed_near_misses(kit, words, category)))
    parts = list(windows_of(phrases_of(words, scenes), kit.window_words(Role.EVENTS)))
    offsets = accumulate((sum(len(phrase.words) for phrase in part) for part in parts), initial=0)
    windows = [_Window(part, offset) for part, offset in zip(parts, offsets, strict=False)]
    found = kit.gateway.together(Role.EVENTS, lambda window: _read(kit, window, category.glossary), windows)
    return tuple(_applied(words, [each for window in found for each in window]))


def _read(kit: Toolkit, window: _Window, glossary: Sequence[str]) -> list[Mishearing]:
    words = [word for phrase in window.phrases for word in phrase.words]
    line_of = [number for number, phrase in enumerate(window.phrases, 1) for _ in phrase.words]
    prompt = kit.prompt("mend", lines=[phrase.text for phrase in window.phrases], glossary=glossary)
    fixes = kit.gateway.ask(Role.EVENTS, prompt, Fixes, room=200 + len(words) // 2).value.fixes
    found = []
    for fix in fixes:
        places = places_of(fix.heard, words)
        cited = list(dict.fromkeys(place for line in fix.lines for place in _near(line, places, line_of)))
        # If no line number fits, nothing tells in which of several places the words are wrong.
        meant = fix.meant if cited or len(places) == 1 else ""
        for place in cited or places:
            if mishearing := _narrowed(kit.tagger, words, place, meant):
                start, stop = (window.offset + at for at in (mishearing.place.start, mishearing.place.stop))
                found.append(Mishearing(range(start, stop), mishearing.meant))
    return found


def _near(line: int, places: Sequence[range], line_of: Sequence[int]) -> list[range]:
    """A line number may be off by one, or name the line in which the words end."""

    def within(slack: int) -> list[range]:
        return [place for place in places if line_of[place[0]] - slack <= line <= line_of[place[-1]] + slack]

    return within(0) or within(1)


def _narrowed(tagger: Tagger, words: Sequence[Word], place: range, meant: str) -> Mishearing | None:
    """Without the right words around it, which would make any correction sound alike.

    None for a change that only adds, drops or punctuates words, since that is no mishearing. A change that
    reverses what was said is not taken on a model's word, and leaves the place unclear.
    """
    wanted, said = meant.split(), text_of(words[place.start : place.stop])
    new_ways = tagger.directions(meant) - tagger.directions(said)
    is_reversed = any(tagger.opposite(way) in new_ways for way in tagger.directions(said))
    if not wanted or is_reversed or bool(_NEGATION.search(said)) != bool(_NEGATION.search(meant)):
        return Mishearing(place, None)
    while place and wanted and plain_words(words[place[0]].text) == plain_words(wanted[0]):
        place, wanted = place[1:], wanted[1:]
    while place and wanted and plain_words(words[place[-1]].text) == plain_words(wanted[-1]):
        place, wanted = place[:-1], wanted[:-1]
    heard, meant = text_of(words[place.start : place.stop]), " ".join(wanted)
    if not (spelling(heard) and spelling(meant)):
        return None
    return Mishearing(place, meant if max(likenesses(heard, meant)) >= _SOUNDS_ALIKE else None)


def _applied(words: Sequence[Word], mishearings: Sequence[Mishearing]) -> Iterator[Word]:
    reached = 0
    for each in sorted(mishearings, key=lambda each: (each.place.start, -len(each.place))):
        if each.place.start < reached:
            continue
        yield from words[reached : each.place.start]
        replaced, reached = words[each.place.start : each.place.stop], each.place.stop
        heard = _CLOSING_MARKS.sub("", text_of(replaced))
        yield Word(
            start_s=replaced[0].start_s,
            end_s=max(word.end_s for word in replaced),
            text=_CLOSING_MARKS.sub("", each.meant or UNCLEAR) + text_of(replaced)[len(heard) :],
            heard=heard,
        )
    yield from words[reached:]
