"""Runs every task on one radiograph."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sonoforge.schemas.chest import ChestCollection, ChestTask, Overlay, Radiograph, RadiographMeasurements
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.tasks.chest.inputs.chest import Chest
from sonoforge.tasks.chest.measures import (
    ascending,
    cardiomegaly,
    carina,
    descending,
    deviation,
    inclusion,
    inspiration,
    knob,
    lungs,
    mediastinum,
    projection,
    rotation,
    tortuosity,
    trachea,
)
from sonoforge.tasks.chest.measures.figure import Figure
from sonoforge.tasks.chest.measures.film import box, check_film, exposed_area
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method, UnmeasurableError

METHODS = {
    ChestTask.INCLUSION: inclusion.METHOD,
    ChestTask.INSPIRATION: inspiration.METHOD,
    ChestTask.ROTATION: rotation.METHOD,
    ChestTask.PROJECTION: projection.METHOD,
    ChestTask.CARDIOMEGALY: cardiomegaly.METHOD,
    ChestTask.MEDIASTINAL_WIDENING: mediastinum.METHOD,
    ChestTask.CARINA_ANGLE: carina.METHOD,
    ChestTask.TRACHEAL_DEVIATION: deviation.METHOD,
    ChestTask.AORTIC_KNOB: knob.METHOD,
    ChestTask.ASCENDING_AORTA: ascending.METHOD,
    ChestTask.DESCENDING_AORTA: descending.METHOD,
    ChestTask.TORTUOSITY: tortuosity.METHOD,
}
_OVERLAYS_ONLY = (lungs.SURROUNDINGS, inspiration.LINE_ALONE, trachea.ALONE)
"""What can be shown from fewer masks than any task that shows it needs."""


class Survey(NamedTuple):
    sheets: dict[ChestTask, MeasurementSteps]
    overlays: dict[Overlay, Figure]


def measure(
    collection: ChestCollection, radiograph: Radiograph, thresholds: Thresholds
) -> RadiographMeasurements:
    """Raises SourceError if the image or a mask cannot be read."""
    chest = Chest(collection, radiograph)
    sheets, overlays = survey(chest, thresholds)
    return RadiographMeasurements(
        width=chest.width,
        height=chest.height,
        view=chest.view,
        patient=chest.patient,
        measurements=tuple(sheets[task].measurement(task) for task in ChestTask),
        overlays=tuple(overlay for overlay in Overlay if overlay in overlays),
    )


def survey(chest: Chest, thresholds: Thresholds, with_film_checks: bool = True) -> Survey:
    exposed = exposed_area(chest, thresholds.checks)
    film = MeasurementSteps(chest, thresholds, exposed or box(0, 0, chest.width, chest.height))
    if with_film_checks:
        check_film(film, is_lit=exposed is not None)
    sheets = {task: _work(film, method) for task, method in METHODS.items()}
    every = [*(_work(film, method) for method in _OVERLAYS_ONLY), *sheets.values()]
    return Survey(sheets, {overlay: figure for sheet in every for overlay, figure in sheet.overlays.items()})


def _work(film: MeasurementSteps, method: Method) -> MeasurementSteps:
    chest = film.chest
    sheet = MeasurementSteps(chest, film.thresholds, film.exposed)
    absent = [_absence(chest, [name]) for name in method.masks if chest.get(name) is None]
    found = [name for name in method.one_of if chest.get(name)]
    if method.one_of and not found:
        absent.append(_absence(chest, method.one_of))
    if absent:
        sheet.check("masks_absent", False, f"it needs {', '.join(absent)}")
        return sheet
    used = [*method.masks, *([f"{len(found)} of {_span(method.one_of)}"] if found else [])]
    remarks = [", ".join(used), chest.masks.remark]
    if chest.mask_size != (chest.width, chest.height):
        remarks.append("scaled from {}x{} to {}x{}".format(*chest.mask_size, chest.width, chest.height))
    sheet.note("masks", "; ".join(filter(None, remarks)))
    sheet.steps += film.steps
    with suppress(UnmeasurableError):
        method.run(sheet)
    return sheet


def _absence(chest: Chest, names: Sequence[str]) -> str:
    return _span(names) + (" (empty)" if any(name in chest.masks.names for name in names) else "")


def _span(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
