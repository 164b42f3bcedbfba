"""What a build would do."""

from pathlib import Path

from sonoforge.api._build import stage_named
from sonoforge.schemas.plan import Plan
from sonoforge.schemas.work import Stage
from sonoforge.warehouse.project import Project

_NO_MODEL = "A build would read the {}s that are new or changed, and call no model."


def plan(project: str | Path, *, until: str = "publish", retry_failed: bool = False) -> Plan:
    """What `build` would run and why, with its calls and cost. It calls no model, and changes nothing."""
    from sonoforge.flows.start import require_sources
    from sonoforge.tasks.pipeline.fingerprint import changes, unchanged_result

    opened = Project.open(project, retry_failed)
    stage = stage_named(until, opened.kind)
    require_sources(opened)
    if stage is Stage.PUBLISH and not retry_failed and unchanged_result(opened):
        return Plan(up_to_date=True)
    if not opened.kind.uses_models:
        return Plan(
            up_to_date=False, changes=changes(opened), notes=(_NO_MODEL.format(opened.kind.medium.source),)
        )

    from sonoforge.tasks.operations.planning.estimate import estimate
    from sonoforge.tasks.operations.planning.rehearsal import rehearsed

    found = changes(opened)
    with rehearsed(opened, stage) as rehearsal:
        return estimate(rehearsal, found)
