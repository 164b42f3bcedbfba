"""A scheduled run's outcome."""

from sonoforge.schemas.cost import in_dollars
from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.operations import RunOutcome
from sonoforge.schemas.results import BuildResult
from sonoforge.tasks.core.redaction import without_secrets
from sonoforge.tasks.operations.summaries import public_cause
from sonoforge.warehouse.project import BusyError


def of_result(project: str, result: BuildResult) -> RunOutcome:
    funnel, spent = (
        result.funnel,
        f"{result.model_calls} new model calls, cost {in_dollars(result.cost.dollars)}",
    )
    if result.kept_nothing:
        return RunOutcome(
            project=project, status="failed", text=f"{project}: no question was kept; {spent}.", result=result
        )
    done = f"published {result.release} with {funnel.kept} questions" if result.release else "no new release"
    undone = f"; {len(result.failed_sources)} failed sources, {funnel.pending} pending questions"
    if result.awaiting:
        undone += f", {result.awaiting.requests} requests wait for a batch"
    return RunOutcome(
        project=project,
        status="incomplete" if result.incomplete else "published" if result.release else "unchanged",
        text=f"{project}: {done}{undone if result.incomplete else ''}; {spent}.",
        result=result,
    )


def of_error(project: str, error: Exception) -> RunOutcome:
    cause = without_secrets(str(error) if isinstance(error, SonoforgeError | OSError) else repr(error))
    if isinstance(error, BusyError):
        return RunOutcome(
            project=project, status="skipped", text=f"{project}: skipped, as a build is running."
        )
    return RunOutcome(project=project, status="failed", text=f"{project}: the build stopped.", error=cause)


def without_cause(outcome: RunOutcome, error: Exception) -> RunOutcome:
    """For the webhook and for Prefect."""
    return outcome.model_copy(
        update={"error": outcome.error and f"{public_cause(error)} The schedule's output has more."}
    )
