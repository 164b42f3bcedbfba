"""The cardiothoracic ratio."""

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.classes import HEART, LUNGS
from sonoforge.tasks.chest.measures.figure import Caption, Figure, across, down
from sonoforge.tasks.chest.measures.lungs import whole_lungs
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method


def _measure(sheet: MeasurementSteps) -> None:
    heart = sheet.chest[HEART]
    right, left = (lung.rows(heart.top, lung.bottom) for lung in whole_lungs(sheet))
    if right is None or left is None:
        raise sheet.stop("thoracic_width", f"a lung ends above the heart's top at y {heart.top}")
    start, end = min(right.left, left.left), max(right.right, left.right)
    sheet.note("heart_width", f"from {heart.leftmost} to {heart.rightmost}")
    sheet.note("thoracic_width", f"from x {start} to {end}, below the heart's top at y {heart.top}")
    sheet.skip("heart_box", "there is no independent box to compare the heart with")
    value = sheet.ratio("heart over thorax", heart.width, end - start, sheet.limits.cardiothoracic_ratio)

    ends = right.leftmost, left.rightmost
    row = (ends[0].y + ends[1].y) / 2
    thorax = [across(start, end, row), *(down(point.x, point.y, row) for point in ends)]
    sheet.show(Overlay.HEART, Figure(regions=[heart]))
    sheet.show(Overlay.THORACIC_WIDTH, Figure(lines=thorax[:1]))
    # The two lines must not hide each other.
    level = min(heart.centre.y, row - 0.06 * sheet.chest.height)
    line = across(heart.left, heart.right, level)
    sheet.explain(
        f"The heart's width is {heart.width}, and the thoracic width is {end - start}.",
        Figure(
            [heart],
            [*thorax, line, *(down(point.x, point.y, level) for point in (heart.leftmost, heart.rightmost))],
            [Caption(line[1], f"heart {heart.width}"), Caption(thorax[0][0], f"thorax {end - start}")],
        ),
    )
    sheet.decide_by_view(value, sheet.decisions.cardiomegaly, ("normal", "enlarged"))


METHOD = Method(_measure, (HEART, *LUNGS))
