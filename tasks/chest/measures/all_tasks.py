"""Runs every task on one radiograph."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sonoforge.schemas.chest import ChestCollection, ChestTask, Overlay, Radiograph, RadiographMeasurements
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.tasks.chest.inputs.chest import Chest
from sonoforge.tasks.chest.measures import airway, aorta, bones, inspiration, lungs, widths
from sonoforge.tasks.chest.measures.film import box, check_film, exposed_area
from sonoforge.tasks.chest.measures.measurement_steps import (
    Figure,
    MeasurementSteps,
    Method,
    UnmeasurableError,
)

METHODS = {
    ChestTask.INCLUSION: lungs.inclusion,
    ChestTask.INSPIRATION: inspiration.inspiration,
    ChestTask.ROTATION: bones.rotation,
    ChestTask.PROJECTION: bones.projection,
    ChestTask.CARDIOMEGALY: widths.cardiomegaly,
    ChestTask.MEDIASTINAL_WIDENING: widths.mediastinal_widening,
    ChestTask.CARINA_ANGLE: airway.carina_angle,
    ChestTask.TRACHEAL_DEVIATION: airway.tracheal_deviation,
    ChestTask.AORTIC_KNOB: aorta.aortic_knob,
    ChestTask.ASCENDING_AORTA: aorta.ascending_aorta,
    ChestTask.DESCENDING_AORTA: aorta.descending_aorta,
    ChestTask.TORTUOSITY: aorta.tortuosity,
}
_OVERLAYS_ONLY = (lungs.lung_overlays, inspiration.mid_clavicular_line, airway.trachea_overlay)
"""Overlays that can be drawn even where the tasks that show them lack a mask."""


class Survey(NamedTuple):
    tasks: dict[ChestTask, MeasurementSteps]
    overlays: dict[Overlay, Figure]


def measure(
    collection: ChestCollection, radiograph: Radiograph, thresholds: Thresholds
) -> RadiographMeasurements:
    """Raises SourceError if the image or a mask cannot be read."""
    chest = Chest(collection, radiograph)
    tasks, overlays = survey(chest, thresholds)
    return RadiographMeasurements(
        width=chest.width,
        height=chest.height,
        view=chest.view,
        patient=chest.patient,
        measurements=tuple(tasks[task].measurement(task) for task in ChestTask),
        overlays=tuple(overlay for overlay in Overlay if overlay in overlays),
    )


def survey(chest: Chest, thresholds: Thresholds, with_film_checks: bool = True) -> Survey:
    exposed = exposed_area(chest, thresholds.checks)
    film = MeasurementSteps(chest, thresholds, exposed or box(0, 0, chest.width, chest.height))
    if with_film_checks:
        check_film(film, is_lit=exposed is not None)
    tasks = {task: _run(film, method) for task, method in METHODS.items()}
    every = [*(_run(film, method) for method in _OVERLAYS_ONLY), *tasks.values()]
    return Survey(tasks, {overlay: figure for steps in every for overlay, figure in steps.overlays.items()})


def _run(film: MeasurementSteps, method: Method) -> MeasurementSteps:
    chest = film.chest
    steps = MeasurementSteps(chest, film.thresholds, film.exposed)
    absent = [_absent_mask(chest, [name]) for name in method.masks if chest.get(name) is None]
    found = [name for name in method.one_of if chest.get(name)]
    if method.one_of and not found:
        absent.append(_absent_mask(chest, method.one_of))
    if absent:
        steps.check("masks_absent", False, f"it needs {', '.join(absent)}")
        return steps
    used = [*method.masks, *([f"{len(found)} of {_span(method.one_of)}"] if found else [])]
    notes = [", ".join(used), chest.masks.note]
    if chest.mask_size != (chest.width, chest.height):
        notes.append("scaled from {}x{} to {}x{}".format(*chest.mask_size, chest.width, chest.height))
    steps.note("masks", "; ".join(filter(None, notes)))
    steps.findings += film.findings
    with suppress(UnmeasurableError):
        method.run(steps)
    return steps


def _absent_mask(chest: Chest, names: Sequence[str]) -> str:
    return _span(names) + (" (empty)" if any(name in chest.masks.names for name in names) else "")


def _span(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
