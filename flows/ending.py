"""How every kind of build ends: the gate, the guards, the release and the warehouse."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sonoforge.flows.runtime import run
from sonoforge.schemas.release import Screening
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.tables import PairEntry
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.decisions.applying import refuse_overtaken
from sonoforge.tasks.core.decisions.loading import load_decisions
from sonoforge.tasks.core.decisions.outdated import refuse_newly_placed
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.models.batches.request_files import write_requests
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.release.publishing.guards import refuse_loss, thin_categories
from sonoforge.tasks.release.publishing.moves import refuse_moves
from sonoforge.tasks.release.publishing.publisher import BUILD, latest_of, publish, record_build, summary


def end_build(
    kit: Toolkit,
    ledger: Ledger,
    conclude: Callable[[], Screening],
    inputs: Mapping[str, str],
    until: Stage,
    allow_loss: bool,
    pairs: Sequence[PairEntry] = (),
    given_splits: Mapping[str, str] | None = None,
) -> BuildResult:
    project = kit.project
    screening = release = refusal = None
    if until.reaches(Stage.PUBLISH):
        kit.progress("  publish", 0, None)
        if screening := run_gate(kit, conclude):
            loss = None if allow_loss else refuse_loss(project, ledger, latest_of(project, BUILD))
            loss = None if allow_loss else refuse_moves(project, ledger, given_splits or {}, loss)
            overtaken = refuse_overtaken(ledger.candidates, load_decisions(project))
            refusal = refuse_newly_placed(ledger.candidates) or overtaken or loss
            if refusal is None:
                release = run(Stage.PUBLISH, partial(publish, kit, ledger, pairs, screening, BUILD))
        kit.progress("  publish", 1, 1)

    result = with_batch_files(kit, summary(kit, ledger, screening, release, until))
    if screening:
        result = result.model_copy(update={"thin_categories": thin_categories(project, ledger)})
    # Also when the release is refused, so that `why` and `rejected` can tell what was lost.
    record_build(kit, ledger, pairs, result, inputs, refused=refusal is not None)
    if refusal:
        raise refusal
    return result


def run_gate(kit: Toolkit, conclude: Callable[[], Screening]) -> Screening | None:
    """None while any request waits for a batch, the gate's own included: nothing may be published then."""
    # The gate's samples are drawn from all that is kept, so a part would ask for replies that go unused.
    screening = None if kit.gateway.awaiting else run("gate", conclude)
    return None if kit.gateway.awaiting else screening


def with_batch_files(kit: Toolkit, result: BuildResult, command: str = "build") -> BuildResult:
    """Writes the requests that wait for a batch, and names their files in the result."""
    queue, notes = kit.gateway.batches, result.notes
    if queue.given_up:
        notes += (
            f"{len(queue.given_up)} batch requests have failed calls.attempts times, one with: "
            f"{min(queue.given_up.values()).rstrip('.')}. They are asked again only with "
            "`build --retry-failed` or a higher calls.attempts.",
        )
    # A run that ended early does not know which files are still needed.
    knows = queue.waiting or result.until == Stage.PUBLISH
    awaiting = write_requests(kit.project, queue.waiting.values(), command) if knows else None
    return result.model_copy(update={"awaiting": awaiting, "notes": notes})
