"""The report on all who have answered a release."""

import calendar
import re
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from sonoforge.api._evaluate import chosen_questions
from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.report import Report
from sonoforge.warehouse.project import Project


def report(
    project: str | Path,
    release: str = "latest",
    *,
    split: str | None = None,
    cutoffs: Mapping[str, str | date] | None = None,
    out: str | Path | None = None,
) -> Report:
    """Writes a page, CSV and LaTeX to the folder `out`, by default reports/RELEASE in the project.

    `cutoffs` gives models' last day of training data, as 2025-01-31 or 2025-01.
    """
    from sonoforge.tasks.evaluation.conversation.reporting import report_cases
    from sonoforge.tasks.evaluation.report.caveats import caveats
    from sonoforge.tasks.evaluation.report.score_matrix import entrants_of
    from sonoforge.tasks.evaluation.report.sections import full_section, sheets_of
    from sonoforge.tasks.evaluation.report.writing import PAGE, unanswered_error, write_report
    from sonoforge.tasks.release.disclosure.contents import public_runs, shareable
    from sonoforge.tasks.release.disclosure.settings import public_model
    from sonoforge.warehouse.releases import find_release

    opened = Project.open(project)
    found = find_release(opened.root, release)
    if cutoffs and not found.manifest.kind.has_lessons:
        raise InputError(
            f"--cutoff goes by upload date, which the images of {found.name} lack. Leave it out."
        )
    default = opened.root / "reports" / (f"{found.name}-{split}" if split else found.name)
    folder = Path(out).expanduser().resolve() if out is not None else default
    if folder.is_file() or folder.is_relative_to(opened.root / "releases"):
        raise InputError(
            f"{folder} is a file, or lies among the releases. Name another folder for the report."
        )
    title = opened.settings.name or "Benchmark"
    if found.manifest.kind.has_cases:
        return report_cases(opened.root, found, public_runs(opened), split, folder / PAGE, title)
    splits = {each.split for each in chosen_questions(found, split, None)}
    questions = [each for each in shareable(found, opened).questions if each.split in splits]
    entrants = entrants_of(public_runs(opened), questions)
    if not entrants:
        raise unanswered_error(found.name)
    cutoffs = {public_model(model, opened): day for model, day in (cutoffs or {}).items()}
    days, box_sizes = (
        _cutoffs(cutoffs, [each.run.model for each in entrants if each.run.kind == "model"]),
        opened.settings.fetal.box_sizes,
    )
    sections = tuple(full_section(found, sheet, days, box_sizes) for sheet in sheets_of(questions, entrants))
    result = Report(
        release=found.name,
        split=split,
        page=str(folder / PAGE),
        notes=caveats(found, questions, entrants, sections),
        sections=sections,
    )
    write_report(result, title)
    return result


def _cutoffs(given: Mapping[str, str | date], models: Sequence[str]) -> dict[str, date]:
    days = {}
    for model, value in given.items():
        if model not in models:
            raise InputError(f'--cutoff: "{model}" has no scores here. {did_you_mean(model, set(models))}')
        try:
            parts = re.fullmatch(r"(\d{4})-(\d\d?)(?:-(\d\d?)(?: .*)?)?", str(value).strip())
            if parts is None:
                raise ValueError(value)
            year, month, day = (int(part or 0) for part in parts.groups())
            days[model] = date(year, month, day or calendar.monthrange(year, month)[1])
        except ValueError as error:
            raise InputError(
                f'--cutoff: "{value}" is not a date. Write it as 2025-01-31 or 2025-01.'
            ) from error
    return days
