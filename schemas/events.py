"""The ground-truth log of a source."""

from enum import StrEnum

from pydantic import Field

from sonoforge.schemas.catalog import Seen
from sonoforge.schemas.media import Rect, Span
from sonoforge.schemas.questions import Finding
from sonoforge.schemas.record import Record


class Move(Record):
    manoeuvre: str
    direction: str | None = None


class Tags(Record):
    """Names from the project's vocabulary."""

    moves: tuple[Move, ...] = ()
    organs: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    """Structures and signs, each by its first name."""


class EventKind(StrEnum):
    """What a teacher's words stand for. Only a step that is done can be a key."""

    DONE = "done"
    ANNOUNCED = "announced"
    """It is done later, if at all."""
    ADVISED = "advised"
    """A tip that is not carried out."""
    POINTING = "pointing"
    """The teacher names or describes what is on the screen."""


class Correction(Record):
    """Words that the transcript had wrong."""

    heard: str
    meant: str | None
    """None if they could not be mended."""


class Event(Span):
    """One step of a lesson. Its times are those of its narration, within one scene."""

    action: str
    interpretation: str
    quote: str
    """The narration that it rests on, mended. Empty for an imported event that came without."""
    seen: Seen
    tags: Tags
    scene: Span
    roi: Rect
    call_id: str | None
    shown: Span | None = Field(default=None, exclude_if=lambda span: span is None)
    """When the picture does it, if it was paired with a change."""
    footage: Span | None = Field(default=None, exclude_if=lambda span: span is None)
    """That, with the state before and after it: the times of a clip of this event alone."""
    refutation: Finding | None = Field(default=None, exclude_if=lambda finding: finding is None)
    """Why the picture shows that it was not done."""
    kind: EventKind = EventKind.DONE
    target: str | None = None
    """What the step is aimed at, in the model's words."""
    question_type: str | None = None
    """The type that the model thought it best suited to."""
    episode: int | None = None
    """Shared by steps that belong together, such as a problem, its remedy and the result."""
    corrections: tuple[Correction, ...] = ()
    hand: Rect | None = Field(default=None, exclude_if=lambda hand: hand is None)
    """Its scene's camera picture, if a clip may show it."""

    @property
    def log_line(self) -> str:
        """The action and its interpretation, as one line."""
        if self.interpretation[:1].isupper():
            return f"{self.action.rstrip('.')}. {self.interpretation}"
        return ", ".join(part for part in (self.action, self.interpretation) if part)

    @property
    def evidence(self) -> str:
        return self.quote or self.log_line


class Narration(Record):
    """What is said over a clip, and just before and after it."""

    before: str = ""
    during: str
    after: str = ""
