"""What `plan`, `doctor` and `schedule` return."""

from typing import Literal, Self

from sonoforge.schemas.calls import Role
from sonoforge.schemas.cost import Usage
from sonoforge.schemas.record import Record
from sonoforge.schemas.results import BuildResult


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


class Diagnosis(Record):
    name: str
    status: Literal["ok", "warning", "problem"]
    """A problem stops a build. A warning may, or it limits one."""
    detail: str
    fix: str | None = None
    """Set unless all is well."""

    @classmethod
    def ok(cls, name: str, detail: str) -> Self:
        return cls(name=name, status="ok", detail=detail)

    @classmethod
    def warning(cls, name: str, detail: str, fix: str) -> Self:
        return cls(name=name, status="warning", detail=detail, fix=fix)

    @classmethod
    def problem(cls, name: str, detail: str, fix: str) -> Self:
        return cls(name=name, status="problem", detail=detail, fix=fix)


class Health(Record):
    ok: bool
    """There is no problem, though there may be warnings."""
    project: str | None
    checks: tuple[Diagnosis, ...]
    model_calls: int = 0
    """Made by a live check."""
    dollars: float | None = 0
    """What they cost. None if a price is unknown."""


class RunOutcome(Record):
    format: int = 1
    project: str
    status: Literal["published", "unchanged", "incomplete", "failed", "skipped"]
    text: str
    """One line for people. It quotes no source and no model, since chat services act on markup in it."""
    error: str | None = None
    result: BuildResult | None = None


class Served(Record):
    """A schedule that is running."""

    deployment: str
    next_run: str
    """In ISO 8601, with the schedule's offset."""
    ui_url: str | None
    has_webhook: bool
