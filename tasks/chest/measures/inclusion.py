"""Whether both lungs' apices, sides and bases are in the picture."""

import numpy as np

from sonoforge.schemas.chest import LUNG_PARTS, Overlay
from sonoforge.tasks.chest.inputs.classes import HEART, LUNGS
from sonoforge.tasks.chest.inputs.region import CroppedMask, Point
from sonoforge.tasks.chest.measures.figure import Caption, Figure, across, down
from sonoforge.tasks.chest.measures.lungs import checked_lungs, side_margins
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method, rounded


def _measure(sheet: MeasurementSteps) -> None:
    right, left = checked_lungs(sheet)
    sheet.show(Overlay.LUNGS, Figure(regions=(right, left)))
    exposed, limits = sheet.exposed, sheet.decisions.inclusion
    apices, bases = (right.topmost, left.topmost), (_base(sheet, "right", right), _base(sheet, "left", left))
    for name, (one, other) in (("apices", apices), ("bases", bases)):
        limit = sheet.limits.lung_level * sheet.chest.height
        sheet.at_most(f"{name}_level", f"the {name} differ in height by", abs(one.y - other.y), limit)

    points = (*apices, right.leftmost, left.rightmost, *bases)
    margins = (
        *(rounded((apex.y - exposed.top) / exposed.height) for apex in apices),
        *side_margins(sheet),
        *(rounded((exposed.bottom - base.y) / exposed.height) for base in bases),
    )
    needed = np.repeat((limits.apex, limits.side, limits.base.low), 2)
    for part, point, margin, limit in zip(LUNG_PARTS, points, margins, needed, strict=True):
        detail = f"{point}, margin {margin:.2f}; cut off below {limit:g}"
        if part.endswith("base"):
            is_clear = not limits.base.low <= margin < limits.base.high
            sheet.check("base_margin", is_clear, f"{part} {detail}, included from {limits.base.high:g}")
        else:
            sheet.note("margin", f"{part} {detail}")
        if margin < limit:
            sheet.excluded += (part,)
    _check_corners(sheet, right, left)

    labels = [Caption(point, f"{part} {point}") for part, point in zip(LUNG_PARTS, points, strict=True)]
    edges = [across(exposed.left, exposed.right, y) for y in (exposed.top, exposed.bottom)]
    edges += [down(x, exposed.top, exposed.bottom) for x in (exposed.left, exposed.right)]
    sheet.explain(
        f"The lungs' landmarks are: {', '.join(label.text for label in labels)}. The exposed area runs "
        f"from x {exposed.left} to {exposed.right} and from y {exposed.top} to {exposed.bottom}.",
        Figure(lines=edges, labels=labels),
    )
    rule = ", ".join(sheet.excluded) or "all six parts have their margin"
    sheet.decide(bool(sheet.excluded), ("included", "cut off"), rule)


def _base(sheet: MeasurementSteps, side: str, lung: CroppedMask) -> Point:
    third = max(lung.width // 3, 1)
    start = lung.right - third if side == "right" else lung.left
    medial = lung.columns(start, start + third) or lung
    diaphragm = sheet.chest.get(f"{side} hemidiaphragm")
    if diaphragm is None:
        sheet.skip("diaphragm", f"there is no {side} hemidiaphragm mask, so the base is approximate")
        # A lung's mask may end at the heart's border, and the heart rests on the diaphragm.
        heart = sheet.chest.get(HEART) or sheet.chest.get("cardiomediastinum")
        below = heart and heart.columns(medial.left, medial.right)
        return below.lowest if below and below.bottom > medial.bottom else medial.lowest
    covered = np.logical_or.accumulate(diaphragm.within(medial))
    # Beside the diaphragm's end a lung's mask runs on behind the abdomen, and has no point above it.
    crossed = covered[-1]
    above = CroppedMask.of(
        medial.pixels & ~covered & (crossed if crossed.any() else True), medial.left, medial.top
    )
    if above is None:
        raise sheet.stop("diaphragm", f"the {side} hemidiaphragm covers the whole medial third of its lung")
    return above.lowest


def _check_corners(sheet: MeasurementSteps, right: CroppedMask, left: CroppedMask) -> None:
    """An approximate base may lie high, and a lung whose corner is cut off must not count as included."""
    for side, lung in (("right", right), ("left", left)):
        if sheet.chest.get(f"{side} hemidiaphragm") is None and f"{side} base" not in sheet.excluded:
            margin = rounded((sheet.exposed.bottom - lung.bottom) / sheet.exposed.height)
            limit = sheet.decisions.inclusion.side
            detail = f"the {side} lung ends at {lung.lowest}, margin {margin:.2f}; at least {limit:g} needed"
            sheet.check("lung_corner", margin >= limit, detail)


METHOD = Method(_measure, LUNGS)
