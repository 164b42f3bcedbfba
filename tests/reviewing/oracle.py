"""What may be published after people's work, said without ids, times, checksums or any of sonoforge's rules.

A test's world knows which step of the lesson, or which picture, each question is about.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Shown:
    """A question, as a page or a release shows it."""

    subject: int
    kind: str
    form: str
    key: str
    text: tuple
    """Its stem and its options."""


@dataclass
class Act:
    what: str
    """accept, reject, correct, reword or mark, which finds a key wrong."""
    seen: Shown
    keys: set
    """Those that the person stood for or against. A page may show an edit that no build has taken in."""
    is_undone: bool = False


@dataclass
class Oracle:
    of_images: bool
    acts: list = field(default_factory=list)

    def on(self, subject):
        return [act for act in self.acts if act.seen.subject == subject and not act.is_undone]

    def is_objected_to(self, subject):
        return any(act.what in ("reject", "correct", "mark") for act in self.on(subject))

    def correction(self, subject):
        return next((act for act in reversed(self.on(subject)) if act.what == "correct"), None)

    def is_accepted(self, question):
        return any(act.what == "accept" and act.seen == question for act in self.on(question.subject))

    def objections(self, question):
        """Why this question must not be in a release."""
        acts = self.on(question.subject)
        for place, act in enumerate(acts):
            # Someone who accepts or writes a question with this very key has had the last word on it.
            later = [each for each in acts[place + 1 :] if each.what in ("accept", "correct", "reword")]
            vouching = [each for each in later if question.key in each.keys]
            # A clip may be asked about in two ways, and a person may accept one and object to the other.
            vouching += [
                each
                for each in acts
                if each.what in ("accept", "correct") and question.key in each.keys
                if each.seen.kind == question.kind != act.seen.kind
            ]
            if act.what == "reject" and not (vouching or any(_lifts(each, act) for each in later)):
                yield "it was rejected"
            if act is self.correction(question.subject) and question.key not in act.keys and not vouching:
                yield f"its key was corrected to {act.keys}"
            if act.what == "mark" and not self._is_mended(act, question, later, vouching):
                yield f"a spot check found {act.keys} wrong"

    def _is_mended(self, mark, question, later, vouching):
        if any(each.what != "reword" for each in vouching):
            return True
        if any(each.what == "accept" and each.keys & mark.keys for each in later):
            return True
        is_corrected = any(each.what == "correct" for each in self.on(question.subject))
        return question.key not in mark.keys and (self.of_images or is_corrected)


def _lifts(answer, rejection):
    """An edit of the rejected question does, and so does accepting it as it was."""
    is_same = answer.seen.form == rejection.seen.form
    return is_same and (answer.what != "accept" or bool(answer.keys & rejection.keys))
