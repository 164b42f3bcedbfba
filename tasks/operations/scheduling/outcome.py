"""A scheduled run's outcome, and its summary for Prefect's UI."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sonoforge.schemas.calls import ModelAccessError
from sonoforge.schemas.cost import BudgetError, in_dollars
from sonoforge.schemas.errors import InputError, SonoforgeError
from sonoforge.schemas.outcome import RunOutcome
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.settings import Settings
from sonoforge.tasks.core.redaction import without_secrets
from sonoforge.tasks.release.publishing.guards import LossError
from sonoforge.tasks.release.publishing.moves import MoveError
from sonoforge.warehouse.project import BusyError

_ROWS_SHOWN = 50
_KINDS = {
    MoveError: "Nothing was published, as something would move to another split.",
    LossError: "Nothing was published, as too many questions would be lost.",
    BudgetError: "The budget is spent, or cannot be kept.",
    ModelAccessError: "A model cannot be used.",
    InputError: "A file of the project or a source needs mending.",
    OSError: "A file cannot be read or written.",
}
_PLACE = re.compile(
    r"(sonoforge|vocabulary|thresholds|questions)\.yaml( line \d+)?"
    rf"(: ({'|'.join(Settings.model_fields)})\b)?|(sources|splits|followed|ids)\.csv( line \d+)?"
)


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
    """For the webhook. An error's own words may name a file or a patient, so only what kind it is leaves."""
    return outcome.model_copy(
        update={"error": outcome.error and f"{_kind_of(error)} The run's log has more."}
    )


def _kind_of(error: Exception) -> str:
    if isinstance(error, InputError) and (place := _PLACE.match(str(error))):
        return f"There is a mistake in {place[0]}."
    return next((text for kind, text in _KINDS.items() if isinstance(error, kind)), "There was an error.")


def as_markdown(outcome: RunOutcome, warnings: Sequence[str] = ()) -> str:
    lines = (outcome.error or "").splitlines()
    blocks = [f"## {_text(outcome.text)}", *map(_text, lines), *map(_text, warnings)]
    if outcome.result:
        blocks += _sections(outcome.result)
    return "\n\n".join(blocks)


def _sections(result: BuildResult) -> Iterator[str]:
    funnel, cost, news = result.funnel, result.cost, result.refresh
    counts, unit = (funnel.cases, "Cases") if funnel.cases else (funnel, "Questions")
    totals = {
        "Latest release": result.latest_release or "none",
        "Sources": funnel.sources,
        f"{unit} drafted": counts.drafted,
        "Kept": counts.kept,
        "In sets": funnel.kept_in_sets,
        "Pending": counts.pending,
        "Cost per kept question": in_dollars(cost.per_kept_question),
    }
    yield from _table(list(totals), [list(totals.values())])
    yield from _table(
        ("Sources looked at again", "What"),
        [(kind, each) for kind, found in news or () for each in found],
    )
    yield from _table(
        ("Source with a fault", "Reason", "Detail"),
        [
            (each.uri, each.reason or "", each.detail)
            for each in (*result.failed_sources, *result.partial_sources)
        ],
    )
    yield from _table(
        ("Thin category", "Questions", "Sources"),
        [(each.category, each.questions, each.sources) for each in result.thin_categories],
    )
    groups = result.screening.gate.groups if result.screening else ()
    yield from _table(
        ("Gate", "Questions", "Verdict"),
        [(each.name, each.overall.questions, each.verdict) for each in groups],
    )
    yield from _table(("Rejected as", unit), counts.rejected.items())
    yield from _table(
        ("Stage", "New calls", "Cost"),
        [(each.stage, each.calls, in_dollars(each.dollars)) for each in cost.stages if each.calls],
    )


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    cells = [[_text(cell) for cell in row] for row in rows]
    if cells:
        shown = [columns, ["---"] * len(columns), *cells[:_ROWS_SHOWN]]
        yield "\n".join(f"| {' | '.join(row)} |" for row in shown)
    if len(cells) > _ROWS_SHOWN:
        yield f"And {len(cells) - _ROWS_SHOWN} more."


def _text(value: object) -> str:
    """Titles and replies stay text: a backslash takes the meaning from any ASCII punctuation."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(value).split()))
