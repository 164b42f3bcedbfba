"""The flows that take a video project's stages another way: a pilot, and the repair of a release."""

from prefect import flow

from sonoforge.flows.runs import causes_hidden, opened, recorded
from sonoforge.flows.stages import across_sources, gate, per_source, publish
from sonoforge.schemas.results import BuildResult
from sonoforge.tasks.operations.planning.trial import PilotBuild
from sonoforge.tasks.release.existing.repair import Repair


@flow(name="sonoforge-pilot", persist_result=False)
@causes_hidden()
def pilot(folder: str, category: str, retry_failed: bool = False) -> BuildResult:
    """Tries a category on its first few videos, and publishes nothing. The caller holds the lock."""
    with opened(folder, retry_failed) as kit, recorded(PilotBuild(kit, category)) as run:
        per_source()
        across_sources()
        gate()
        return run.result()


@flow(name="sonoforge-repair", persist_result=False)
@causes_hidden()
def repair(folder: str, release: str, sets_only: bool = False, redrafts: bool = False) -> BuildResult:
    """Screens a release's questions again, or drafts new ones from its events. The caller holds the lock."""
    with opened(folder) as kit, recorded(Repair(kit, release, sets_only, redrafts)) as run:
        per_source()
        across_sources()
        gate()
        publish()
        return run.result()
