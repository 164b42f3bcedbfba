"""Which questions a decision reaches: those on the same clip, and those that share much of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sonoforge.schemas.media import Span
from sonoforge.schemas.questions import Wording
from sonoforge.schemas.reviews import Action, Footage, Remark, Review, SpotMark, basis_of
from sonoforge.tasks.core.candidate import tidy_option

_SAME_CLIP = 2 / 3
"""The share of their joint length that two clips must have in common to be the same clip."""
_SHARED_S = 2.0
"""Clips that have less in common than this, and less than half of the shorter one, merely touch."""


@dataclass(frozen=True)
class Drafted:
    """A question as it was first written in a build, before any edit."""

    question_id: str
    revision: str
    stem: str
    footage: Footage

    @cached_property
    def basis(self) -> str:
        return basis_of(self.footage.answer, self.footage.start_s, self.footage.end_s)


@dataclass(frozen=True, eq=False)
class Bearing:
    """A decision or a spot check, seen from one question."""

    remark: Remark
    footage: Footage
    is_same: bool
    """It was made on this clip and type of question. Otherwise it was made on something related."""
    is_own: bool
    """It was made in this format too."""

    @property
    def action(self) -> Action | None:
        """None for a spot check."""
        return self.remark.action if isinstance(self.remark, Review) else None

    @property
    def wording(self) -> Wording | None:
        """Of an edit."""
        return self.remark.wording if isinstance(self.remark, Review) else None

    @property
    def seen_key(self) -> str:
        return tidy_option(self.footage.answer)

    @property
    def key(self) -> str:
        """The key that the person saw, or gave in its place."""
        return tidy_option(self.wording.answer) if self.wording else self.seen_key

    @property
    def corrects(self) -> bool:
        return self.key != self.seen_key

    @property
    def objects(self) -> bool:
        """It says that something was wrong with the clip or its key."""
        return self.action in (None, Action.REJECT) or self.corrects


def bearings(question: Drafted, remarks: Sequence[Remark]) -> Iterator[Bearing]:
    """Of those that reach the question. `remarks` are oldest first."""
    here, key = question.footage, question.footage.answer
    undone = {each.undoes for each in remarks if isinstance(each, Review)}
    for remark in remarks:
        has_id = remark.question_id == question.question_id
        has_draft = remark.revision == question.revision or (
            isinstance(remark, Review) and remark.basis == question.basis
        )
        there = None if here.is_still and isinstance(remark, Review) else remark.footage
        if there is None and (has_id or (has_draft and not here.is_still)):
            # The question itself says what was decided on. A twin has its draft, under another id.
            is_same = has_draft or not here.is_still
            there = here.model_copy(update={"answer": key if has_draft else ""})
            if is_same and isinstance(remark, Review) and remark.wording and remark.review_id not in undone:
                key = remark.wording.answer
            yield Bearing(remark, there, is_same or isinstance(remark, SpotMark), has_id and is_same)
        elif there and (has_id or (there.video_id == here.video_id and shares_much(here, there))):
            is_same = here.is_still or (has_id and has_draft) or _is_same(here, there, has_draft)
            yield Bearing(remark, there, is_same, is_same and there.format is here.format)


def is_same_question(one: Footage, other: Footage) -> bool:
    """In either format."""
    return one.is_still or _is_same(one, other, has_draft=False)


def _is_same(one: Footage, other: Footage, has_draft: bool) -> bool:
    """A video that was edited keeps its id, and may show something else at the same time."""
    is_edited = None not in (one.checksum, other.checksum) and one.checksum != other.checksum
    joint_s = max(one.end_s, other.end_s) - min(one.start_s, other.start_s)
    return (
        one.question_type == other.question_type
        and one.overlap_s(other) >= _SAME_CLIP * joint_s
        and (has_draft or not is_edited)
    )


def shares_much(one: Span, other: Span) -> bool:
    """Whether two clips of one video do more than touch."""
    shared_s = one.overlap_s(other)
    enough_s = min(_SHARED_S, one.duration_s / 2, other.duration_s / 2)
    return shared_s > 0 and shared_s >= enough_s
