"""The report's plots, as SVG. Each is narrow enough to be read on a phone."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import Estimate, Score, Section, Slice
from sonoforge.tasks.evaluation.report.layout import fullest_slices, level_name, unit
from sonoforge.tasks.evaluation.report.text_tables import TextTable

# Okabe and Ito's, which stay apart for the colour-blind. Vermilion is kept for the shortcut.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#222222")
_MARKERS = "osD^vP"
_SHORTCUT, _GREY = "#d55e00", "#6b7280"
MOST_RUNS = len(_COLOURS)
"""In a plot with a row per level. The tables hold them all."""
_STYLE: Any = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sonoforge",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9ca3af",
}

_Point = tuple[str, Estimate]
"""The row's label, and what is drawn in it."""


def plot_of(section: Section, table: TextTable) -> str | None:
    """The plot that goes with the table, if it has one."""
    return as_svg(lambda: _draw(section, table))


def as_svg(draw: Callable[[], Axes | None], legend_columns: int = 1) -> str | None:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the letters, with fonts that matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        axes = draw()
        if axes is None:
            return None
        figure = axes.get_figure(root=True)
        assert figure is not None
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside lower left", frameon=False, fontsize=8.5, ncols=legend_columns)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()


def _draw(section: Section, table: TextTable) -> Axes | None:
    by = table.name.removeprefix("by_")
    if table.name == "leaderboard":
        return _scores(section, [(row.run, row) for row in section.models])
    if table.name == "gains":
        points: list[_Point] = [
            (f"over {cells[1]}", row) for cells, row in zip(table.rows, section.gains, strict=True)
        ]
        axes = _dots(section, points, by_run=True)
        if axes:
            axes.axvline(0, color=_GREY, linewidth=1)
            axes.set_xlabel("Gain, points")
        return axes
    if table.name == "difficulty":
        return _histogram(table)
    if table.name == by:
        return None
    rows = [row for row in section.slices if row.by == by]
    levels = fullest_slices(section, by)
    points = [(level_name(section, row), row) for each in levels for row in rows if row.level == each.level]
    return _scores(section, points, levels)


def _scores(section: Section, points: Sequence[_Point], levels: Sequence[Slice] = ()) -> Axes | None:
    """`levels` has one slice for each row of the plot, unless the rows are runs."""
    axes = _dots(section, points, by_run=bool(levels))
    if axes is None:
        return None
    top = 100 if section.format is Format.MCQ else 2
    axes.set(xlim=(-0.02 * top, 1.02 * top), xlabel=unit(section))
    spans = [n - 0.5 for n in range(len(levels))], [n + 0.5 for n in range(len(levels))]
    # A shortcut's score says nothing of questions with another chance, unless it is of that very task.
    is_comparable = section.shortcut_is_comparable
    line: dict[str, Any] = {"color": _SHORTCUT, "linestyle": (0, (3, 2)), "linewidth": 1.5}
    if (
        levels
        and levels[0].by == "type"
        and section.shortcut_by_type
        and (is_comparable or section.of_images)
    ):
        best = [100 * section.shortcut_by_type.get(each.level, section.shortcut or 0) for each in levels]
        label = f"best shortcut for the {section.medium.question_type}"
        axes.vlines(best, *spans, label=label, **line)
    elif is_comparable and all(each.chance == section.chance for each in levels):
        axes.axvline(100 * (section.shortcut or 0), label="best shortcut overall", **line)
    return axes


def _dots(section: Section, points: Sequence[_Point], by_run: bool) -> Axes | None:
    """A row per label, with a dot, its interval and its own chance per run."""
    ranks = {row.run: rank for rank, row in enumerate(section.leaderboard)}
    points = [(label, row) for label, row in points if row.score is not None]
    runs = sorted({row.run for _, row in points}, key=ranks.__getitem__)[: MOST_RUNS if by_run else None]
    names = list(dict.fromkeys(label for label, _ in points))
    if not names:
        return None
    ticks = [wrapped(name, 20 if by_run else 26) for name in names]
    row_inches = max(0.16 * len(runs) * by_run, 0.16 * max(tick.count("\n") + 1 for tick in ticks)) + 0.16
    legend = [wrapped(run, 60) for run in runs] if by_run else []
    legend_lines = sum(each.count("\n") + 1 for each in legend) + 2 * (section.chance is not None)
    axes = new_axes(0.75 + row_inches * len(names) + 0.19 * legend_lines)
    scale = 100 if section.format is Format.MCQ else 1
    lanes = len(runs) if by_run else 1
    edges = [-0.5, *(0.7 * (lane / lanes - 0.5) for lane in range(1, lanes)), 0.5]
    chances: list[tuple[float, float, float]] = []
    for place, run in enumerate(runs):
        look = (ranks[run] if len(ranks) <= MOST_RUNS else place) % MOST_RUNS
        lane = place % lanes
        shift = 0.7 * ((lane + 0.5) / lanes - 0.5)
        own = [(names.index(label) + shift, row) for label, row in points if row.run == run]
        for height, row in own:
            if isinstance(row, Score) and row.chance is not None:
                chances.append(
                    (scale * row.chance, round(height) + edges[lane], round(height) + edges[lane + 1])
                )
            if row.low is not None and row.high is not None:
                axes.hlines(height, scale * row.low, scale * row.high, color=_COLOURS[look], linewidth=1.5)
        axes.scatter(
            [scale * (row.score or 0) for _, row in own],
            [height for height, _ in own],
            color=_COLOURS[look],
            marker=_MARKERS[look],
            s=26,
            zorder=3,
            # matplotlib would hide a label that starts with an underscore.
            label=f" {legend[place]}" if by_run else None,
        )
    if chances:
        axes.vlines(*zip(*chances, strict=True), color=_GREY, linewidth=1, label="chance")
    axes.set_yticks(range(len(names)), ticks)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#eef0f3")
    axes.set_axisbelow(True)
    return axes


def _histogram(table: TextTable) -> Axes:
    axes = new_axes(2.1)
    axes.bar(range(len(table.rows)), [int(str(row[1])) for row in table.rows], color=_COLOURS[0], width=0.6)
    axes.set(xlabel="Models with full marks", ylabel="Questions")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return axes


def new_axes(height: float) -> Axes:
    return Figure(figsize=(4.8, height), layout="constrained").add_subplot()


def wrapped(label: str, width: int) -> str:
    """Without control characters, which XML cannot hold, and broken after slashes before within words."""
    text = "".join(each if each.isprintable() else " " for each in label).replace("/", "/ ")
    return "\n".join(textwrap.wrap(text, width, max_lines=5, placeholder="…")).replace("/ ", "/")
