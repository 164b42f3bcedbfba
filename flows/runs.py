"""What Prefect is told of a run: its log, its states and its funnel.

Prefect's server may be shared, and an error's own words may name a file or a patient. So Prefect gets only
counts, row numbers and fixed sentences. The command that ran the build prints the rest.
"""

import logging
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from prefect.artifacts import create_markdown_artifact
from prefect.logging.handlers import APILogHandler

from sonoforge.flows.runtime import current_progress
from sonoforge.schemas.errors import SonoforgeError
from sonoforge.tasks.models.toolkit import Toolkit, open_toolkit
from sonoforge.tasks.operations.summaries import StageTally, funnel_markdown, public_cause
from sonoforge.tasks.pipeline.build import Build
from sonoforge.warehouse.project import Project

B = TypeVar("B", bound=Build)

run_log = logging.Logger("sonoforge.run", logging.INFO)
"""Goes to the current task run or flow run in Prefect, and nowhere else."""
run_log.addHandler(APILogHandler())

current_build: ContextVar[Build] = ContextVar("build")
"""Tasks take only ids, and find the work here. As an argument, Prefect would walk through all of it."""
current_counts: ContextVar[defaultdict[str, StageTally]] = ContextVar("counts")


class StoppedError(Exception):
    """Carries an error through Prefect, which stores its text. That text says only what kind it is."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return public_cause(self.cause)

    __repr__ = __str__


@contextmanager
def causes_hidden() -> Iterator[None]:
    try:
        yield
    except StoppedError:
        raise
    except Exception as error:
        run_log.error("%s The command's own output has the details.", public_cause(error))
        if not isinstance(error, SonoforgeError | OSError):
            log_place(error)
        raise StoppedError(error) from None


@contextmanager
def causes_shown() -> Iterator[None]:
    """Gives the caller of a flow or a task the error itself."""
    try:
        yield
    except StoppedError as stopped:
        raise stopped.cause from stopped.cause.__cause__


def log_place(error: Exception) -> None:
    """Logs where a fault in the program arose, without its message or any value."""
    frames = traceback.extract_tb(error.__traceback__)
    places = (f"  {'/'.join(Path(each.filename).parts[-2:])}:{each.lineno} in {each.name}" for each in frames)
    run_log.error("%s, raised through:\n%s", type(error).__name__, "\n".join(places))


@contextmanager
def opened(folder: str, retry_failed: bool = False) -> Iterator[Toolkit]:
    with open_toolkit(Project.open(folder, retry_failed), current_progress()) as kit:
        yield kit


@contextmanager
def recorded(build: B) -> Iterator[B]:
    """Makes it the build that tasks work on, and leaves its funnel as an artifact, also after an error."""
    counts: defaultdict[str, StageTally] = defaultdict(StageTally)
    tokens = current_build.set(build), current_counts.set(counts)
    try:
        yield build
    except Exception:
        # The build's own error is the one to tell, also if Prefect's server has gone.
        with suppress(Exception):
            _leave_funnel(build, counts)
        raise
    else:
        _leave_funnel(build, counts)
    finally:
        current_build.reset(tokens[0])
        current_counts.reset(tokens[1])


def _leave_funnel(build: Build, counts: dict[str, StageTally]) -> None:
    create_markdown_artifact(funnel_markdown(counts, build.candidates), description="The funnel")
