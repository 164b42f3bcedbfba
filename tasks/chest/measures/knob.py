"""How far the aortic knob reaches beyond the trachea, in tracheal widths."""

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.measures.aorta import DESCENDING
from sonoforge.tasks.chest.measures.figure import Caption, Figure, across
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method, rounded
from sonoforge.tasks.chest.measures.trachea import TRACHEA, checked_trachea

_ARCH = "aortic arch"


def _measure(sheet: MeasurementSteps) -> None:
    chest, limits, trachea = sheet.chest, sheet.limits, checked_trachea(sheet)
    arch, whole = chest[_ARCH], chest[DESCENDING]
    upper = whole.rows(whole.top, whole.top + 0.3 * whole.height) or whole
    what = f"the descending aorta's top 30% runs from y {upper.top} to {upper.bottom}, which is"
    sheet.at_least("knob_height", what, upper.height, limits.knob_height * chest.height)
    gap = abs(upper.top - trachea.region.bottom)
    sheet.at_most("knob_start", "from its top to the trachea's end is", gap, limits.knob_start * chest.height)
    beside = trachea.region.rows(arch.top, arch.bottom)
    if beside is None:
        raise sheet.stop(
            "knob_level", f"the trachea does not reach the arch's rows, y {arch.top} to {arch.bottom}"
        )
    edge, outermost = round(float(beside.rights.mean()), 1), max(arch.rightmost, upper.rightmost)
    detail = f"from the trachea's left edge at x {edge:g} to the aorta's outermost point {outermost}"
    if (width := round(outermost.x - edge, 1)) <= 0:
        raise sheet.stop("knob_width", f"{detail}, which is not to the patient's left of it")
    sheet.note("knob_width", detail)
    value, limit = sheet.ratio("knob over trachea", width, trachea.width), sheet.decisions.aortic_knob
    per_pixel = (1 + value) / trachea.width
    sheet.resolve(width / trachea.width, per_pixel, limits.negligible_ratio, lambda n: rounded(n) < limit)

    knob = [part for region in (arch, upper) if (part := region.columns(edge, chest.width))]
    sheet.show(Overlay.AORTIC_KNOB, Figure(regions=knob))
    marks = trachea.marked()
    sheet.explain(
        f"The aortic knob's width is {width:g}, and the trachea's is {trachea.width:g}.",
        Figure(
            [*knob, *marks.regions],
            [across(edge, outermost.x, outermost.y), *marks.lines],
            [Caption(outermost, f"knob {width:g}"), *marks.labels],
        ),
    )
    sheet.decide(value >= limit, ("normal", "enlarged"), f"{value:.2f}, and enlarged is from {limit:g}")


METHOD = Method(_measure, (_ARCH, DESCENDING, TRACHEA))
