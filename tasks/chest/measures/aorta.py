"""The six rows on which the descending aorta's width and course are measured."""

from typing import NamedTuple

import numpy as np

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.classes import HEART
from sonoforge.tasks.chest.inputs.region import CroppedMask
from sonoforge.tasks.chest.measures.figure import Figure
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps

DESCENDING = "descending aorta"


class Aorta(NamedTuple):
    region: CroppedMask
    levels: list[float]
    """Evenly spaced, and so mostly between two rows' centres."""


def checked_aorta(sheet: MeasurementSteps) -> Aorta:
    chest, limits = sheet.chest, sheet.limits
    overlap = chest[DESCENDING] & chest[HEART]
    region = overlap and chest[DESCENDING].rows(0, overlap.bottom)
    if region is None:
        raise sheet.stop(
            "aorta_meets_heart", "the descending aorta does not overlap the heart, which sets its end"
        )
    what = f"the descending aorta is kept from y {region.top} to the heart's end at {region.bottom}, which is"
    sheet.at_least("descending_height", what, region.height, limits.descending_height * chest.height)
    levels = [float(level) for level in region.top + region.height * np.linspace(0.05, 0.95, 6)]
    widths = [right - left for left, right in (region.span(int(level)) for level in levels)]
    what = f"its widths on six rows are {', '.join(map(str, widths))}, with an SD of"
    sheet.at_most(
        "descending_width_sd", what, float(np.std(widths)), limits.descending_width_sd * chest.width
    )
    sheet.show(Overlay.DESCENDING_AORTA, Figure(regions=[region]))
    return Aorta(region, levels)
