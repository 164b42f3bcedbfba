"""The upper mediastinum's greatest width, against the chest's on the same row."""

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.classes import LUNGS
from sonoforge.tasks.chest.inputs.region import middle
from sonoforge.tasks.chest.measures.figure import Caption, Figure, across
from sonoforge.tasks.chest.measures.lungs import whole_lungs
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method

_MEDIASTINUM = "upper mediastinum"


def _measure(sheet: MeasurementSteps) -> None:
    chest, lungs = sheet.chest, whole_lungs(sheet)
    region = chest[_MEDIASTINUM]
    widths = region.rights - region.lefts
    row = region.top + middle(widths == widths.max())
    left, right = region.span(row)
    what = f"the widest row spans x {left} to {right}, and is below the image's top by"
    sheet.at_most("mediastinal_row", what, row, sheet.limits.mediastinal_row * chest.height)
    if not all(lung.top <= row < lung.bottom for lung in lungs):
        raise sheet.stop("thoracic_width", f"a lung does not reach the row at y {row}")
    start, end = min(lung.span(row)[0] for lung in lungs), max(lung.span(row)[1] for lung in lungs)
    sheet.note("thoracic_width", f"from x {start} to {end} on that row")
    sheet.skip("mediastinum_box", "there is no independent box to compare the mediastinum with")
    value = sheet.ratio("mediastinum over thorax", right - left, end - start, sheet.limits.mediastinal_ratio)

    sheet.show(Overlay.MEDIASTINUM, Figure(regions=[region]))
    sheet.show(Overlay.WIDTH_AT_MEDIASTINUM, Figure(lines=[across(start, end, row)]))
    lines = across(left, right, row), across(start, end, row)
    sheet.explain(
        f"The mediastinum's width is {right - left}, and the thoracic width on that row is {end - start}.",
        Figure(
            [region],
            lines,
            [
                Caption(lines[0][1], f"mediastinum {right - left}"),
                Caption(lines[1][0], f"thorax {end - start}"),
            ],
        ),
    )
    sheet.decide_by_view(value, sheet.decisions.mediastinal_widening, ("normal", "widened"))


METHOD = Method(_measure, (_MEDIASTINUM, *LUNGS))
