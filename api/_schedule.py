"""Building on a schedule."""

from collections.abc import Callable
from pathlib import Path

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.outcome import Served
from sonoforge.warehouse.project import Project


def schedule(
    project: str | Path,
    *,
    cron: str,
    timezone: str = "UTC",
    port: int | None = None,
    on_ready: Callable[[Served], None] = lambda served: None,
) -> None:
    """Serves a Prefect deployment that refreshes and builds, until the process is told to end.

    Without PREFECT_API_URL it starts a server on loopback, at `port` or else 4200. Each run prints a line,
    and posts its outcome to SONOFORGE_WEBHOOK_URL if that is set.
    """
    from sonoforge.tasks.models.toolkit import load_prompts
    from sonoforge.tasks.pipeline.fingerprint import fingerprint

    opened = Project.open(project)
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Choose one up to 65535, or 0 for any that is free.")
    # A mistake in one of the project's files should show now, and not in the night.
    fingerprint(opened, load_prompts(opened))

    from sonoforge.flows.serve import serve

    serve(opened, cron.strip(), timezone.strip(), port, on_ready)
