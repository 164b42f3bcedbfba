"""The fetch stage: reads every listed image once, and finds the boxes of its structures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sonoforge.schemas.fetal import FetalCollection, FetalTask, Label, LabelledImage
from sonoforge.schemas.media import Rect
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.schemas.work import SourceFault, Stage
from sonoforge.tasks.fetal.layouts.finding import read_collection
from sonoforge.tasks.fetal.regions import boxes_of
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

MAX_IMAGES = 100_000
# Raise it when the same files would give another look or other boxes.
_VERSION = 3


@dataclass(eq=False, slots=True)
class Scan:
    image: ImageRecord
    labels: tuple[Label, ...] = ()
    boxes: dict[Label, Rect | str] = field(default_factory=dict)
    """For each label with a region: its box, or why it has none."""


class _Seen(Record):
    look: PictureSignature
    boxes: tuple[Rect | str, ...]
    patient: str | None = None
    """As a DICOM file gives it."""


def survey(project: Project, progress: Progress) -> list[Scan]:
    scans: list[Scan] = []
    folders: dict[str, Path] = {}
    choices, questions = read_choices(project.root), list[str]()
    for listing in listings(project):
        if gone := unread(listing):
            scans.append(Scan(gone))
        else:
            collection = read_collection(listing.path, choices)
            questions += collection.questions
            folders[listing.name] = Path(collection.folder)
            scans += _scans(listing, collection)
    refuse_unsettled(questions)
    due = {scan.image.uri: scan for scan in scans if not scan.image.fault}
    refuse_too_many(len(due), MAX_IMAGES)
    keys = {uri: _key(scan, folders[scan.image.listing.name]) for uri, scan in due.items()}
    tick = counter(progress, Stage.FETCH, len(due))
    for uri, seen in shelved(project, "looks", _Seen, keys, partial(_see, due, folders), tick).items():
        scan = due[uri]
        if isinstance(seen, SourceFault):
            scan.image.fault = seen
        else:
            scan.image.look = seen.look
            scan.image.take_dicom_patient(seen.patient)
            scan.boxes = dict(zip(_located(scan), seen.boxes, strict=True))
    name_images(project, [scan.image for scan in scans])
    return scans


def _scans(listing: ListedCollection, collection: FetalCollection) -> Iterator[Scan]:
    credit = Credit(collection.title, collection.credit, collection.licence, collection.phantom)
    folder = Path(collection.folder)
    cohort = cohort_of(folder)
    for labelled in collection.images:
        image = ImageRecord(
            listing,
            credit,
            labelled.path,
            folder / labelled.path,
            patient=labelled.group,
            is_visit=labelled.is_visit,
            cohort=cohort,
            is_public=collection.layout != "mapping",
            split=labelled.split,
            stratum=", ".join(each.text for each in labelled.labels if each.task is not FetalTask.GROUNDING),
            fault=_fault(labelled),
        )
        yield Scan(image, tuple(dict.fromkeys(labelled.labels)))


def _fault(image: LabelledImage) -> SourceFault | None:
    if image.problem:
        return SourceFault(reason=SourceReason.BAD_ENTRY, detail=image.problem)
    if not image.labels:
        return SourceFault(reason=SourceReason.NO_LABELS, detail="The collection gives it no label.")
    return None


def _located(scan: Scan) -> list[Label]:
    return [label for label in scan.labels if label.region]


def _key(scan: Scan, folder: Path) -> str:
    regions = [label.region for label in scan.labels if label.region]
    masks = [stamp_of(folder / region.mask) for region in regions if region.mask]
    return digest(_VERSION, stamp_of(scan.image.found), regions, masks, length=16)


def _see(scans: dict[str, Scan], folders: dict[str, Path], uri: str) -> _Seen:
    scan = scans[uri]
    still, look = examine(file := scan.image.found)
    if is_blank(still.pixels):
        raise SourceError(SourceReason.CORRUPT, f"{file.name} is blank. Export it again.")
    height, width = still.pixels.shape[:2]
    regions = [label.region for label in scan.labels if label.region]
    return _Seen(
        look=look,
        boxes=tuple(boxes_of(folders[scan.image.listing.name], regions, *still.stored_size, (width, height))),
        patient=still.patient,
    )
