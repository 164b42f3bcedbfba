"""What evals/ holds: who answered under which conditions, and each answer with its score."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field, JsonValue

from sonoforge.schemas.record import FORMAT_VERSION, Record

MAX_FRAMES = 64
"""So many are within every provider's limit on pictures in a request."""
READER = 2
"""The version of the rules by which code reads replies. Answers stored under earlier ones are read again."""


class Mode(StrEnum):
    """What was shown with the question."""

    VIDEO = "video"
    FRAMES = "frames"
    SHUFFLED = "shuffled"
    SINGLE_FRAME = "single-frame"
    IMAGE = "image"
    BLIND = "blind"

    @property
    def is_control(self) -> bool:
        return self in (Mode.SHUFFLED, Mode.SINGLE_FRAME, Mode.BLIND)


class Outcome(StrEnum):
    OK = "ok"
    UNPARSED = "unparsed"
    """The reply chooses no option, as is plain or as the judge found. It scores 0."""
    REFUSED = "refused"
    """It scores 0."""
    ERROR = "error"
    """No reply came. It has no score, and the next run asks again."""
    UNJUDGED = "unjudged"
    """A free response that the judge has not marked. It has no score."""
    UNREAD = "unread"
    """Code cannot tell what the reply chooses, and no judge has read it. It has no score."""
    CUT_OFF = "cut_off"
    """The reply ran out of room before its end. It has no score."""

    @property
    def has_score(self) -> bool:
        return self in (Outcome.OK, Outcome.UNPARSED, Outcome.REFUSED)

    @property
    def is_undecided(self) -> bool:
        """It lacks a score because of how the model replied, which may be on the hard questions."""
        return self in (Outcome.UNREAD, Outcome.CUT_OFF)


class ErrorType(StrEnum):
    """The part of a free response that failed, under ReXSonoVQA's names."""

    NONE = "none"
    WRONG_CONCLUSION = "wrong_conclusion"
    WRONG_VISUAL_EVIDENCE = "wrong_visual_evidence"
    BOTH_FAIL = "both_fail"


class Run(Record):
    """One answerer under one set of conditions. It belongs to no release."""

    format_version: int = FORMAT_VERSION
    kind: Literal["model", "person"] = "model"
    model: str
    """The model's name, or the person's."""
    mode: Mode
    origin: str
    """`eval`, `predictions` or `import rexsonovqa`."""
    frames: int | None = None
    fps: float | None = None
    """The frames a second that the provider was told to take from a clip."""
    context: int | None = None
    """The context in tokens, for a server that is told it with each request."""
    options: dict[str, JsonValue] = {}
    setup: str = ""
    """A hash of what else decides the replies: the server's address, the weights and the prompt."""
    sent: dict[str, JsonValue] | None = None
    """The settings that all its requests really carried. None where they were not seen."""
    dropped_options: dict[str, JsonValue] = {}
    """The options that were asked for but not sent. They are not in `options`."""


class Answer(Record):
    """A line of answers.jsonl. Of lines about one revision and rotation, the last counts."""

    question_id: str
    revision: str
    rotation: int = Field(default=0, ge=0)
    """How many places the options were moved up. Scores are of rotation 0, the published order."""
    order: tuple[int, ...] = ()
    """If the options were shuffled outside sonoforge, the published index of each as it was shown."""
    status: Outcome
    score: int | None = Field(default=None, ge=0, le=2)
    """Out of 1 for multiple choice, and out of 2 for free response."""
    reply: str | None = None
    chosen_index: int | None = None
    """The chosen option's index in the published order, whatever the rotation."""
    error_type: ErrorType | None = None
    judge: str | None = None
    """Who marked a free response, or read a choice that code could not."""
    judge_setup: str | None = None
    detail: str = ""
    """The error, or the judge's reasons."""
    call_id: str | None = None
    sent: dict[str, JsonValue] = {}
    """The settings that its request really carried, and the number of frames."""
    reader: int = 1
    """The `READER` that it was stored under."""
    is_read_anew: bool = Field(default=False, exclude=True)
    """Today's rules give another outcome than the stored line has."""
    created_at: datetime

    @property
    def key(self) -> tuple[str, str, int]:
        return self.question_id, self.revision, self.rotation


class ScoreEntry(Record):
    """A row of `scores`: one run's answer to one question of one release."""

    release: str
    model: str
    mode: Mode
    question_id: str
    revision: str
    score: int | None
    status: Outcome
    max_score: int
    run: str
    """The folder in evals/, which tells apart runs of one model and mode."""
    kind: str
    reply: str | None
    chosen_index: int | None
    all_rotations_right: bool | None
    """None unless every rotation was scored."""
    error_type: ErrorType | None
    judge: str | None
    detail: str
    call_id: str | None
