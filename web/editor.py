"""The fields in which a person corrects a question: its text, its answer, then its wrong options."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from sonoforge.schemas.questions import Format, Wording
from sonoforge.schemas.settings import OPTION_COUNT


@dataclass(frozen=True)
class Editor:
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
