"""The mean curvature of the descending aorta's outer edge."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sonoforge.tasks.chest.inputs.classes import HEART
from sonoforge.tasks.chest.inputs.region import CroppedMask, Point
from sonoforge.tasks.chest.measures.aorta import DESCENDING, checked_aorta
from sonoforge.tasks.chest.measures.figure import Caption, Figure
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method, rounded

_SMOOTHING = 0.02
"""Of the aorta's height, on each side of a level. It averages away the steps of the pixels."""


def curvature(points: Sequence[Point]) -> float:
    dx, dy = np.gradient(np.array(points, float), axis=0).T
    return float(np.mean(np.abs(np.gradient(dx) * dy - np.gradient(dy) * dx) / (dx**2 + dy**2) ** 1.5))


def _measure(sheet: MeasurementSteps) -> None:
    aorta, scale, limit = checked_aorta(sheet), sheet.scale, sheet.decisions.tortuosity
    points = [Point(_edge(aorta.region, level), level) for level in aorta.levels]
    scaled = [Point(round(x / scale, 1), round(y / scale, 1)) for x, y in points]
    if len({point.y for point in scaled}) < len(scaled):
        raise sheet.stop("resolution", "the six rows coincide at the reference size")
    listed, mean = ", ".join(map(str, scaled)), curvature(scaled)
    sheet.value = value = rounded(mean, 4)
    sheet.note(
        "index", f"at the reference size the edge is {listed}: curvature {mean:.6f}, rounded to {value:.4f}"
    )
    step = scaled[1].y - scaled[0].y
    sheet.resolve(
        mean, 1 / scale / step**2, sheet.limits.negligible_curvature, lambda n: rounded(n, 4) < limit
    )

    sheet.explain(
        f"From top to bottom, the descending aorta's outer edge passes through {listed}.",
        Figure([aorta.region], list(pairwise(points)), list(map(Caption, points, map(str, scaled)))),
        size=(round(sheet.chest.width / scale), round(sheet.chest.height / scale)),
    )
    sheet.decide(value >= limit, ("normal", "tortuous"), f"{value:.4f}, and tortuous is from {limit:g}")


def _edge(region: CroppedMask, level: float) -> float:
    around = level + region.height * np.linspace(-_SMOOTHING, _SMOOTHING, 41)
    return float(np.interp(around, region.top + 0.5 + np.arange(region.height), region.rights).mean())


METHOD = Method(_measure, (DESCENDING, HEART))
