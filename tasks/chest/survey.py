"""The fetch and measure stages: every listed radiograph is read, and then measured for all tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.chest import ChestCollection, Radiograph, RadiographMeasurements
from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.schemas.work import SourceFault, Stage
from sonoforge.tasks.chest.inputs.finding import files_of, read_collection
from sonoforge.tasks.chest.measures.all_tasks import measure
from sonoforge.tasks.images.batches import counter, shelved
from sonoforge.tasks.images.collections import ListedCollection, listings
from sonoforge.tasks.images.image_record import (
    Credit,
    ImageRecord,
    cohort_of,
    examine,
    refuse_too_many,
    unread,
)
from sonoforge.tasks.images.public_ids import name_images
from sonoforge.tasks.media.pictures.pixels import is_blank
from sonoforge.tasks.media.pictures.signature import PictureSignature
from sonoforge.warehouse.columns.choices import read_choices, refuse_unsettled
from sonoforge.warehouse.files import stamp_of
from sonoforge.warehouse.project import Project

MAX_RADIOGRAPHS = 10_000
"""Each step of each measurement is held in memory until it is published."""
# Raise a number when the same files would give another result.
_LOOK_VERSION = 3
_MEASURE_VERSION = 3
_NO_IMAGE = SourceFault(
    reason=SourceReason.NO_IMAGE,
    detail="There are masks, which are measured, but no radiograph to ask about. Put it beside them.",
)


@dataclass(eq=False, slots=True)
class Film:
    image: ImageRecord
    collection: ChestCollection
    radiograph: Radiograph
    reading: RadiographMeasurements | None = None

    @property
    def is_measurable(self) -> bool:
        return not self.image.fault or self.image.fault.reason is SourceReason.NO_IMAGE

    @property
    def stamps(self) -> object:
        return [stamp_of(file) for file in files_of(self.collection, self.radiograph)]


class _Seen(Record):
    look: PictureSignature
    patient: str | None


def survey(project: Project, progress: Progress) -> tuple[list[ImageRecord], list[Film]]:
    """The images also stand for collections that are gone."""
    gone: list[ImageRecord] = []
    films: list[Film] = []
    choices, questions = read_choices(project.root), list[str]()
    for listing in listings(project):
        if absent := unread(listing):
            gone.append(absent)
        else:
            collection = read_collection(listing.path, choices)
            questions += collection.questions
            refuse_too_many(len(films) + len(collection.radiographs), MAX_RADIOGRAPHS)
            cohort = cohort_of(Path(collection.folder))
            films += [_film(listing, collection, cohort, each) for each in collection.radiographs]
    refuse_unsettled(questions)
    due = {film.image.uri: film.image for film in films if not film.image.fault}
    keys = {uri: digest(_LOOK_VERSION, stamp_of(each.found), length=16) for uri, each in due.items()}
    tick = counter(progress, Stage.FETCH, len(due))
    for uri, seen in shelved(project, "looks", _Seen, keys, lambda uri: _see(due[uri].found), tick).items():
        if isinstance(seen, SourceFault):
            due[uri].fault = seen
        else:
            due[uri].look = seen.look
            due[uri].take_dicom_patient(seen.patient)
    images = [*gone, *(film.image for film in films)]
    name_images(project, images)
    return images, films


def measure_all(project: Project, films: Sequence[Film], thresholds: Thresholds, progress: Progress) -> None:
    due = {film.image.uri: film for film in films if film.is_measurable}
    rules = digest(_MEASURE_VERSION, thresholds)
    keys = {uri: digest(rules, film.radiograph, film.stamps, length=16) for uri, film in due.items()}

    def make(uri: str) -> RadiographMeasurements:
        return measure(due[uri].collection, due[uri].radiograph, thresholds)

    tick = counter(progress, Stage.MEASURE, len(due))
    for uri, reading in shelved(project, "readings", RadiographMeasurements, keys, make, tick).items():
        if isinstance(reading, SourceFault):
            due[uri].image.fault = reading
        else:
            due[uri].reading = reading


def _film(
    listing: ListedCollection, collection: ChestCollection, cohort: str, radiograph: Radiograph
) -> Film:
    fault = None if radiograph.image else _NO_IMAGE
    if radiograph.problem:
        fault = SourceFault(reason=SourceReason.BAD_ENTRY, detail=radiograph.problem)
    image = ImageRecord(
        listing,
        Credit(collection.title),
        radiograph.image or radiograph.image_id,
        Path(collection.folder, radiograph.image) if radiograph.image else None,
        patient=radiograph.patient or radiograph.study,
        is_visit=not radiograph.patient,
        cohort=cohort,
        split=radiograph.split,
        fault=fault,
    )
    return Film(image, collection, radiograph)


def _see(file: Path) -> _Seen:
    still, look = examine(file)
    if is_blank(still.pixels):
        detail = f"{file.name} is blank, so its masks are measured but not asked about. Export it again."
        raise SourceError(SourceReason.NO_IMAGE, detail)
    return _Seen(look=look, patient=still.patient)
