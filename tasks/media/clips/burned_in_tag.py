"""The check for a cine whose tags say that the patient's name is burned into it."""

from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, Span
from sonoforge.schemas.questions import Finding, Reason
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.work import Video
from sonoforge.tasks.media.clips.text_search import read_lettering
from sonoforge.tasks.media.text.identifiers import identifies_patient
from sonoforge.warehouse.project import Project

# Raise it when the same frames would give another result.
_VERSION = 3
_LOOK_S = 0.5
_NOT_FOUND = (
    "Its DICOM header says that the pixels identify the patient (BurnedInAnnotation: YES), and no name or "
    "patient number was read. Cover any that you see with masks in sources.csv, and export the cine as MP4."
)


class _Found(Record):
    is_patient_found: bool


def check_annotation(project: Project, video: Video, clip: Span) -> Finding:
    """Looks at the whole frame: a header that the crop leaves out has been found, and does no harm."""
    opening = ClipSpec(start_s=clip.start_s, end_s=min(clip.start_s + _LOOK_S, clip.end_s), roi=WHOLE_FRAME)

    def make() -> _Found:
        lines = read_lettering(project.root / video.path, video.info, opening)
        return _Found(is_patient_found=any(identifies_patient(line.text, video.patient) for line in lines))

    found = project.store.result("masks", digest("annotation", _VERSION, video.key, opening), _Found, make)
    return Finding.of("annotation_found", Reason.TEXT_REMAINS, None if found.is_patient_found else _NOT_FOUND)
