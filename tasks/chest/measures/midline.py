"""The line through the vertebrae at one level of the chest."""

from typing import NamedTuple

import numpy as np

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.classes import VERTEBRAE
from sonoforge.tasks.chest.inputs.region import Point
from sonoforge.tasks.chest.measures.figure import Figure, Line
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps

UPPER_SPINE = VERTEBRAE[:7]


class Midline(NamedTuple):
    slope: float
    intercept: float

    def x(self, y: float) -> float:
        return round(self.slope * y + self.intercept, 1)

    def line(self, top: float, bottom: float) -> Line:
        return Point(self.x(top), top), Point(self.x(bottom), bottom)


def checked_midline(sheet: MeasurementSteps, top: float, bottom: float) -> Midline:
    """Through the vertebrae from `top` to `bottom` and the next on each side, or else the nearest."""
    limits = sheet.limits
    found = [(name.split()[1], region.centre) for name in UPPER_SPINE if (region := sheet.chest.get(name))]
    found.sort(key=lambda vertebra: vertebra[1].y)
    ys = np.array([centre.y for _, centre in found])
    chosen = found[max(int((ys < top).sum()) - 1, 0) : int((ys <= bottom).sum()) + 1]
    if len(chosen) < limits.midline_points:
        nearest = np.argsort(np.abs(ys - (top + bottom) / 2), kind="stable")[: limits.midline_points]
        chosen = [found[place] for place in sorted(nearest)]
    xs, ys = np.array([centre for _, centre in chosen]).T
    detail = f"{', '.join(f'{name} {centre}' for name, centre in chosen)}; {limits.midline_points} needed"
    if ys[-1] - ys[0] < 1:
        raise sheet.stop("midline_points", f"{detail}, at different heights")
    sheet.check("midline_points", len(chosen) >= limits.midline_points, detail)
    dx, dy = xs[-1] - xs[0], ys[-1] - ys[0]
    off = float(np.abs((xs - xs[0]) * dy - (ys - ys[0]) * dx).max() / np.hypot(dx, dy))
    what = "the furthest is off the line from first to last by"
    sheet.under("midline_chord", what, round(off, 2), limits.midline_chord_px * sheet.scale)
    sheet.under(
        "midline_sd", "the SD of their x is", round(float(xs.std()), 2), limits.midline_sd_px * sheet.scale
    )
    midline = Midline(*map(float, np.polyfit(ys, xs, 1)))
    sheet.note("midline", f"x = {midline.slope:z.4f} y + {midline.intercept:.1f}")
    # A line that ended with the vertebrae would look like the trachea's overlay.
    sheet.show(Overlay.MIDLINE, Figure(lines=[midline.line(0, 0.75 * sheet.chest.height)]))
    return midline
