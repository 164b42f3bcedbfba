"""The pictures of a case, drawn when a reviewer asks for them."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from sonoforge.schemas.chest import NEEDED_OVERLAYS, ChestTask
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.media import Rect
from sonoforge.schemas.record import digest
from sonoforge.schemas.tables import CandidateEntry, MeasurementEntry
from sonoforge.tasks.chest.cases.writing import GUIDE
from sonoforge.tasks.chest.drawing import draw
from sonoforge.tasks.chest.radiographs import ChestImage
from sonoforge.tasks.images.figures import PLAIN, NoOriginalError, Preview
from sonoforge.tasks.images.image_record import ImageRecord
from sonoforge.tasks.media.pictures.pixels import png_of
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.snapshot import Snapshot

_KEPT = 12
_recent: OrderedDict[str, Preview] = OrderedDict()
"""A page asks for each of a case's pictures in turn, and they are all drawn at once."""
_drawing = threading.Lock()


def preview_case(
    project: Project, snapshot: Snapshot, image: ImageRecord, candidate: CandidateEntry, hide_text: bool
) -> Preview:
    if not isinstance(image, ChestImage):
        raise LookupError(f"{image.file} is no radiograph")
    masks = candidate.masks if hide_text else ()
    thresholds, side = project.read("thresholds.yaml", Thresholds), project.settings.chest.picture_side
    (built,) = snapshot.rows(MeasurementEntry, question_id=candidate.question_id)
    key = digest(built, masks, thresholds, side, image.stamps)
    with _drawing:
        if key not in _recent:
            _recent[key] = _case(image, thresholds, built, side, masks)
            if len(_recent) > _KEPT:
                _recent.popitem(last=False)
        return _recent[key]


def _case(
    image: ChestImage, thresholds: Thresholds, built: MeasurementEntry, side: int, masks: Sequence[Rect]
) -> Preview:
    """As much as the masks allow, which after a failed check may be the radiograph alone."""
    task, measured = ChestTask(built.task), image.measure(thresholds)
    found = next(each for each in measured.measurements if each.task is task)
    if (found.value, found.label, found.qc_reason) != (built.value, built.label, built.qc_reason):
        raise NoOriginalError(
            f"{image.radiograph.image_id} no longer measures as in the last build: its masks, its view or "
            "thresholds.yaml have changed. Build again."
        )
    overlays = [overlay for overlay in NEEDED_OVERLAYS[task] if overlay in measured.overlays]
    drawn = draw(
        image.found_in, image.radiograph, thresholds, overlays, [task] if found.guide else [], side, masks
    )
    named = [
        (PLAIN, drawn.plain),
        *drawn.overlays.items(),
        *((GUIDE, each) for each in drawn.guides.values()),
    ]
    return {str(name): png_of(pixels) for name, pixels in named}
