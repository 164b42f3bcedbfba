"""Draws what the measurements of one radiograph ask for."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sonoforge.schemas.chest import ChestCollection, ChestTask, Overlay, Radiograph
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.media import Rect
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.chest.drawing.canvas import Canvas
from sonoforge.tasks.chest.inputs.chest import Chest
from sonoforge.tasks.chest.measures.all_tasks import survey
from sonoforge.tasks.media.pictures.pixels import Pixels, hidden, in_colour

_LEGIBLE = 512


@dataclass(frozen=True)
class CasePictures:
    """All are RGB, and of one size."""

    plain: Pixels
    overlays: dict[Overlay, Pixels]
    guides: dict[ChestTask, Pixels]


def draw(
    collection: ChestCollection,
    radiograph: Radiograph,
    thresholds: Thresholds,
    overlays: Sequence[Overlay],
    guides: Sequence[ChestTask],
    long_side: int,
    covers: Sequence[Rect] = (),
) -> CasePictures:
    """Of overlays that its reading lists, and tasks that have a guide. `covers` are blacked out.

    No picture is larger than `long_side`, and one is enlarged only as far as its labels need.
    """
    chest = Chest(collection, radiograph)
    if chest.pixels is None:
        raise SourceError(
            SourceReason.MISSING,
            f"{radiograph.image_id} has masks but no image. Put it in the images folder.",
        )
    sheets, figures = survey(chest, thresholds, with_film_checks=False)
    guided = {task: figure for task in guides if (figure := sheets[task].figure)}
    if lacking := [*(set(overlays) - set(figures)), *(set(guides) - set(guided))]:
        raise SourceError(
            SourceReason.CORRUPT,
            f"The masks of {radiograph.image_id} do not allow {', '.join(sorted(lacking))} to be drawn. "
            "If they have changed since they were measured, build again.",
        )
    scale = min(long_side, max(chest.long_side, _LEGIBLE)) / chest.long_side
    size = max(round(chest.width * scale), 1), max(round(chest.height * scale), 1)
    pixels = hidden(chest.pixels, covers)
    resized = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    plain = in_colour(np.asarray(resized, np.uint8))
    canvas = Canvas(plain, scale)
    return CasePictures(
        plain,
        {overlay: canvas.highlighted(figures[overlay]) for overlay in overlays},
        {task: canvas.annotated(figure) for task, figure in guided.items()},
    )
