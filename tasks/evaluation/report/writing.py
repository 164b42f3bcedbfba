"""Writes a report's folder: one page that needs no other file, and the tables as CSV and LaTeX."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.record import Record
from sonoforge.schemas.report import Report, Section
from sonoforge.tasks.evaluation.report import layout
from sonoforge.tasks.evaluation.report.people import without_names
from sonoforge.tasks.evaluation.report.plots import MOST_RUNS, plot_of
from sonoforge.tasks.evaluation.report.text_tables import Cell, ReportPart
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.templating import TEMPLATES

PAGE = "report.html"
_LATEX_FILE = "tables.tex"
_CSV_TABLES = (
    *("leaderboard", "people", "slices", "gains", "comparisons"),
    *("sets", "set_sizes", "rotations", "judge_errors", "difficulty", "agreement"),
)
_MARK = '<meta name="generator" content="sonoforge">'
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_LATEX = {
    **{each: f"\\{each}" for each in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as part of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "\u2013": "--",
    "\u2212": "$-$",
}


def unanswered_error(release: str) -> InputError:
    return InputError(f"No model has answered these questions. Run `sonoforge eval {release} --model NAME`.")


def write_report(report: Report, title: str) -> None:
    """Of a release whose questions stand alone."""
    report = without_names(report)
    models = [row.model for section in report.sections for row in section.models]
    parts = [part_of(section) for section in report.sections]
    method: Literal["images", "videos"] = "images" if report.sections[0].of_images else "videos"
    write_folder(report, title, parts, csv_rows(report.sections), models, method)


def csv_rows(sections: Sequence[Section]) -> dict[str, list[dict[str, object]]]:
    """By the name of their file."""
    return {
        name: [
            {"format": section.format, "headline": section.headline, **_columns(section, row)}
            for section in sections
            for row in getattr(section, "models" if name == "leaderboard" else name)
        ]
        for name in _CSV_TABLES
    }


def write_folder(
    report: Report,
    title: str,
    parts: Sequence[ReportPart],
    rows: Mapping[str, Sequence[Mapping[str, object]]],
    models: Sequence[str],
    method: Literal["videos", "images", "conversations"],
) -> None:
    """`rows` are those of each CSV file. `method` picks the page's notes on how to read it."""
    page = Path(report.page)
    files = {f"{name}.csv": _csv(own) for name, own in rows.items()}
    files[_LATEX_FILE] = "".join(_latex(report.release, parts))
    is_ours = page.is_file() and _MARK.encode() in page.read_bytes()
    if not is_ours and (taken := [name for name in (PAGE, *files) if page.with_name(name).exists()]):
        raise InputError(f"{page.with_name(taken[0])} is not part of an earlier report. Name another folder.")
    write_text(page, _html(report=report, title=title, parts=parts, models=models, method=method))
    for name, text in files.items():
        if text:
            write_text(page.with_name(name), text)
        else:
            page.with_name(name).unlink(missing_ok=True)


def part_of(section: Section) -> ReportPart:
    tables = layout.tables_of(section)
    return ReportPart(
        layout.section_title(section),
        layout.section_summary(section),
        tables,
        {table.name: plot_of(section, table) for table in tables},
        apart=not section.headline,
        remark=f" Plots with a legend show the first {MOST_RUNS} runs." * (len(section.models) > MOST_RUNS),
    )


def _columns(section: Section, row: Record) -> dict[str, object]:
    renamed = {"videos": section.medium.groups.replace(" ", "_")}
    return {renamed.get(name, name): value for name, value in row}


def _html(**values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda text: b64encode(text.encode()).decode()
    return environment.get_template("report.html.jinja").render(values)


def _csv(rows: Sequence[Mapping[str, object]]) -> str:
    """Unrounded. The mark at the start makes Excel read it as UTF-8."""
    if not rows:
        return ""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    writer.writerows(map(_as_text, row.values()) for row in rows)
    return f"\ufeff{text.getvalue()}"


def _as_text(value: object) -> object:
    """Keeps a spreadsheet from running text as a formula, even one that splits lines at semicolons."""
    if not isinstance(value, str):
        return value
    text = re.sub(rf";(?=\"?{_FORMULA.pattern})", ";'", " ".join(value.split()))
    return f"'{text}" if _FORMULA.match(text) else text


def _latex(release: str, parts: Sequence[ReportPart]) -> Iterator[str]:
    yield f"% sonoforge report on release {release}. It needs \\usepackage{{booktabs}}.\n"
    for part in parts:
        for table in part.tables:
            caption = f"{part.title}: {table.title.lower()}. {table.caption}"
            if table.name == "leaderboard":
                caption += f" {part.summary} Replies that choose no option score 0."
            columns = "l" * table.text_columns + "r" * (len(table.columns) - table.text_columns)
            head, *body = (
                " & ".join(map(_latex_cell, row)) + " \\\\\n" for row in (table.columns, *table.rows)
            )
            yield (
                f"\n\\begin{{table}}\n\\centering\\small\n\\caption{{{_escaped(caption)}}}\n"
                f"\\begin{{tabular}}{{{columns}}}\n\\toprule\n{head}\\midrule\n{''.join(body)}"
                "\\bottomrule\n\\end{tabular}\n\\end{table}\n"
            )


def _latex_cell(cell: object) -> str:
    if isinstance(cell, Cell) and cell.aside:
        return f"\\shortstack[r]{{{_escaped(cell.text)}\\\\{{\\scriptsize {_escaped(cell.aside)}}}}}"
    return _escaped(cell)


def _escaped(value: object) -> str:
    return "".join(_LATEX.get(each, each) for each in " ".join(str(value).split()) if each.isprintable())
