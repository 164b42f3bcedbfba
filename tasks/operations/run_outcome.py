"""A scheduled run's outcome, and its posting to a webhook. The address is secret, so no message holds it."""

import os
import time

import httpx

from sonoforge.schemas.cost import in_dollars
from sonoforge.schemas.errors import InputError, SonoforgeError
from sonoforge.schemas.operations import RunOutcome
from sonoforge.schemas.results import BuildResult, SourceNews
from sonoforge.schemas.tables import SourceEntry
from sonoforge.tasks.core.redaction import without_secrets
from sonoforge.tasks.operations.summaries import public_cause
from sonoforge.tasks.release.disclosure.fields import listed
from sonoforge.tasks.release.disclosure.settings import public_screening
from sonoforge.tasks.release.disclosure.sources import SourceNames
from sonoforge.warehouse.last_build import read_last_build
from sonoforge.warehouse.parquet import read_rows
from sonoforge.warehouse.project import BusyError, Project

_SOURCES = ("failed_sources", "empty_sources", "partial_sources")
VARIABLE = "SONOFORGE_WEBHOOK_URL"
_WAITS_S = (0, 1, 5)
_TIMEOUT_S = 15


def of_result(project: str, result: BuildResult) -> RunOutcome:
    funnel = result.funnel
    spent = f"{result.model_calls} new model calls, cost {in_dollars(result.cost.dollars)}"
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
    """The outcome for the webhook and Prefect, with only the kind of its error."""
    return outcome.model_copy(
        update={"error": outcome.error and f"{public_cause(error)} The schedule's output has more."}
    )


def public_outcome(outcome: RunOutcome, project: Project) -> RunOutcome:
    result = outcome.result and _public_result(outcome.result, project)
    return listed(outcome.model_copy(update={"result": result}))


def _public_result(result: BuildResult, project: Project) -> BuildResult:
    """The result with each source under the name that it has in the release."""
    last, names = read_last_build(project.store), SourceNames(project)
    own = read_rows(last.folder(project.store) / "sources.parquet", SourceEntry) if last else ()
    named = names.of(project.kind, own)
    pairs = list(zip(own, named, strict=True))
    by_id = {each.source_id: each for each in named}
    categories = {was.category: now.category for was, now in pairs}
    uris = {was.uri: now.uri for was, now in pairs}
    changes: dict[str, object] = {
        field: tuple(by_id[each.source_id] for each in getattr(result, field)) for field in _SOURCES
    }
    changes["thin_categories"] = tuple(
        each.model_copy(update={"category": categories[each.category]}) for each in result.thin_categories
    )
    changes["screening"] = result.screening and public_screening(result.screening, project)
    if news := result.refresh:
        changes["refresh"] = SourceNews(
            **{kind: tuple(uris.get(uri, "unlisted") for uri in found) for kind, found in news}
        )
    return result.model_copy(update=changes)


def webhook_url() -> httpx.URL | None:
    if not (value := os.environ.get(VARIABLE, "").strip()):
        return None
    try:
        url = httpx.URL(value)
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx.InvalidURL:
        pass
    raise InputError(
        f"{VARIABLE} is not a web address. Set it to one that starts with https://, or unset it."
    )


def notify(outcome: RunOutcome) -> str | None:
    """Posts the outcome, and returns a warning if that failed, which is no reason to fail a build."""
    url = webhook_url()
    if url is None:
        return None
    for wait_s in _WAITS_S:
        time.sleep(wait_s)
        try:
            response = httpx.post(url, json=outcome.model_dump(mode="json"), timeout=_TIMEOUT_S)
        except httpx.HTTPError as error:
            cause = type(error).__name__
            continue
        if response.is_success:
            return None
        cause = f"status {response.status_code}"
        if not response.is_server_error and response.status_code != httpx.codes.TOO_MANY_REQUESTS:
            break
    return f"The webhook did not take the outcome ({cause}). Check {VARIABLE}."
