"""The questions of a chest case, which are asked one after another in one conversation."""

from collections.abc import Iterable
from enum import StrEnum

from sonoforge.schemas.record import Record, digest

UNSURE = "I don't know"
NONE_OF_THESE = "None of the above"
NEW_OPTIONS = "Need new options"


class TurnStage(StrEnum):
    OPENING = "opening"
    CRITERION = "criterion"
    RULE = "rule"
    """Whether the model can apply the measurable rule. Only some tasks have it."""
    REFINED_CRITERION = "refined_criterion"
    """Where a task has a rule, a re-evaluation asks this in place of the two above."""
    ANATOMY = "anatomy"
    MEASUREMENT = "measurement"
    DECISION = "decision"
    GUIDED_ANATOMY = "guided_anatomy"
    GUIDED_MEASUREMENT = "guided_measurement"
    GUIDED_DECISION = "guided_decision"


class Range(Record):
    """Both ends belong to it."""

    low: float
    high: float


class Turn(Record):
    """A question's place in its case, and what its key needs beyond `answer_index`."""

    case_id: str
    """The id of the case's opening question."""
    stage: TurnStage
    round: int = 1
    """A stage is passed when all its rounds are. A round may also be for another side or structure."""
    pictures: tuple[str, ...] = ()
    """Shown with the question, and relative to the release. Several are those of the first options."""
    right: tuple[int, ...]
    """Indices of options. The first is `answer_index`."""
    pick_all: bool = False
    """The reply must select exactly the right options. Otherwise it selects one, and any right one counts."""
    ranges: tuple[Range, ...] = ()
    """What each option stands for, if they are ranges."""
    numbers: tuple[str, ...] = ()
    """The names of the numbers that a decision asks for: one for each round of the measurement stage."""


def is_opening(turn: Turn | None) -> bool:
    """Whether a question opens its case or stands alone. The later turns take their ids from it."""
    return turn is None or turn.stage is TurnStage.OPENING


def turn_id(case_id: str, turn: Turn) -> str:
    """The id of the question that is this turn of that case."""
    return case_id if turn.stage is TurnStage.OPENING else digest(case_id, turn.stage, turn.round, length=16)


def case_revision(turns: Iterable[tuple[str, str, Turn | None]]) -> str:
    """Takes the id and the revision with each turn."""
    return digest(sorted((name, revision, digest(turn)) for name, revision, turn in turns), length=12)
