"""The plot of where models drop out: a bar per run and path, split by where its conversations ended."""

from collections import Counter

from matplotlib.axes import Axes

from sonoforge.schemas.conversations import Reasoning, Route
from sonoforge.schemas.turns import TurnStage
from sonoforge.tasks.evaluation.conversation.layout import PATHS, words
from sonoforge.tasks.evaluation.report.plots import as_svg, new_axes, wrapped

_COMPLETED, _DIVERTED = "completed", "went to Path 2"
# From light to dark as the failure comes earlier, so that the order shows in any colour vision.
_COLOURS = {
    _COMPLETED: "#0072b2",
    "failed decision": "#fee391",
    "failed measurement": "#feb44b",
    "failed anatomy": "#ec7014",
    "failed criterion": "#b0400a",
    "failed opening": "#552006",
    _DIVERTED: "#d1d5db",
}
_DARK = (_COMPLETED, "failed criterion", "failed opening")
_ROOM_FOR_A_COUNT = 8


def drop_out_plot(reasoning: Reasoning) -> str | None:
    return as_svg(lambda: _draw(reasoning), legend_columns=3)


def _draw(reasoning: Reasoning) -> Axes | None:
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
    ticks = [wrapped(run, 26) for _, run in ends]
    row_inches = 0.14 + 0.15 * max(tick.count("\n") + 1 for tick in ticks)
    axes = new_axes(1.25 + row_inches * (heights[-1] + 1))
    starts = [0.0] * len(ends)
    for name, colour in _COLOURS.items():
        shares = [100 * own[name] / own.total() for own in ends.values()]
        if any(shares):
            bars = axes.barh(heights, shares, left=starts, height=0.75, color=colour, label=name)
            counts = [
                own[name] if share >= _ROOM_FOR_A_COUNT else ""
                for own, share in zip(ends.values(), shares, strict=True)
            ]
            ink = "white" if name in _DARK else "#1f2937"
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
