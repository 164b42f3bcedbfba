"""Pictures that are drawn when a reviewer asks for them. They stay in memory, and never enter the project."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from sonoforge.schemas.chest import NEEDED_OVERLAYS, ChestCollection, ChestTask, Radiograph
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.media import Rect
from sonoforge.schemas.record import digest
from sonoforge.schemas.tables import CandidateEntry, MeasurementEntry, SourceEntry
from sonoforge.tasks.chest.cases.writing import GUIDE, PLAIN
from sonoforge.tasks.chest.drawing import draw
from sonoforge.tasks.chest.inputs.finding import files_of
from sonoforge.tasks.chest.measures.all_tasks import measure
from sonoforge.tasks.fetal.figures import figure
from sonoforge.tasks.images.batches import stamp_of
from sonoforge.tasks.media.pictures.pixels import png_of
from sonoforge.tasks.media.pictures.reading import read_picture
from sonoforge.tasks.review.originals import NoOriginalError, Originals
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.snapshot import Snapshot

Drawn = dict[str, bytes]
"""PNG files by `PLAIN`, and for a chest case also by overlay and `GUIDE`."""
_KEPT = 12


class PreviewDrawings:
    """Of one snapshot's candidates."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.originals = snapshot, Originals()
        self._cases: OrderedDict[str, Drawn] = OrderedDict()
        self._drawing = threading.Lock()

    def original(self, project: Project, source: SourceEntry) -> bytes:
        return png_of(read_picture(self.originals.find(project, source).file).pixels)

    def of(self, project: Project, candidate: CandidateEntry, hide_text: bool = True) -> Drawn:
        original = self.originals.find(project, self.snapshot.sources[candidate.source_id])
        masks = candidate.masks if hide_text else ()
        if original.film is None:
            return {PLAIN: png_of(figure(read_picture(original.file).pixels, masks, candidate.box))}
        thresholds = project.read("thresholds.yaml", Thresholds)
        key = digest(candidate.question_id, masks, thresholds, list(map(stamp_of, files_of(*original.film))))
        with self._drawing:
            if key not in self._cases:
                (built,) = self.snapshot.rows(MeasurementEntry, question_id=candidate.question_id)
                side = project.settings.chest.picture_side
                self._cases[key] = _case(*original.film, thresholds, built, side, masks)
                if len(self._cases) > _KEPT:
                    self._cases.popitem(last=False)
            return self._cases[key]


def _case(
    collection: ChestCollection,
    radiograph: Radiograph,
    thresholds: Thresholds,
    built: MeasurementEntry,
    side: int,
    masks: Sequence[Rect],
) -> Drawn:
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
