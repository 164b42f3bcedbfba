"""Runs a flow in this process, for the API. Each kind's code is imported only for a build of that kind."""

from prefect.task_runners import ThreadPoolTaskRunner

from sonoforge.flows.runtime import connected
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.work import Stage
from sonoforge.tasks.review.intake import with_intake
from sonoforge.warehouse.project import SETTINGS_FILE, Project


def launch_build(
    project: Project, until: Stage, allow_loss: bool, category: str | None, progress: Progress
) -> BuildResult:
    """With a category, it is that one's pilot."""
    if project.kind is Kind.VIDEO:
        return _launch_video(project, until, allow_loss, category, progress)
    if project.kind is Kind.FETAL:
        from sonoforge.flows.fetal import build_fetal as build
    else:
        from sonoforge.flows.chest import build_chest as build
    with connected(progress):
        return build(str(project.root), until, project.retry_failed, allow_loss)


def _launch_video(
    project: Project, until: Stage, allow_loss: bool, category: str | None, progress: Progress
) -> BuildResult:
    from sonoforge.flows.build import build
    from sonoforge.flows.per_source import sources_at_once
    from sonoforge.flows.pilot import pilot
    from sonoforge.tasks.operations.planning.trial import pilot_rows
    from sonoforge.tasks.video.speech.transcribe import check_engine

    rows = project.sources if category is None else pilot_rows(project, category)
    if until.reaches(Stage.TRANSCRIBE) and any(row.may_need_whisper for row in rows):
        try:
            check_engine(project.speech)
        except InputError as error:
            raise InputError(f"{SETTINGS_FILE}: speech: {error}") from error
    runner: ThreadPoolTaskRunner[object] = ThreadPoolTaskRunner(max_workers=sources_at_once(project.settings))
    with connected(progress):
        if category is not None:
            return pilot.with_options(task_runner=runner)(str(project.root), category, project.retry_failed)
        return build.with_options(task_runner=runner)(
            str(project.root), until, project.retry_failed, allow_loss
        )


def launch_repair(
    project: Project, release: str, sets_only: bool, redraft: bool, progress: Progress
) -> BuildResult:
    from sonoforge.flows.repair import repair

    with connected(progress):
        return with_intake(project, "repair", lambda: repair(str(project.root), release, sets_only, redraft))
