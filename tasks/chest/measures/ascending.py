"""How much of the ascending aorta lies beyond the line from the heart's right border to the trachea."""

import numpy as np

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.classes import HEART
from sonoforge.tasks.chest.inputs.region import Point
from sonoforge.tasks.chest.measures.figure import Caption, Figure
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method
from sonoforge.tasks.chest.measures.trachea import TRACHEA, checked_trachea

_ASCENDING = "ascending aorta"


def _measure(sheet: MeasurementSteps) -> None:
    chest, trachea = sheet.chest, checked_trachea(sheet).region
    aorta, band = chest[_ASCENDING], sheet.decisions.ascending_aorta
    sheet.skip("heart_box", "there is no independent box to compare the heart with")
    low, high = chest[HEART].leftmost, Point(trachea.span(trachea.bottom - 1)[0], trachea.bottom)
    detail = f"from the heart's right border {low} to the trachea's lower right corner {high}"
    if low.y <= high.y:
        raise sheet.stop("line", f"{detail}, which must be above it")
    sheet.note("line", detail)
    sheet.show(Overlay.HEART_TRACHEA_LINE, Figure(lines=[(low, high)]))
    limit = sheet.limits.ascending_height * chest.height
    sheet.at_least("ascending_height", "the ascending aorta's height is", aorta.height, limit)
    sheet.show(Overlay.ASCENDING_AORTA, Figure(regions=[aorta]))

    ys, xs = np.ogrid[aorta.top : aorta.bottom, aorta.left : aorta.right]
    beyond = xs + 0.5 < high.x + (low.x - high.x) * (ys + 0.5 - high.y) / (low.y - high.y)
    area = int(np.count_nonzero(aorta.pixels & beyond))
    value = sheet.ratio("its area beyond the line, of its whole", area, aorta.area)
    rule = f"{value:.2f}; normal is 0, and enlarged is from {band.low:g} to under {band.high:g}"
    sheet.check("ascending_share", value == 0 or band.low <= value < band.high, rule)

    labels = [Caption(low, f"heart {low}"), Caption(high, f"trachea {high}")]
    sheet.explain(
        f"The line runs {detail}. The ascending aorta's area is {aorta.area}, of which {area} lie to the "
        "patient's right of the line.",
        Figure([aorta], [(low, high)], [*labels, Caption(aorta.centre, f"area {aorta.area}, beyond {area}")]),
    )
    sheet.decide(value > 0, ("normal", "enlarged"), rule)


METHOD = Method(_measure, (_ASCENDING, HEART, TRACHEA))
