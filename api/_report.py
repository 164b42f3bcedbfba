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
    from sonoforge.tasks.evaluation.conversation.cases import cases_of
    from sonoforge.tasks.evaluation.conversation.findings import reasoning_of
    from sonoforge.tasks.evaluation.report.caveats import caveats
    from sonoforge.tasks.evaluation.report.score_matrix import matrices_of, scored_runs
    from sonoforge.tasks.evaluation.report.sections import full_section, people_sections
    from sonoforge.tasks.evaluation.report.writing import PAGE, write_report
    from sonoforge.tasks.release.disclosure.contents import public_runs, shareable
    from sonoforge.tasks.release.disclosure.settings import public_model
    from sonoforge.warehouse.evals import people_runs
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
    questions, reasoning = chosen_questions(found, split, None), None
    if found.manifest.kind.has_cases:
        cases, left_out = cases_of(found, questions, split)
        reasoning, case_notes = reasoning_of(found, public_runs(opened), cases, cases)
        openings = {case.opening.question_id for case in cases}
        questions = [each for each in questions if each.question_id in openings]
        sections = tuple(people_sections(found, people_runs(opened.root), questions))
        notes = (*left_out, *case_notes)
    else:
        splits = {each.split for each in questions}
        questions = [each for each in shareable(found, opened).questions if each.split in splits]
        runs = scored_runs(public_runs(opened), questions)
        cutoffs = {public_model(model, opened): day for model, day in (cutoffs or {}).items()}
        models = [run.about.model for run in runs if run.about.kind == "model"]
        days = _cutoffs(cutoffs, models) if runs else {}
        box_sizes = opened.settings.fetal.box_sizes
        sections = tuple(full_section(found, each, days, box_sizes) for each in matrices_of(questions, runs))
        notes = caveats(found, questions, runs, sections)
    if not (any(section.leaderboard for section in sections) or (reasoning and reasoning.runs)):
        raise InputError(
            f"No model has answered these questions. Run `sonoforge eval {found.name} --model NAME`."
        )
    page = str(folder / PAGE)
    result = Report(
        release=found.name, split=split, page=page, notes=notes, sections=sections, reasoning=reasoning
    )
    write_report(result, opened.settings.name or "Benchmark")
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
