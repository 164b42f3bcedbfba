"""Whether one phrase can have been misheard as another."""

from difflib import SequenceMatcher
from functools import lru_cache

import jellyfish

from sonoforge.tasks.core.words import words

# Metaphone keeps these apart, and a microphone often does not.
_ALIKE = str.maketrans("BXJ0MEIOU", "PSSTNAAAA", " ")


def likenesses(one: str, other: str) -> list[float]:
    """Of the sounds of their consonants, and of their spelling, each from 0 to 1."""
    return [SequenceMatcher(None, form(one), form(other)).ratio() for form in (consonants, spelling)]


@lru_cache(maxsize=50_000)
def consonants(text: str) -> str:
    """Metaphone is for English. Text in other letters is left as it is spelt."""
    return jellyfish.metaphone(spelling(text)).translate(_ALIKE) if text.isascii() else spelling(text)


def spelling(text: str) -> str:
    return "".join(words(text))
