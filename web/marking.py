"""Texts in pieces that a page marks: what a revision changed, and what an event cites."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

from sonoforge.schemas.tables import EventEntry, RevisionEntry, WordEntry

Pieces = list[tuple[Literal["", "ins", "del", "mark"], str]]
_ALIKE = 0.5


@dataclass(frozen=True)
class MarkedRevision:
    revision: RevisionEntry
    stem: Pieces
    answers: list[tuple[bool, Pieces]]
    """Each option, or the answer alone, and whether it is the key. Those that were dropped come last."""


def changes(revisions: Sequence[RevisionEntry]) -> list[MarkedRevision]:
    return [_change(old, new) for old, new in zip((*revisions[:1], *revisions), revisions, strict=False)]


def cited(words: Sequence[WordEntry], events: Sequence[EventEntry]) -> Pieces:
    """An import has no words, and at most the events' quotes."""

    def is_cited(word: WordEntry) -> bool:
        return any(event.start_s <= (word.start_s + word.end_s) / 2 <= event.end_s for event in events)

    if not any(map(is_cited, words)):
        return [("mark", event.quote) for event in events if event.quote]
    runs = groupby(words, is_cited)
    return [("mark" if inside else "", " ".join(word.text for word in run)) for inside, run in runs]


def _change(old: RevisionEntry, new: RevisionEntry) -> MarkedRevision:
    before, after = old.options or (old.answer,), new.options or (new.answer,)
    gone = [text for text in before if text not in after]
    answers: list[tuple[bool, Pieces]] = []
    for text in after:
        earlier = text if text in before else max(gone, key=lambda each: _likeness(each, text), default="")
        if _likeness(earlier, text) < _ALIKE:
            earlier = ""
        gone = [each for each in gone if each != earlier]
        answers.append((text == new.answer, _diff(earlier, text)))
    answers += [(False, _diff(text, "")) for text in gone]
    return MarkedRevision(new, _diff(old.question, new.question), answers)


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.split(), other.split(), autojunk=False).ratio()


def _diff(old: str, new: str) -> Pieces:
    before, after = old.split(), new.split()
    pieces: Pieces = []
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag != "equal":
            pieces.append(("del", " ".join(before[i:j])))
        pieces.append(("" if tag == "equal" else "ins", " ".join(after[k:m])))
    return [piece for piece in pieces if piece[1]]
