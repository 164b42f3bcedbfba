"""Runs as a report names them."""

from dataclasses import replace

from sonoforge.tasks.release.disclosure.settings import public_model, public_options
from sonoforge.warehouse.evals import RunFolder, list_runs
from sonoforge.warehouse.project import Project


def public_runs(project: Project) -> list[RunFolder]:
    """People keep their names here, since the terminal shows them. The report's files number them."""
    return [
        each if each.run.kind == "person" else _of_model(each, project) for each in list_runs(project.root)
    ]


def _of_model(folder: RunFolder, project: Project) -> RunFolder:
    run = folder.run
    changes = {"model": public_model(run.model, project), "options": public_options(run.options)}
    return replace(folder, run=run.model_copy(update=changes))
