"""What `doctor` finds."""

from typing import Literal, Self

from sonoforge.schemas.record import Record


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
