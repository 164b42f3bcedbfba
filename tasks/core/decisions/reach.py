"""Which questions a decision reaches: those on the same clip or picture, and those that share much of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from sonoforge.schemas.media import Span
from sonoforge.schemas.questions import Wording
from sonoforge.schemas.reviews import Action, Footage, Remark, Review, SpotMark, basis_of
from sonoforge.tasks.core.candidate import tidy_option

_SAME_CLIP = 2 / 3
"""The share of their joint length that two clips must have in common to be the same clip."""
_SHARED_S = 2.0
"""Clips that have less in common than this, and less than half of the shorter one, merely touch."""
_SAME_PLACE = 0.5
"""The overlap from which two boxes are around one structure."""
_SAME_WORDS = 0.5
"""The share of the shorter narration's pairs of words that the other must hold. It allows for mishearings."""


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
    here = question.footage
    undone = {each.undoes for each in remarks if isinstance(each, Review)}
    keys = [here.answer]
    for remark in remarks:
        has_id = remark.question_id == question.question_id
        has_draft = remark.revision == question.revision or (
            isinstance(remark, Review) and remark.basis == question.basis
        )
        if (there := remark.footage) is None:
            if not (has_id or (has_draft and not here.is_image)):
                continue
            # The question itself says what was decided on. A twin has its draft, under another id.
            is_same = has_draft or not here.is_image
            there = here.model_copy(update={"answer": keys[-1] if has_draft else ""})
            found = Bearing(remark, there, is_same or isinstance(remark, SpotMark), has_id and is_same)
        elif here.is_image:
            has_label = has_draft or there.answer in keys
            if not (has_id or (_is_same_place(here, there) and (has_label or not there.is_contested))):
                continue
            is_same = has_label and here.checksum == there.checksum
            found = Bearing(remark, there, is_same, is_same)
        elif has_id or _is_related(here, there):
            is_same = (has_id and has_draft) or _is_same(here, there, has_draft)
            found = Bearing(remark, there, is_same, is_same and there.format is here.format)
        else:
            continue
        if found.is_same and isinstance(remark, Review) and remark.wording and remark.review_id not in undone:
            keys.append(remark.wording.answer)
        yield found


def is_same_question(one: Footage, other: Footage) -> bool:
    """In either format."""
    return one.checksum == other.checksum if one.is_image else _is_same(one, other, has_draft=False)


def are_neighbours(one: Footage, other: Footage) -> bool:
    """Whether they are surely two questions, which a person may judge apart although they share footage."""
    if one.is_image or one.question_type != other.question_type:
        return not one.is_image
    return not (_is_edited(one, other) or is_same_question(one, other))


def _is_same_place(one: Footage, other: Footage) -> bool:
    boxes_meet = one.box is None or other.box is None or one.box.iou(other.box) >= _SAME_PLACE
    return (one.checksum, one.question_type) == (other.checksum, other.question_type) and boxes_meet


def _is_same(one: Footage, other: Footage, has_draft: bool) -> bool:
    joint_s = max(one.end_s, other.end_s) - min(one.start_s, other.start_s)
    return (
        _is_one_video(one, other)
        and one.question_type == other.question_type
        and one.overlap_s(other) >= _SAME_CLIP * joint_s
        and (has_draft or not _is_edited(one, other) or _says_the_same(one.narration, other.narration))
    )


def _is_related(one: Footage, other: Footage) -> bool:
    """In a video that was cut anew the footage may be at any time, but its words go with it."""
    return (_is_one_video(one, other) and shares_much(one, other)) or (
        _is_edited(one, other) and says_alike(one.narration, other.narration)
    )


def _is_one_video(one: Footage, other: Footage) -> bool:
    return one.video_id == other.video_id or (one.checksum is not None and one.checksum == other.checksum)


def _is_edited(one: Footage, other: Footage) -> bool:
    """A video that was edited keeps its id, and may show something else at the same time."""
    return None not in (one.checksum, other.checksum) and one.checksum != other.checksum


def _says_the_same(one: str, other: str) -> bool:
    return bool(one) and word_pairs(one) == word_pairs(other)


def says_alike(one: str, other: str) -> bool:
    first, second = word_pairs(one), word_pairs(other)
    return len(first & second) >= _SAME_WORDS * min(len(first), len(second)) > 0


@lru_cache(maxsize=10_000)
def word_pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(re.findall(r"\w+", text.casefold())))


def shares_much(one: Span, other: Span) -> bool:
    """Whether two clips of one video do more than touch."""
    shared_s = one.overlap_s(other)
    enough_s = min(_SHARED_S, one.duration_s / 2, other.duration_s / 2)
    return shared_s > 0 and shared_s >= enough_s
