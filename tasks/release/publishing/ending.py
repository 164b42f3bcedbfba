"""How every kind of build ends: the guards, the release, and the record of what was found."""

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.decisions.applying import refuse_newly_placed, refuse_overtaken
from sonoforge.tasks.core.decisions.loading import load_decisions
from sonoforge.tasks.models.batches.request_files import write_requests
from sonoforge.tasks.pipeline.build import Build
from sonoforge.tasks.release.publishing.guards import refuse_loss, thin_categories
from sonoforge.tasks.release.publishing.moves import refuse_moves
from sonoforge.tasks.release.publishing.publisher import publish, record_build, summary
from sonoforge.warehouse.releases import BUILD


def publish_build(build: Build, allow_loss: bool) -> None:
    """Publishes what the gate has judged, unless a guard refuses."""
    if build.screening is None:
        return
    if refusal := _refusal(build, allow_loss):
        if build.origin == BUILD:
            # So that `why` and `rejected` can tell what was lost.
            finish_build(build, refused=True)
        raise refusal
    build.release = publish(build.kit, build.ledger, build.screening, build.origin)


def _refusal(build: Build, allow_loss: bool) -> SonoforgeError | None:
    project, ledger = build.project, build.ledger
    overtaken = refuse_overtaken(ledger.candidates, load_decisions(project))
    if build.origin != BUILD:
        return overtaken
    loss = None if allow_loss else refuse_moves(project, ledger, refuse_loss(project, ledger, build.earlier))
    return refuse_newly_placed(ledger.candidates) or overtaken or loss


def finish_build(build: Build, refused: bool = False) -> BuildResult:
    """Makes the build's findings queryable, whether or not it has published."""
    result = result_of(build)
    if build.screening:
        result = result.model_copy(update={"thin_categories": thin_categories(build.project, build.ledger)})
    record_build(build.kit, build.ledger, result, build.inputs, refused)
    return result


def result_of(build: Build, command: str = "build") -> BuildResult:
    """Also writes the requests that wait for a batch, and names their files in the result."""
    result = summary(build.kit, build.ledger, build.screening, build.release, build.until)
    queue, notes = build.kit.gateway.batches, result.notes
    if queue.given_up:
        notes += (
            f"{len(queue.given_up)} batch requests have failed calls.attempts times, one with: "
            f"{min(queue.given_up.values()).rstrip('.')}. They are asked again only with "
            "`build --retry-failed` or a higher calls.attempts.",
        )
    # A run that ended early does not know which files are still needed.
    knows = queue.waiting or build.until is Stage.PUBLISH
    awaiting = write_requests(build.project, queue.waiting.values(), command) if knows else None
    return result.model_copy(update={"awaiting": awaiting, "notes": notes})
