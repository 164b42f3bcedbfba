"""What every build begins with, asked for or scheduled. Prefect is imported only when there is work."""

from functools import partial

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.results import BuildResult, SourceNews
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.fingerprint import unchanged_result
from sonoforge.tasks.review.intake import with_intake
from sonoforge.tasks.video.sources.refresh import refresh as refresh_sources
from sonoforge.warehouse.database import open_current
from sonoforge.warehouse.project import Project


def start_build(
    project: Project,
    progress: Progress,
    until: Stage = Stage.PUBLISH,
    refresh: bool = False,
    allow_loss: bool = False,
    pilot: str | None = None,
) -> BuildResult:
    run = partial(_run, project, progress, until, refresh, allow_loss, pilot)
    with project.writing():
        return with_intake(project, "build", run) if until is Stage.PUBLISH and pilot is None else run()


def _run(
    project: Project, progress: Progress, until: Stage, refresh: bool, allow_loss: bool, pilot: str | None
) -> BuildResult:
    news = None
    # Every build looks at the files of an image collection anew.
    if refresh and not project.kind.has_images:
        found = refresh_sources(project, progress)
        news = SourceNews(**found.model_dump(include=set(SourceNews.model_fields)))
        project = Project.open(project.root, project.retry_failed)
    require_sources(project)
    result = unchanged_result(project)
    if result and until is Stage.PUBLISH and not project.retry_failed and pilot is None:
        open_current(project).close()
    else:
        from sonoforge.flows.launch import launch_build
        from sonoforge.tasks.images.decided_copies import keep_looks

        if project.kind.has_images:
            keep_looks(project)
        result = launch_build(project, until, allow_loss, pilot, progress)
    return result.model_copy(update={"refresh": news})


def require_sources(project: Project) -> None:
    if not project.sources:
        what = "FOLDER" if project.kind.has_images else "FILE_OR_URL"
        raise InputError(f"sources.csv lists nothing to build from. Run `sonoforge add {what}`.")
