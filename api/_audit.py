"""The gate's report on any benchmark."""

import re
from pathlib import Path

from pydantic import ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.gate import GateSettings
from sonoforge.schemas.progress import Progress, no_progress
from sonoforge.schemas.results import AuditResult
from sonoforge.schemas.settings import BATCH_PREFIX
from sonoforge.warehouse.project import Project


def audit(
    target: str | Path,
    *,
    project: str | Path = ".",
    model: str | None = None,
    keys: str | Path | None = None,
    question: str | None = None,
    options: str | None = None,
    answer: str | None = None,
    answer_kind: str | None = None,
    answer_base: int | None = None,
    id: str | None = None,
    group: str | None = None,
    type: str | None = None,
    progress: Progress = no_progress,
) -> AuditResult:
    """`target` is a file, a folder, or the name of one of the project's releases.

    `model` adds a blind solver. `keys` is a second file with the answers, which are joined by id.
    The arguments after it name columns that cannot be found from the file.
    """
    from sonoforge.tasks.audit.read import AuditFlags, read_benchmark
    from sonoforge.tasks.screening.gate.verdict import run_gate
    from sonoforge.warehouse.releases import find_release

    if model and model.startswith(BATCH_PREFIX):
        raise InputError(f'--model: an audit writes no batch files. Leave "{BATCH_PREFIX}" out of "{model}".')
    named = {
        "question": question,
        "options": options,
        "answer": answer,
        "id": id,
        "group": group,
        "type": type,
    }
    try:
        columns = AuditFlags.model_validate(named | {"answer_kind": answer_kind, "answer_base": answer_base})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--{str(fault['loc'][0]).replace('_', '-')}: {fault['msg']}.") from error
    path, settings, seed = Path(target).expanduser(), GateSettings(), 0
    if not path.exists() and re.fullmatch(r"v?[0-9]+|latest", str(target)):
        opened = Project.open(project)
        path, settings, seed = (
            find_release(opened.root, str(target)).folder,
            opened.settings.gate,
            opened.settings.seed,
        )
    benchmark = read_benchmark(path, columns, Path(keys).expanduser() if keys else None)
    report = run_gate(benchmark.items, settings, seed)
    if not model:
        return AuditResult(**dict(report), notes=benchmark.notes)

    from sonoforge.tasks.audit.solver import solve_blind

    scores = solve_blind(benchmark.items, model, progress)
    return AuditResult(**dict(report), notes=benchmark.notes, blind_solver=scores)
