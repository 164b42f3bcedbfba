"""The radiographs of a collection as the build takes them, and the stage that measures them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.chest import ChestCollection, Radiograph, RadiographMeasurements
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.record import digest
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.schemas.work import SourceFault, Stage
from sonoforge.tasks.chest.inputs.finding import files_of, read_collection
from sonoforge.tasks.chest.measures.all_tasks import measure
from sonoforge.tasks.images.batches import progress_counter, stored_results
from sonoforge.tasks.images.collections import ListedCollection
from sonoforge.tasks.images.image_record import CollectionContents, Credit, ImageRecord, cohort_of
from sonoforge.warehouse.columns.choices import Choices
from sonoforge.warehouse.files import stamp_of
from sonoforge.warehouse.project import Project

# Raise it when the same files would give other measurements.
_VERSION = 3


@dataclass(eq=False, slots=True, kw_only=True)
class ChestImage(ImageRecord):
    found_in: ChestCollection
    radiograph: Radiograph
    measured: RadiographMeasurements | None = None

    @property
    def stamps(self) -> object:
        """Of all the files that it is measured from."""
        return [stamp_of(file) for file in files_of(self.found_in, self.radiograph)]

    def blank_error(self) -> SourceError:
        detail = (
            f"{self.found.name} is blank, so its masks are measured but not asked about. Export it again."
        )
        return SourceError(SourceReason.NO_IMAGE, detail)

    def measure(self, thresholds: Thresholds) -> RadiographMeasurements:
        return measure(self.found_in, self.radiograph, thresholds)


def chest_images(collection: ListedCollection, choices: Choices) -> CollectionContents:
    found = read_collection(collection.path, choices)
    cohort = cohort_of(Path(found.folder))
    images = [
        ChestImage(
            collection,
            Credit(found.title),
            each.image or each.image_id,
            Path(found.folder, each.image) if each.image else None,
            patient=each.patient or each.study,
            is_visit=not each.patient,
            cohort=cohort,
            split=each.split,
            fault=_fault(each),
            found_in=found,
            radiograph=each,
        )
        for each in found.radiographs
    ]
    return CollectionContents(images, found.questions)


def _fault(radiograph: Radiograph) -> SourceFault | None:
    if radiograph.problem:
        return SourceFault(reason=SourceReason.BAD_ENTRY, detail=radiograph.problem)
    if not radiograph.image:
        detail = "There are masks, which are measured, but no radiograph to ask about. Put it beside them."
        return SourceFault(reason=SourceReason.NO_IMAGE, detail=detail)
    return None


def measure_all(
    project: Project, images: Sequence[ChestImage], thresholds: Thresholds, progress: Progress
) -> None:
    """Masks are measured even where there is no radiograph to ask about."""
    due = {each.uri: each for each in images if not each.fault or each.fault.reason is SourceReason.NO_IMAGE}
    rules = digest(_VERSION, thresholds)
    keys = {uri: digest(rules, each.radiograph, each.stamps, length=16) for uri, each in due.items()}
    tick = progress_counter(progress, Stage.MEASURE, len(due))
    results = stored_results(
        project, "readings", RadiographMeasurements, keys, lambda uri: due[uri].measure(thresholds), tick
    )
    for uri, measured in results.items():
        if isinstance(measured, SourceFault):
            due[uri].fault = measured
        else:
            due[uri].measured = measured
