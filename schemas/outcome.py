"""How a scheduled run ended, as its webhook is told."""

from typing import Literal

from sonoforge.schemas.record import Record
from sonoforge.schemas.results import BuildResult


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
