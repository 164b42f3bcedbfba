"""The trachea above its fork, which four tasks measure against."""

from typing import NamedTuple

import numpy as np

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.region import CroppedMask
from sonoforge.tasks.chest.measures.figure import Caption, Figure, across
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method

TRACHEA, BIFURCATION = "trachea", "tracheal bifurcation"


class Trachea(NamedTuple):
    region: CroppedMask
    width: float
    """The median of its rows."""

    def marked(self) -> Figure:
        """Its width, on a row near its top that has that width, clear of the aorta's marks."""
        row = self.region.top + int(np.abs(self.region.rights - self.region.lefts - self.width).argmin())
        line = across(*self.region.span(row), row)
        return Figure([self.region], [line], [Caption(line[0], f"trachea {self.width:g}")])


def checked_trachea(sheet: MeasurementSteps) -> Trachea:
    chest, limits = sheet.chest, sheet.limits
    fork = _end(sheet)
    above = chest[TRACHEA].rows(0, fork)
    region = above and above.rows(above.top + above.height // 4, fork)
    if region is None:
        raise sheet.stop("trachea_height", f"none of the trachea is above the bifurcation's top at y {fork}")
    widths = region.rights - region.lefts
    width = float(np.median(widths))
    what = f"the trachea is kept from y {region.top} to {region.bottom}, which is"
    sheet.at_least("trachea_height", what, region.height, limits.trachea_height * chest.height)
    sheet.between("trachea_width", "its median width is", width, limits.trachea_width, chest.width)
    limit = limits.trachea_width_sd_px * sheet.scale
    sheet.at_most("trachea_width_sd", "the SD of its width is", float(widths.std()), limit)
    sheet.show(Overlay.TRACHEA, Figure(regions=[region]))
    return Trachea(region, width)


def _end(sheet: MeasurementSteps) -> int:
    if fork := sheet.chest.get(BIFURCATION):
        return fork.top
    # A segmenter that missed the fork has not found the trachea's end either.
    if BIFURCATION in sheet.chest.masks.names:
        raise sheet.stop("masks_absent", f"it needs {BIFURCATION} (empty)")
    sheet.skip("trachea_cut", "there is no bifurcation mask, so the trachea is kept to its own end")
    return sheet.chest[TRACHEA].bottom


ALONE = Method(checked_trachea, (TRACHEA,))
