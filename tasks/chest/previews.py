"""The pictures of a case, drawn when a reviewer asks for them."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.chest import NEEDED_OVERLAYS, ChestCollection, ChestTask, Radiograph
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.media import Rect
from sonoforge.schemas.record import digest
from sonoforge.schemas.tables import CandidateEntry, MeasurementEntry
from sonoforge.tasks.chest.cases.writing import GUIDE
from sonoforge.tasks.chest.drawing import draw
from sonoforge.tasks.chest.inputs.finding import files_of, read_collection
from sonoforge.tasks.chest.measures.all_tasks import measure
from sonoforge.tasks.images.originals import PLAIN, NoOriginalError, Original, Preview
from sonoforge.tasks.media.pictures.pixels import png_of
from sonoforge.warehouse.files import stamp_of
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.snapshot import Snapshot

_KEPT = 12
_recent: OrderedDict[str, Preview] = OrderedDict()
"""A page asks for each of a case's pictures in turn, and they are all drawn at once."""
_drawing = threading.Lock()


@dataclass(frozen=True)
class _OriginalFilm(Original):
    collection: ChestCollection
    radiograph: Radiograph


def original_films(path: Path) -> dict[str, Original]:
    found = read_collection(path)
    return {
        each.image: _OriginalFilm(Path(found.folder, each.image), found, each)
        for each in found.radiographs
        if each.image and not each.problem
    }


def preview_case(
    project: Project, snapshot: Snapshot, original: Original, candidate: CandidateEntry, hide_text: bool
) -> Preview:
    if not isinstance(original, _OriginalFilm):
        raise LookupError(f"{original.file} is no radiograph")
    film, masks = (original.collection, original.radiograph), candidate.masks if hide_text else ()
    thresholds, side = project.read("thresholds.yaml", Thresholds), project.settings.chest.picture_side
    (built,) = snapshot.rows(MeasurementEntry, question_id=candidate.question_id)
    key = digest(built, masks, thresholds, side, list(map(stamp_of, files_of(*film))))
    with _drawing:
        if key not in _recent:
            _recent[key] = _case(*film, thresholds, built, side, masks)
            if len(_recent) > _KEPT:
                _recent.popitem(last=False)
        return _recent[key]


def _case(
    collection: ChestCollection,
    radiograph: Radiograph,
    thresholds: Thresholds,
    built: MeasurementEntry,
    side: int,
    masks: Sequence[Rect],
) -> Preview:
    """As much as the masks allow, which after a failed check may be the radiograph alone."""
    task, reading = ChestTask(built.task), measure(collection, radiograph, thresholds)
    found = next(each for each in reading.measurements if each.task is task)
    if (found.value, found.label, found.qc_reason) != (built.value, built.label, built.qc_reason):
        raise NoOriginalError(
            f"{radiograph.image_id} no longer measures as in the last build: its masks, its view or "
            "thresholds.yaml have changed. Build again."
        )
    overlays = [overlay for overlay in NEEDED_OVERLAYS[task] if overlay in reading.overlays]
    drawn = draw(collection, radiograph, thresholds, overlays, [task] if found.guide else [], side, masks)
    named = [
        (PLAIN, drawn.plain),
        *drawn.overlays.items(),
        *((GUIDE, each) for each in drawn.guides.values()),
    ]
    return {str(name): png_of(pixels) for name, pixels in named}
