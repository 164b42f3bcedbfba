"""What a build would do, and how its calls are estimated."""

from sonoforge.schemas.calls import Role
from sonoforge.schemas.cost import Usage
from sonoforge.schemas.record import Record


class PlannedStage(Record):
    stage: str
    sources: tuple[str, ...] = ()
    """Those that a stage per source would work on, since they lack its result or an earlier one."""
    known_calls: int = 0
    """Requests whose wording is settled already, and that have no stored reply."""
    estimated_calls: int = 0
    """With those that depend on results which don't exist yet."""
    estimated_dollars: float | None = 0
    """None if a price is unknown."""


class Plan(Record):
    up_to_date: bool
    """A build would end at once."""
    changes: tuple[str, ...] = ()
    """Why it would not."""
    stages: tuple[PlannedStage, ...] = ()
    """Those that have work which is not stored."""
    known_calls: int = 0
    estimated_calls: int = 0
    estimated_dollars: float | None = 0
    """None if a price is unknown."""
    notes: tuple[str, ...] = ()
    """What the estimates rest on, and what would fail."""


class Rates(Record):
    """The model calls that so many minutes of video have taken."""

    minutes: float
    usage: tuple[Usage, ...]
    models: dict[Role, str] = {}
    """A hash of each role's model and options, which decide how long its replies are."""
