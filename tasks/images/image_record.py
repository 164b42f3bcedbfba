"""One image of a collection, on its way to a row of `sources`."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import is_patient, patient_key, split_words
from sonoforge.schemas.record import digest
from sonoforge.schemas.sources import SourceReason
from sonoforge.schemas.work import SourceFault
from sonoforge.tasks.images.collections import ListedCollection
from sonoforge.tasks.media.pictures.formats import read_file
from sonoforge.tasks.media.pictures.reading import DecodedPicture, decode_picture
from sonoforge.tasks.media.pictures.signature import PictureSignature, signature_of

_LONG_CODE = 14


@dataclass(frozen=True)
class Credit:
    """What a collection says of all its images."""

    title: str
    makers: str | None = None
    licence: str | None = None
    phantom: bool | None = None


@dataclass(eq=False, slots=True)
class ImageRecord:
    listing: ListedCollection
    credit: Credit
    name: str
    """Within the collection. Empty for a collection that could not be read at all."""
    file: Path | None = None
    patient: str | None = None
    """The patient, or the study or recording where no patient is known."""
    is_visit: bool = False
    """Whether it is the latter."""
    cohort: str = ""
    """Collections that share it name their patients alike, as train.csv and test.csv of one folder do."""
    is_public: bool = False
    """Of a published collection, whose patients' numbers mean nothing outside it."""
    split: str | None = None
    """As published, until every image has one."""
    split_given_by: str | None = None
    """What has given it its split, unless that was ours to choose."""
    group_id: str = ""
    """Stands for its group, once splits are settled."""
    stratum: str = ""
    """Images that share it are spread over the splits."""
    look: PictureSignature | None = None
    fault: SourceFault | None = None
    original: "ImageRecord | None" = None
    """The image that this one is a copy of."""
    source_id: str = ""
    """Set at the end of the survey, like `tie_break`."""
    tie_break: str = ""
    """Settles draws. If its name did, the order of options could confirm a guess at that name."""

    def take_dicom_patient(self, name: str | None) -> None:
        if name and is_patient(name) and (self.is_visit or not self.patient):
            self.patient, self.is_visit = name, False

    @property
    def found(self) -> Path:
        if self.file is None:
            raise LookupError(f"{self.uri} has no image")
        return self.file

    @property
    def uri(self) -> str:
        return f"{self.listing.name}/{self.name}"

    @property
    def plain_id(self) -> str:
        """It can be recomputed from the path, so it is never published."""
        return "i" + digest(self.uri, length=11)

    @property
    def group(self) -> str:
        """What stays in one split."""
        return f"{self.listing.name}: {self.patient}" if self.patient else self.uri

    @property
    def person(self) -> str:
        """Like `group`, but however it is typed, and in all collections that surely mean the same patient."""
        if not self.patient:
            return self.uri
        key = patient_key(self.patient)
        # Many collections have a patient 12, but a number of five digits comes from a hospital's records.
        is_long = len(key) >= _LONG_CODE and not re.fullmatch(r"\D+\d+", key)
        is_telling = not self.is_public and (is_long or bool(re.search(r"\d{5}|^mrn-", key)))
        return f"{self.listing.row.numbering or ('' if is_telling else self.cohort)}: {key}"


def cohort_of(folder: Path) -> str:
    """Equal for collections that share a folder, or are folders named for splits side by side."""
    folder = folder.resolve()
    return str(folder.parent if split_words(folder.name) else folder)


def unread(listing: ListedCollection) -> ImageRecord | None:
    """Stands for a whole collection, if that is gone. A disk that is not mounted may be back tomorrow."""
    if listing.path.exists():
        return None
    detail = f"{listing.path} does not exist. Restore it, or correct sources.csv."
    fault = SourceFault(reason=SourceReason.MISSING, detail=detail, passing=True)
    return ImageRecord(listing, Credit(listing.name), "", fault=fault)


def refuse_too_many(count: int, limit: int) -> None:
    if count > limit:
        raise InputError(
            f"The collections hold {count:,} images, and a project of this kind takes {limit:,}. "
            "List fewer in sources.csv, or cut their tables down to a sample."
        )


def examine(file: Path) -> tuple[DecodedPicture, PictureSignature]:
    data = read_file(file)
    still = decode_picture(file, data)
    return still, signature_of(still.pixels, hashlib.sha256(data).hexdigest())
