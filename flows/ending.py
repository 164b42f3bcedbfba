"""How every kind of build ends: the gate, the guard against loss, the release and the warehouse."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sonoforge.flows.runtime import run
from sonoforge.schemas.release import Screening
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.tables import PairEntry
from sonoforge.schemas.work import Stage
from sonoforge.tasks.publishing.guards import refuse_loss, thin_categories
from sonoforge.tasks.publishing.ledger import Ledger
from sonoforge.tasks.publishing.publisher import BUILD, latest_of, publish, record_build, summary
from sonoforge.tasks.toolkit import Toolkit


def end_build(
    kit: Toolkit,
    ledger: Ledger,
    conclude: Callable[[], Screening],
    inputs: Mapping[str, str],
    until: Stage,
    allow_loss: bool,
    pairs: Sequence[PairEntry] = (),
) -> BuildResult:
    project = kit.project
    screening = release = refusal = None
    if until.reaches(Stage.PUBLISH):
        kit.progress("  publish", 0, None)
        screening = run("gate", conclude)
        refusal = None if allow_loss else refuse_loss(project, ledger, latest_of(project, BUILD))
        if refusal is None:
            release = run(Stage.PUBLISH, partial(publish, kit, ledger, pairs, screening, BUILD))
        kit.progress("  publish", 1, 1)

    result = summary(kit, ledger, screening, release, until)
    if screening:
        result = result.model_copy(update={"thin_categories": thin_categories(project, ledger)})
    # Also when the release is refused, so that `why` and `rejected` can tell what was lost.
    record_build(kit, ledger, pairs, result, inputs, refused=refusal is not None)
    if refusal:
        raise refusal
    return result
