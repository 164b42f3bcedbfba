"""Mends misheard words before anything is built on them.

The model says what was meant. Code takes a correction only if it sounds like what was heard, and otherwise
marks the place as unclear, so that no later model can build a key on it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from sonoforge.schemas.calls import Role
from sonoforge.schemas.catalog import Category
from sonoforge.schemas.media import UNCLEAR, Scene, Word
from sonoforge.tasks.core.tagger import Tagger
from sonoforge.tasks.core.words import words as plain_words
from sonoforge.tasks.models.calls.replies import Reply
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.video.narration.near_misses import (
    Mishearing,
    confirmed_near_misses,
    likenesses,
    spelling,
)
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


def mended(
    kit: Toolkit, words: Sequence[Word], scenes: Sequence[Scene], category: Category
) -> tuple[Word, ...]:
    """The words with corrections, each as one word that spans all it replaces. Raises NoAnswerError."""
    if kit.is_small(Role.EVENTS):
        return tuple(_applied(words, confirmed_near_misses(kit, words, category)))
    windows = windows_of(phrases_of(words, scenes), kit.window_words(Role.EVENTS))
    parts = kit.gateway.together(Role.EVENTS, partial(_mended_window, kit, category.glossary), windows)
    return tuple(word for part in parts for word in part)


def _mended_window(kit: Toolkit, glossary: Sequence[str], window: Sequence[Phrase]) -> list[Word]:
    words = [word for phrase in window for word in phrase.words]
    line_of = [number for number, phrase in enumerate(window, 1) for _ in phrase.words]
    prompt = kit.prompt("mend", lines=[phrase.text for phrase in window], glossary=glossary)
    found = []
    for fix in kit.gateway.ask(Role.EVENTS, prompt, Fixes, room=200 + len(words) // 2).value.fixes:
        places = places_of(fix.heard, words)
        cited = list(dict.fromkeys(place for line in fix.lines for place in _near(line, places, line_of)))
        # If no line number fits, nothing tells in which of several places the words are wrong.
        meant = fix.meant if cited or len(places) == 1 else ""
        found += [each for place in cited or places if (each := _narrowed(kit.tagger, words, place, meant))]
    return list(_applied(words, found))


def _near(line: int, places: Sequence[range], line_of: Sequence[int]) -> list[range]:
    """The places in this line. A line number may be off by one, or name the line in which the words end."""

    def within(slack: int) -> list[range]:
        return [place for place in places if line_of[place[0]] - slack <= line <= line_of[place[-1]] + slack]

    return within(0) or within(1)


def _narrowed(tagger: Tagger, words: Sequence[Word], place: range, meant: str) -> Mishearing | None:
    """The correction without the unchanged words around it, which would make any correction sound alike.

    It is None if the change only adds, drops or punctuates words, which is no mishearing. A change that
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
