"""Finds mishearings for a small model, which cannot spot them but can choose between two readings.

Code looks for words that sound like one of the project's terms without being it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from statistics import mean

import jellyfish

from sonoforge.schemas.calls import Role
from sonoforge.schemas.catalog import Category
from sonoforge.schemas.media import Word
from sonoforge.schemas.record import grouped
from sonoforge.tasks.core.words import content
from sonoforge.tasks.core.words import words as plain_words
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.video.narration.phrases import text_of

# How alike their consonants must be, and how alike consonants and spelling must be on average.
_SAME_CONSONANTS, _NEAR = 0.8, 0.66
# Shorter terms sound like too many everyday words.
_MIN_LETTERS = 6
_MAX_WORDS = 4
_CONTEXT_WORDS = 7
# A wrong correction makes a wrong key, and an unclear place only loses one. So words are replaced only if
# they are very close to the term and the model is sure, and are doubted as soon as it leans that way.
_VERY_NEAR, _SURE = 0.75, 0.8
# Words that are nearly the term are doubted unless the model is sure of them.
_NEARLY_THE_TERM = 0.85
# Metaphone keeps these apart, and a microphone often does not.
_CONFUSED_SOUNDS = str.maketrans("BXJ0MEIOU", "PSSTNAAAA", " ")


@dataclass(frozen=True)
class Mishearing:
    place: range
    """The positions of the misheard words."""
    meant: str | None
    """What was said, or None if that cannot be told."""


def confirmed_near_misses(kit: Toolkit, words: Sequence[Word], category: Category) -> list[Mishearing]:
    """The near misses that the model confirms. It is asked once for each pair of heard words and term."""
    suspects = near_misses(words, [*category.glossary, *_terms(kit, words, category)])
    alike = grouped(suspects, lambda each: (spelling(_heard(words, each.place)), each.meant))

    def confirm(places: Sequence[Mishearing]) -> list[Mishearing]:
        first = places[0]
        odds = _odds_of_term(kit, words, first)
        likeness = mean(likenesses(_heard(words, first.place), first.meant or ""))
        if odds <= (1 - _SURE if likeness >= _NEARLY_THE_TERM else 0.5):
            return []
        is_sure = odds >= _SURE and likeness >= _VERY_NEAR
        return [Mishearing(each.place, each.meant if is_sure else None) for each in places]

    return [each for found in kit.gateway.together(Role.EVENTS, confirm, alike.values()) for each in found]


def near_misses(words: Sequence[Word], terms: Sequence[str]) -> list[Mishearing]:
    """The places that sound like a term without being it. Of those that overlap, the closest is taken."""
    by_sound = grouped((term for term in terms if len(spelling(term)) >= _MIN_LETTERS), consonants)
    known = {_singular(term) for term in terms}
    taken: set[int] = set()
    scored = []
    for place in _places(len(words)):
        heard = _heard(words, place)
        if _singular(heard) in known:
            taken.update(place if len(place) > 1 or len(spelling(heard)) >= _MIN_LETTERS else ())
        elif content(words[place[0]].text) and content(words[place[-1]].text):
            for sound in get_close_matches(consonants(heard), by_sound, cutoff=_SAME_CONSONANTS):
                for term in by_sound[sound]:
                    if _may_be_misheard(heard, term) and (score := mean(likenesses(heard, term))) >= _NEAR:
                        scored.append((score, len(place), place.start, term))
    found = []
    for _, size, start, term in sorted(scored, reverse=True):
        if taken.isdisjoint(place := range(start, start + size)):
            taken.update(place)
            found.append(Mishearing(place, term))
    return sorted(found, key=lambda each: each.place.start)


def _may_be_misheard(heard: str, term: str) -> bool:
    """False for words that hold the term, are a part or a form of it, or differ much in length."""
    said, wanted = set(_singular(heard)), set(_singular(term))
    is_as_long = 0.7 <= len(spelling(heard)) / len(spelling(term)) <= 1.4
    is_another_form = len(said) == len(wanted) == 1 and content(heard) == content(term)
    return is_as_long and not (said <= wanted or wanted <= said or is_another_form)


def _singular(text: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in plain_words(text))


def _odds_of_term(kit: Toolkit, words: Sequence[Word], suspect: Mishearing) -> float:
    place = suspect.place
    prompt = kit.prompt(
        "mend_small",
        before=text_of(words[max(place.start - _CONTEXT_WORDS, 0) : place.start]),
        heard=_heard(words, place).rstrip(".,"),
        term=suspect.meant,
        after=text_of(words[place.stop : place.stop + _CONTEXT_WORDS]),
    )
    return kit.gateway.choose(Role.EVENTS, prompt, ("A", "B")).odds("B")


def _terms(kit: Toolkit, words: Sequence[Word], category: Category) -> Iterator[str]:
    """The anatomy of the organs that the lesson or its category names."""
    vocabulary = kit.project.vocabulary
    for organ in dict.fromkeys(kit.tagger.organs(f"{category.description} . {text_of(words)}")):
        yield from (name for structure in vocabulary.organs[organ] for name in structure.split("/"))


def _places(count: int) -> Iterator[range]:
    sizes = range(1, _MAX_WORDS + 1)
    return (range(start, start + size) for size in sizes for start in range(count - size + 1))


def _heard(words: Sequence[Word], place: range) -> str:
    return text_of(words[place.start : place.stop])


def likenesses(one: str, other: str) -> list[float]:
    """How alike two phrases are in the sounds of their consonants, and in spelling, each from 0 to 1."""
    return [SequenceMatcher(None, form(one), form(other)).ratio() for form in (consonants, spelling)]


@lru_cache(maxsize=50_000)
def consonants(text: str) -> str:
    """The text's Metaphone code. That is for English, so text in other letters is left as it is spelt."""
    return (
        jellyfish.metaphone(spelling(text)).translate(_CONFUSED_SOUNDS) if text.isascii() else spelling(text)
    )


def spelling(text: str) -> str:
    return "".join(plain_words(text))
