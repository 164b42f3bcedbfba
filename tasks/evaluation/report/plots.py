"""The report's plots, as SVG. Each is narrow enough to be read on a phone."""

import io
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sonoforge.schemas.conversations import Reasoning, Route
from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import Estimate, Score, Section, Slice
from sonoforge.schemas.turns import TurnStage
from sonoforge.tasks.evaluation.report.case_layout import PATHS, words
from sonoforge.tasks.evaluation.report.slices import fullest_slices, level_name
from sonoforge.tasks.evaluation.report.text_tables import TextTable, unit

# Okabe and Ito's, which stay apart for the colour-blind. Vermilion is kept for the shortcut.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#222222")
_MARKERS = "osD^vP"
_SHORTCUT, _GREY = "#d55e00", "#6b7280"
MOST_RUNS = len(_COLOURS)
"""The most runs in a plot that has a row per level. The tables hold them all."""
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
_COMPLETED, _DIVERTED = "completed", "went to Path 2"
# From light to dark as the failure comes earlier, so that the order shows in any colour vision.
_ENDINGS = {
    _COMPLETED: "#0072b2",
    "failed decision": "#fee391",
    "failed measurement": "#feb44b",
    "failed anatomy": "#ec7014",
    "failed criterion": "#b0400a",
    "failed opening": "#552006",
    _DIVERTED: "#d1d5db",
}
_DARK_ENDINGS = (_COMPLETED, "failed criterion", "failed opening")
# In per cent. A narrower part of a bar has no room for its count.
_NARROWEST_LABELLED = 8


def plot_of(section: Section, table: TextTable) -> str | None:
    """The plot that goes with the table, if it has one."""
    return _as_svg(lambda: _draw(section, table))


def drop_out_plot(reasoning: Reasoning) -> str | None:
    """A bar for each run and path of a chest release, split by where its conversations ended."""
    return _as_svg(lambda: _drop_outs(reasoning), legend_columns=3)


def _as_svg(draw: Callable[[], Axes | None], legend_columns: int = 1) -> str | None:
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
    """Scores with the best shortcut. `levels` has a slice for each row, unless the rows are runs."""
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
    ticks = [_wrapped(name, 20 if by_run else 26) for name in names]
    row_inches = max(0.16 * len(runs) * by_run, 0.16 * max(tick.count("\n") + 1 for tick in ticks)) + 0.16
    legend = [_wrapped(run, 60) for run in runs] if by_run else []
    legend_lines = sum(each.count("\n") + 1 for each in legend) + 2 * (section.chance is not None)
    axes = _new_axes(0.75 + row_inches * len(names) + 0.19 * legend_lines)
    scale = 100 if section.format is Format.MCQ else 1
    bands = len(runs) if by_run else 1
    edges = [-0.5, *(0.7 * (band / bands - 0.5) for band in range(1, bands)), 0.5]
    chances: list[tuple[float, float, float]] = []
    for place, run in enumerate(runs):
        style = (ranks[run] if len(ranks) <= MOST_RUNS else place) % MOST_RUNS
        band = place % bands
        shift = 0.7 * ((band + 0.5) / bands - 0.5)
        own = [(names.index(label) + shift, row) for label, row in points if row.run == run]
        for height, row in own:
            if isinstance(row, Score) and row.chance is not None:
                chances.append(
                    (scale * row.chance, round(height) + edges[band], round(height) + edges[band + 1])
                )
            if row.low is not None and row.high is not None:
                axes.hlines(height, scale * row.low, scale * row.high, color=_COLOURS[style], linewidth=1.5)
        axes.scatter(
            [scale * (row.score or 0) for _, row in own],
            [height for height, _ in own],
            color=_COLOURS[style],
            marker=_MARKERS[style],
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
    axes = _new_axes(2.1)
    axes.bar(range(len(table.rows)), [int(str(row[1])) for row in table.rows], color=_COLOURS[0], width=0.6)
    axes.set(xlabel="Models with full marks", ylabel="Questions")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return axes


def _new_axes(height: float) -> Axes:
    return Figure(figsize=(4.8, height), layout="constrained").add_subplot()


def _wrapped(label: str, width: int) -> str:
    """The label in lines, broken at slashes if possible. XML cannot hold its control characters."""
    text = "".join(each if each.isprintable() else " " for each in label).replace("/", "/ ")
    return "\n".join(textwrap.wrap(text, width, max_lines=5, placeholder="…")).replace("/ ", "/")


def _drop_outs(reasoning: Reasoning) -> Axes | None:
    ends: dict[tuple[Route, str], Counter[str]] = {}
    for row in sorted(reasoning.stages, key=lambda row: list(Route).index(row.path)):
        own = ends.setdefault((row.path, row.run), Counter())
        own[f"failed {words(row.stage)}"] += row.wrong + row.unparsed + row.refused
        own[_DIVERTED] += row.to_path_2
        own[_COMPLETED] += row.passed * (words(row.stage) == TurnStage.DECISION)
    if not ends:
        return None
    # Each path's name takes a row of its own.
    paths = list(dict.fromkeys(path for path, _ in ends))
    heights = [place + paths.index(path) + 1 for place, (path, _) in enumerate(ends)]
    ticks = [_wrapped(run, 26) for _, run in ends]
    row_inches = 0.14 + 0.15 * max(tick.count("\n") + 1 for tick in ticks)
    axes = _new_axes(1.25 + row_inches * (heights[-1] + 1))
    starts = [0.0] * len(ends)
    for name, colour in _ENDINGS.items():
        shares = [100 * own[name] / own.total() for own in ends.values()]
        if any(shares):
            bars = axes.barh(heights, shares, left=starts, height=0.75, color=colour, label=name)
            counts = [
                own[name] if share >= _NARROWEST_LABELLED else ""
                for own, share in zip(ends.values(), shares, strict=True)
            ]
            ink = "white" if name in _DARK_ENDINGS else "#1f2937"
            axes.bar_label(bars, list(map(str, counts)), label_type="center", color=ink, fontsize=8)
            starts = [start + share for start, share in zip(starts, shares, strict=True)]
    for path in paths:
        top = next(height for height, (own, _) in zip(heights, ends, strict=True) if own is path)
        axes.text(0, top - 0.6, PATHS[path], fontweight="bold", va="bottom")
    axes.set_yticks(heights, ticks)
    axes.set(xlim=(0, 100), ylim=(heights[-1] + 0.6, -0.4), xlabel="Conversations, %")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    return axes
