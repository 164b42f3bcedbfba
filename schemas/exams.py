"""What the review app remembers of a person, so that their test stays blind and unspoiled."""

from enum import StrEnum

from pydantic import Field

from sonoforge.schemas.evals import Mode
from sonoforge.schemas.media import Span
from sonoforge.schemas.questions import Format
from sonoforge.schemas.record import Record

USUAL_SIZE, MAX_SIZE = 20, 500


class Exam(Record):
    """A test, as a person asks for it."""

    mode: Mode
    format: Format = Format.MCQ
    size: int = Field(default=USUAL_SIZE, ge=1, le=MAX_SIZE)


class Sitting(Record):
    """A person's start on a test, or its end."""

    exam: Exam
    earlier_answers: int
    """How many they had given in this mode before."""
    is_over: bool = False


class Shown(StrEnum):
    KEY = "key"
    OPTIONS = "options"
    PICTURE = "picture"


class Glimpse(Span):
    """Something of a question that a page showed. It is named by its footage, which outlasts its id."""

    origin: str
    """The id of the video, or the checksum of the image."""
    shown: Shown
