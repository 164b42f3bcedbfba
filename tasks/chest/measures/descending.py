"""The descending aorta's greatest width, in tracheal widths."""

from sonoforge.tasks.chest.inputs.classes import HEART
from sonoforge.tasks.chest.measures.aorta import DESCENDING, checked_aorta
from sonoforge.tasks.chest.measures.figure import Caption, Figure, across
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method, rounded
from sonoforge.tasks.chest.measures.trachea import TRACHEA, checked_trachea


def _measure(sheet: MeasurementSteps) -> None:
    trachea, aorta = checked_trachea(sheet), checked_aorta(sheet)
    lines = [across(*aorta.region.span(int(level)), int(level)) for level in aorta.levels]
    start, end = widest = max(lines, key=lambda line: line[1].x - line[0].x)
    width, limit = end.x - start.x, sheet.decisions.descending_aorta
    sheet.note("aortic_width", f"the widest of the six rows runs from {start} to {end}")
    value = sheet.ratio("aorta over trachea", width, trachea.width)
    per_pixel = (1 + value) / trachea.width
    sheet.resolve(
        width / trachea.width, per_pixel, sheet.limits.negligible_ratio, lambda n: rounded(n) < limit
    )

    marks = trachea.marked()
    sheet.explain(
        f"The descending aorta's greatest width is {width:g}, and the trachea's width is {trachea.width:g}.",
        Figure(
            [aorta.region, *marks.regions],
            [widest, *marks.lines],
            [Caption(end, f"aorta {width:g}"), *marks.labels],
        ),
    )
    sheet.decide(value >= limit, ("normal", "enlarged"), f"{value:.2f}, and enlarged is from {limit:g}")


METHOD = Method(_measure, (DESCENDING, HEART, TRACHEA))
