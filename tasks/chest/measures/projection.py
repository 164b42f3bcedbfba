"""How much of each scapula lies over its lung, as it does when the film is taken from the front."""

from sonoforge.schemas.chest import Overlay
from sonoforge.tasks.chest.inputs.classes import LUNGS
from sonoforge.tasks.chest.measures.figure import Caption, Figure
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method

_SCAPULAE = "scapula right", "scapula left"


def _measure(sheet: MeasurementSteps) -> None:
    chest, limits, limit = sheet.chest, sheet.limits, sheet.decisions.projection
    shares, labels, overlaps = [], [], []
    for side in ("right", "left"):
        scapula, what = chest[f"scapula {side}"], f"the {side} scapula's"
        sheet.between("scapula_width", f"{what} width is", scapula.width, limits.scapula_width, chest.width)
        sheet.between(
            "scapula_height", f"{what} height is", scapula.height, limits.scapula_height, chest.height
        )
        overlap = scapula & chest[f"{side} lung"]
        shared = overlap.area if overlap else 0
        shares.append(sheet.ratio(f"{what} area over the lung, of its whole", shared, scapula.area))
        labels.append(Caption(scapula.centre, f"{side}: overlap {shared}, scapula {scapula.area}"))
        overlaps += [overlap] if overlap else []
    sheet.value, sheet.sides = min(shares), (shares[0], shares[1])
    scapulae = [chest[name] for name in _SCAPULAE]
    sheet.show(Overlay.SCAPULAE, Figure(regions=scapulae))
    sheet.show(Overlay.LUNGS, Figure(regions=[chest[name] for name in LUNGS]))

    rule = f"right {shares[0]:.2f}, left {shares[1]:.2f}, and AP is from {limit:g}"
    is_ap = min(shares) >= limit
    sheet.check("sides_agree", is_ap or max(shares) < limit, rule)
    if not sheet.failure and chest.view == ("PA" if is_ap else "AP"):
        detail = f"the scapulae contradict the recorded view, {chest.view}"
        if limits.projection_matches_view:
            sheet.check("recorded_view", False, detail)
        else:
            sheet.skip("recorded_view", f"{detail}, but projection_matches_view is false")
    sheet.explain(
        f"The areas of each scapula and its overlap with the lung are: {labels[0].text}; {labels[1].text}.",
        Figure(regions=scapulae + overlaps, labels=labels),
    )
    sheet.decide(is_ap, ("PA", "AP"), rule)


METHOD = Method(_measure, (*_SCAPULAE, *LUNGS))
