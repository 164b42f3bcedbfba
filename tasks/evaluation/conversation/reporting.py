"""The report on a chest release."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sonoforge.schemas.report import Report
from sonoforge.tasks.evaluation.conversation import layout
from sonoforge.tasks.evaluation.conversation.cases import cases_of
from sonoforge.tasks.evaluation.conversation.findings import caveats, reasoning_of, run_caveats, transcript_of
from sonoforge.tasks.evaluation.conversation.plot import drop_out_plot
from sonoforge.tasks.evaluation.report.people import without_names
from sonoforge.tasks.evaluation.report.run_tables import settings_sent
from sonoforge.tasks.evaluation.report.sections import people_sections
from sonoforge.tasks.evaluation.report.text_tables import ReportPart
from sonoforge.tasks.evaluation.report.writing import csv_rows, part_of, unanswered_error, write_folder
from sonoforge.warehouse.evals import RunFolder, people_runs
from sonoforge.warehouse.releases import Release

_CSV_TABLES = ("runs", "openings", "scores", "stages")


def report_cases(
    root: Path, release: Release, runs: Sequence[RunFolder], split: str | None, page: Path, title: str
) -> Report:
    cases, notes = cases_of(release, split)
    transcripts = [(each, transcript_of(release, each, cases)) for each in runs]
    reasoning = reasoning_of(transcripts, cases)
    asked = {case.opening.question_id for case in cases}
    openings = [each for each in release.questions() if each.question_id in asked]
    sections = tuple(people_sections(release, people_runs(root), openings))
    if not (reasoning.runs or sections):
        raise unanswered_error(release.name)
    report = Report(
        release=release.name,
        split=split,
        page=str(page),
        notes=(*notes, *caveats(release, cases, reasoning), *run_caveats(transcripts, cases)),
        sections=sections,
        reasoning=reasoning,
    )
    tables = [make(reasoning) for make in (layout.overall, layout.stages, layout.openings, layout.coverage)]
    tables.append(settings_sent(reasoning.runs))
    plots = {"stages": drop_out_plot(reasoning)} if reasoning.runs else {}
    parts = [
        ReportPart("All tasks", layout.summary(reasoning), [each for each in tables if each.rows], plots)
    ]
    parts += [
        ReportPart(row.run, "By task.", layout.by_task(reasoning, row.run), {})
        for row in reasoning.runs
        if row.finished
    ]
    rows = {name: [dict(row) for row in getattr(reasoning, name)] for name in _CSV_TABLES}
    unnamed = without_names(report).sections
    parts += [replace(part_of(each), title="Opening questions, answered by people") for each in unnamed]
    rows |= {name: own for name, own in csv_rows(unnamed).items() if name in ("people", "agreement")}
    write_folder(report, title, parts, rows, [row.model for row in reasoning.runs], "conversations")
    return report
