"""Finds the vocabulary's phrases in a text."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from sonoforge.schemas.catalog import Vocabulary
from sonoforge.tasks.core.words import stem, stems, words

DETERMINERS = ("a", "an", "the", "its", "their")
# "The lower pole" and "its higher frequency" name a thing; they don't give a direction.
_COMPARATIVES = ("lower", "higher")


@dataclass
class Meaning:
    manoeuvre: str | None = None
    directions: list[str] = field(default_factory=list)
    organ: str | None = None
    target: str | None = None


@dataclass(frozen=True)
class Token:
    """A known phrase, another word, or a punctuation mark."""

    text: str
    meaning: Meaning = field(default_factory=Meaning)


class Lexicon:
    def __init__(self, vocabulary: Vocabulary) -> None:
        meanings: defaultdict[tuple[str, ...], Meaning] = defaultdict(Meaning)
        for name, direction in vocabulary.directions.items():
            for phrase in direction.words:
                meanings[_key(phrase)].directions.append(name)
        self._index(meanings)
        # "Return to transverse" is one phrase, and has a direction in it.
        inner = {
            phrase: [way for token in self.tokens(phrase) for way in token.meaning.directions]
            for manoeuvre in vocabulary.manoeuvres.values()
            for phrase in manoeuvre.words
        }
        for name, manoeuvre in vocabulary.manoeuvres.items():
            for phrase in manoeuvre.words:
                meanings[_key(phrase)].manoeuvre = name
                meanings[_key(phrase)].directions = inner[phrase]
        for organ, structures in vocabulary.organs.items():
            for structure in structures:
                for phrase in structure.split("/"):
                    meaning = meanings[_key(phrase)]
                    meaning.organ, meaning.target = organ, structure.split("/")[0]
        self._index(meanings)

    def _index(self, meanings: Mapping[tuple[str, ...], Meaning]) -> None:
        self._meanings, self._longest = meanings, max(map(len, meanings), default=1) + 1
        self._starts = {word for phrase in meanings for word in phrase[:1]}

    def tokens(self, text: str) -> list[Token]:
        """The text as tokens. The longest known phrase wins, and none reaches over punctuation."""
        plain = [word for part in re.split(r"([.;:,])", text) for word in words(part) or part.strip()[:1]]
        found, at = [], 0
        while at < len(plain):
            is_start = stem(plain[at]) in self._starts or f"={plain[at]}" in self._starts
            sizes = range(min(self._longest, len(plain) - at) if is_start else 0, 0, -1)
            known = ((size, self._meaning(plain[at : at + size])) for size in sizes)
            size, meaning = next(((size, meaning) for size, meaning in known if meaning), (1, None))
            if size == 1 and plain[at] in _COMPARATIVES and at and plain[at - 1] in DETERMINERS[2:]:
                meaning = None
            found.append(Token(" ".join(plain[at : at + size]), meaning or Meaning()))
            at += size
        return found

    def _meaning(self, plain: list[str]) -> Meaning | None:
        phrase = tuple(map(stem, plain))
        bare = (phrase[0], *(word for word in phrase[1:-1] if word not in DETERMINERS), *phrase[1:][-1:])
        return self._meanings.get(_literal(plain)) or self._meanings.get(phrase) or self._meanings.get(bare)


def _key(phrase: str) -> tuple[str, ...]:
    """The phrase's stems, or its very words where stems would confuse "laterally" with "lateral".

    The same goes for "brightness" and "bright", and for "A-lines" and "a line".
    """
    plain = words(phrase)
    is_literal = plain and (plain[-1].endswith(("ly", "ness")) or plain[0] == "a")
    return _literal(plain) if is_literal else stems(phrase)


def _literal(plain: list[str]) -> tuple[str, ...]:
    return tuple(f"={word}" for word in plain)
