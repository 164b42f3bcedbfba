"""What people have said of questions."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, StringConstraints

from sonoforge.schemas.media import Rect, Span
from sonoforge.schemas.questions import Format, Wording
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.tables import CandidateEntry

REVIEWS_FORMAT = 2
Reviewer = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class ReviewSettings(Record):
    accepted_only: bool = False
    """Publish a question only once a person has accepted it, and a set once all its members are."""


class Action(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    EDIT = "edit"
    UNDO = "undo"


class Footage(Span):
    """The clip or image that a person had before them, and what was asked about it."""

    video_id: str
    checksum: str | None
    """Of the video or image. None if the question was imported without it."""
    question_type: str
    format: Format
    answer: str
    """The key that they saw. Empty if that is no longer known."""
    narration: str = ""
    """The words that a clip's question rests on. They find the clip again in a video that was cut anew."""
    box: Rect | None = None
    """Of a question about one structure in an image."""
    is_contested: bool = False
    """Another copy of the image may have had another label, so the decision is between the two."""

    @property
    def is_image(self) -> bool:
        return self.end_s == 0


class Review(Record):
    """One line of reviews/NAME.jsonl."""

    format: int = REVIEWS_FORMAT
    review_id: str
    created_at: AwareDatetime
    reviewer: Reviewer
    action: Action
    question_id: str
    revision: str
    """What the reviewer saw."""
    basis: str
    """See `basis_of`. It tells whether the question still has the draft that it had then."""
    note: str = Field(default="", max_length=2000)
    wording: Wording | None = None
    """Of an edit."""
    undoes: str | None = None
    footage: Footage | None = None
    """None in a line of format 1."""


class ReviewEntry(Review):
    state: Literal["standing", "stale", "replaced", "undone"]
    """`stale` if it needs another look; `replaced` if a later decision took its place."""
    undo: Review | None = None
    """Of one that is undone."""

    def made_on(self, question: CandidateEntry) -> str:
        """A sentence on what the reviewer saw. Empty if that is this question, with the key that it has."""
        seen, given = self.footage, self.wording.answer if self.wording else None
        if seen is None or seen.is_image:
            return ""
        if self.question_id == question.question_id and question.answer in (seen.answer, given):
            return ""
        clip = f"{seen.format}, {seen.question_type}, {seen.start_s:.1f} to {seen.end_s:.1f} s"
        key = f', whose key was "{seen.answer}"' if seen.answer else ""
        change = f' The new key is "{given}".' if given not in (None, seen.answer) else ""
        return f"Made on {self.question_id} ({clip}){key}.{change}"


class SpotMark(Record):
    """One line of reviews/spot-checks/NAME.jsonl: a verdict on a key, given without knowing the build's."""

    format: int = REVIEWS_FORMAT
    created_at: AwareDatetime
    reviewer: Reviewer
    question_id: str
    revision: str
    was_kept: bool
    key_is_right: bool | None
    """None if the reviewer could not tell."""
    note: str = Field(default="", max_length=2000)
    footage: Footage | None = None
    """None in a line of format 1."""
    undoes: str | None = None
    """The `mark_id` of a mark that this line takes back. Such a line is no verdict."""

    @property
    def mark_id(self) -> str:
        return digest(self.created_at, self.reviewer, length=16)


class MarkEntry(SpotMark):
    state: Literal["standing", "replaced", "undone"]
    """`replaced` if that person marked it again, or if a wrong key has since been corrected or accepted."""
    undo: SpotMark | None = None


Remark = Review | SpotMark


class FoundFootage(Record):
    """One line of reviews/footage/found.jsonl: the footage of lines that do not carry their own."""

    format: int = REVIEWS_FORMAT
    question_id: str
    revision: str
    footage: Footage


class FoundCopy(Record):
    """One line of reviews/copies/found.jsonl: another file that holds footage on which someone decided."""

    format: int = REVIEWS_FORMAT
    original: str
    """The checksum of the file that was decided on."""
    checksum: str


class SpotResult(Record):
    """Of the kept questions in the spot check, or of the rejected ones."""

    kept: bool
    checked: int
    wrong: int
    """Questions whose key any reviewer found wrong."""
    unsure: int
    """Left out of `checked`."""
    low: float
    """With `high`, the 95% Wilson interval of the share wrong."""
    high: float
    reviewers: int


def basis_of(drafted_answer: str, start_s: float, end_s: float) -> str:
    """What a question is at heart. Unlike its revision, this outlasts a new stem, set or mask."""
    return digest(drafted_answer, round(start_s, 1), round(end_s, 1), length=12)
