"""A question's wording on its page: what each revision changed, and the fields that correct it."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from sonoforge.schemas.questions import Format, Wording
from sonoforge.schemas.settings import OPTION_COUNT
from sonoforge.schemas.tables import RevisionEntry

Pieces = list[tuple[Literal["", "ins", "del", "mark"], str]]
"""Pieces of a text, each with the HTML tag that marks it."""
_ALIKE = 0.5


@dataclass(frozen=True)
class MarkedRevision:
    revision: RevisionEntry
    stem: Pieces
    answers: list[tuple[bool, Pieces]]
    """Each option, or the answer alone, and whether it is the key. Those that were dropped come last."""


def changes(revisions: Sequence[RevisionEntry]) -> list[MarkedRevision]:
    return [_change(old, new) for old, new in zip((*revisions[:1], *revisions), revisions, strict=False)]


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


@dataclass(frozen=True)
class Editor:
    """The editor's fields: the question, its answer, then its wrong options."""

    shown: list[str]
    """The wording as it is now."""
    values: list[str]
    """The same, with what the person has typed over it."""

    @classmethod
    def of(
        cls, wording: Wording, form: Format, labels: Sequence[str] | None, typed: dict[int, str]
    ) -> "Editor":
        """A fetal question, which has `labels`, has a field only for its answer."""
        shown = [wording.stem, wording.answer]
        if labels is not None:
            shown = ["", wording.answer if wording.answer in labels else ""]
        elif form is Format.MCQ:
            shown += [*wording.distractors, *[""] * (OPTION_COUNT - 1 - len(wording.distractors))]
        return cls(shown, [typed.get(place, text) for place, text in enumerate(shown)])

    @property
    def changed(self) -> list[int]:
        """The places of the fields that were typed in."""
        return list(differences(self.shown, self.values))


def differences(shown: Sequence[str], typed: Sequence[str]) -> dict[int, str]:
    """The typed texts that differ in more than their spacing, by their place."""
    pairs = enumerate(zip_longest(shown, typed, fillvalue=""))
    return {place: new for place, (old, new) in pairs if old.split() != new.split()}
