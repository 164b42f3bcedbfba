"""The angle between the main bronchi's inner edges."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.region import CroppedMask, Point, middle
from sonoforge.tasks.chest.measures.figure import Caption, Figure
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method, rounded
from sonoforge.tasks.chest.measures.trachea import BIFURCATION

_DEPTHS = np.array((0.1, 0.2, 0.3))


def _measure(sheet: MeasurementSteps) -> None:
    chest, limits, decisions = sheet.chest, sheet.limits, sheet.decisions
    fork = chest[BIFURCATION]
    sheet.at_least(
        "carina_width", "the bifurcation's width is", fork.width, limits.carina_width * chest.width
    )
    sheet.at_least("carina_height", "its height is", fork.height, limits.carina_height * chest.height)
    ys, rights, lefts = _inner_edges(sheet, fork)
    apex = _apex(ys, rights, lefts, chest.grain)
    levels = apex.y + _DEPTHS * (fork.bottom - apex.y)
    edges = [np.interp(levels, [apex.y, *ys], [apex.x, *xs]) for xs in (rights, lefts)]
    angles = [
        _angle(apex, Point(one, y), Point(other, y)) for one, other, y in zip(*edges, levels, strict=True)
    ]
    spread = float(np.std(angles))
    sheet.check(
        "carina_angle_sd",
        rounded(spread, 0) <= limits.carina_angle_sd,
        f"the three rows give {', '.join(f'{angle:.0f}' for angle in angles)} degrees, with an SD of "
        f"{spread:.0f}; at most {limits.carina_angle_sd:g} allowed",
    )
    sheet.show(Overlay.CARINA, Figure(regions=[fork]))

    right, left = (Point(round(float(xs.mean()), 1), round(float(levels.mean()), 1)) for xs in edges)
    angle = _angle(apex, right, left)
    sheet.value = value = rounded(angle, 0)
    sheet.note("index", f"at {apex}, between {right} and {left}: {angle:.1f}, rounded to {value:g} degrees")
    low, high = decisions.carina_low, decisions.carina_high
    per_pixel = _angle(apex, Point(right.x - 1, right.y), Point(left.x + 1, left.y)) - angle
    sheet.resolve(angle, per_pixel, limits.negligible_angle, lambda n: low <= rounded(n, 0) <= high)

    labels = [Caption(apex, f"apex {apex}"), Caption(right, f"right {right}"), Caption(left, f"left {left}")]
    rays = [(apex, Point(apex.x + 4 * (x - apex.x), apex.y + 4 * (y - apex.y))) for x, y in (right, left)]
    sheet.explain(
        f"The carina's apex is at {apex}. The right main bronchus's inner edge passes through {right}, and "
        f"the left one's through {left}.",
        Figure([fork], rays, labels),
    )
    rule = f"{value:g} degrees, and normal is {low:g} to {high:g}"
    sheet.decide(not low <= value <= high, ("normal", "abnormal"), rule)


def _inner_edges(
    sheet: MeasurementSteps, fork: CroppedMask
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The notch's rows down to the last level, and the right and left bronchus's edge on each."""
    ends = fork.height - fork.pixels[::-1].argmax(axis=0)
    # Only a column with a lower end on both sides is in a notch, whatever holes the mask has.
    depths = np.minimum(np.maximum.accumulate(ends), np.maximum.accumulate(ends[::-1])[::-1]) - ends
    column = middle(depths == depths.max())
    top = int(ends[column])
    rows = fork.pixels[top : top + math.ceil(_DEPTHS[-1] * (fork.height - top)) + 1]
    before, after = rows[:, :column][:, ::-1], rows[:, column:]
    if len(rows) < 3 or not (before.any(axis=1) & after.any(axis=1)).all():
        raise sheet.stop("carina_notch", "the mask has no notch from below with a bronchus on each side")
    x = fork.left + column
    return fork.top + top + 0.5 + np.arange(len(rows)), x - before.argmax(axis=1), x + after.argmax(axis=1)


def _apex(ys: NDArray[Any], rights: NDArray[Any], lefts: NDArray[Any], grain: float) -> Point:
    """Where the edges meet, to a fraction of a pixel: the notch's tip is too fine for the mask."""
    opening, gap = np.polyfit(ys - ys[0], lefts - rights, 1)
    # A round notch's edges meet far above it, so the tip is sought only as far as one pixel could hide it.
    hidden = np.clip(gap / opening, 0.2, grain * (1 + 1 / opening)) if opening > 0.1 else 0.5
    return Point(round(float(rights[:3].mean() + lefts[:3].mean()) / 2, 1), round(float(ys[0] - hidden), 1))


def _angle(apex: Point, right: Point, left: Point) -> float:
    one, other = (math.atan2(point.x - apex.x, point.y - apex.y) for point in (right, left))
    return math.degrees(other - one)


METHOD = Method(_measure, (BIFURCATION,))
