"""How unequally the clavicles' medial ends lie about the midline."""

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.measures.figure import Caption, Figure, across
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method, rounded
from sonoforge.tasks.chest.measures.midline import UPPER_SPINE, checked_midline

_CLAVICLES = "clavicle right", "clavicle left"


def _measure(sheet: MeasurementSteps) -> None:
    chest, limits = sheet.chest, sheet.limits
    clavicles = [chest[name] for name in _CLAVICLES]
    right, left = ends = clavicles[0].rightmost, clavicles[1].leftmost
    what = f"the medial ends are at {right} and {left}, and differ in height by"
    sheet.at_most("clavicle_level", what, abs(right.y - left.y), limits.clavicle_level * chest.height)
    for side, end in zip(("right", "left"), ends, strict=True):
        what = f"the {side} end is below the image's top by"
        sheet.between("clavicle_position", what, end.y, limits.clavicle_position, chest.height)
    sheet.under("clavicle_gap", "they are apart by", abs(left.x - right.x), limits.clavicle_gap * chest.width)
    sheet.show(Overlay.CLAVICLES, Figure(regions=clavicles))

    top, bottom = sorted((right.y, left.y))
    midline = checked_midline(sheet, top, bottom)
    gaps = round(midline.x(right.y) - right.x, 1), round(left.x - midline.x(left.y), 1)
    detail = f"right {gaps[0]:g} px and left {gaps[1]:g} px from the midline; each must be on its own side"
    if min(gaps) < 0 or max(gaps) == 0:
        raise sheet.stop("clavicles_straddle", detail)
    sheet.note("clavicles_straddle", detail)
    value, limit = sheet.ratio("shorter over longer distance", min(gaps), max(gaps)), sheet.decisions.rotation
    sheet.resolve(
        min(gaps) / max(gaps), (1 + value) / max(gaps), limits.negligible_ratio, lambda n: rounded(n) < limit
    )

    reach = 0.1 * chest.height
    sheet.explain(
        f"The right clavicle's medial end is {gaps[0]:g} from the midline, and the left one's {gaps[1]:g}.",
        Figure(
            clavicles,
            [
                midline.line(top - reach, bottom + reach),
                *(across(end.x, midline.x(end.y), end.y) for end in ends),
            ],
            [Caption(right, f"right {gaps[0]:g}"), Caption(left, f"left {gaps[1]:g}")],
        ),
    )
    sheet.decide(value < limit, ("not rotated", "rotated"), f"{value:.2f}, and rotated is below {limit:g}")


METHOD = Method(_measure, _CLAVICLES, one_of=UPPER_SPINE)
