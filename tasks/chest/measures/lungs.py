"""The checks that tasks on both lungs share, and the overlays that follow from the lungs alone."""

import numpy as np

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.classes import LEFT_LUNG, LUNGS, RIGHT_LUNG
from sonoforge.tasks.chest.inputs.region import CroppedMask
from sonoforge.tasks.chest.measures.figure import Figure, down
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method, rounded


def checked_lungs(sheet: MeasurementSteps) -> tuple[CroppedMask, CroppedMask]:
    """Right, then left."""
    right, left = sheet.chest[RIGHT_LUNG], sheet.chest[LEFT_LUNG]
    ratio, limit = (
        rounded(min(right.width, left.width) / max(right.width, left.width)),
        sheet.limits.lung_width_ratio,
    )
    detail = f"right {right.width} px, left {left.width} px, ratio {ratio:.2f}; at least {limit:g} needed"
    sheet.check("lung_width_ratio", ratio >= limit, detail)
    return right, left


def side_margins(sheet: MeasurementSteps) -> tuple[float, float]:
    chest, exposed = sheet.chest, sheet.exposed
    gaps = chest[RIGHT_LUNG].left - exposed.left, exposed.right - chest[LEFT_LUNG].right
    return rounded(gaps[0] / exposed.width), rounded(gaps[1] / exposed.width)


def whole_lungs(sheet: MeasurementSteps) -> tuple[CroppedMask, CroppedMask]:
    """For a width of the chest, which would come out short if a side were cut off."""
    (right, left), limit = side_margins(sheet), sheet.decisions.inclusion.side
    detail = f"margins of {right:.2f} on the right and {left:.2f} on the left; at least {limit:g} needed"
    sheet.check("sides_included", min(right, left) >= limit, detail)
    return checked_lungs(sheet)


def _surroundings(sheet: MeasurementSteps) -> None:
    right, left = checked_lungs(sheet)
    top, bottom, width = min(right.top, left.top), max(right.bottom, left.bottom), left.right - right.left
    x, exposed = (right.left + left.right) / 2, sheet.exposed
    sheet.show(Overlay.LUNGS, Figure(regions=(right, left)))
    sheet.show(Overlay.LUNG_HEIGHT, Figure(lines=[down(left.centre.x, left.top, left.bottom)]))
    # Where a lung is cut off they keep this height, or such a case would lack its distractors.
    least = 0.06 * sheet.chest.height
    neck = max(top - 0.17 * width, exposed.top), max(top + 0.02 * width, exposed.top + least)
    abdomen = min(bottom - 0.03 * width, exposed.bottom - least), min(bottom + 0.2 * width, exposed.bottom)
    for overlay, (start, end), half in (
        (Overlay.NECK, neck, 0.13 * width),
        (Overlay.UPPER_ABDOMEN, abdomen, 0.3 * width),
    ):
        if end - start > 2 and half > 2:
            ys, xs = np.ogrid[-1 : 1 : 1j * round(end - start), -1 : 1 : 1j * round(2 * half)]
            if patch := CroppedMask.of(xs**4 + ys**4 < 1, round(x - half), round(start)):
                sheet.show(overlay, Figure(regions=[patch]))


SURROUNDINGS = Method(_surroundings, LUNGS)
