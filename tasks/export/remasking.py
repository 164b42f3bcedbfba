"""Hides the text that a release of the first format left in its pictures, in the copies that are exported."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sonoforge.schemas.progress import Progress
from sonoforge.schemas.questions import Finding
from sonoforge.schemas.record import grouped
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.export.bundle import file_name, picture_names
from sonoforge.tasks.images.masking import masks_of
from sonoforge.tasks.media.clips.masking import masked_again
from sonoforge.tasks.media.pictures.pixels import hidden, jpeg_of, png_of
from sonoforge.tasks.media.pictures.reading import read_picture
from sonoforge.warehouse.files import checksum
from sonoforge.warehouse.project import Project


def remask(
    project: Project,
    questions: Sequence[QuestionEntry],
    files: dict[str, Path],
    scratch: Path,
    progress: Progress,
) -> tuple[dict[str, Path], set[str]]:
    """Copies of the files in which text was hidden, and the files whose text cannot be hidden whole.

    Both go by the files' names in an export. Copies of images are written to `scratch`.
    """
    masked: dict[str, Path] = {}
    withheld = set()
    shown = grouped((each for each in questions if file_name(each) in files), file_name)
    for number, (name, own) in enumerate(shown.items(), 1):
        if files[name].suffix == ".mp4":
            made = masked_again(project, files[name], own[0].category)
            findings, copies = made.findings, {name: project.root / made.clip.path} if made.spec.masks else {}
        else:
            overlays = {each: files[each] for question in own for each in picture_names(question)}
            findings, copies = _images(project, files[name], overlays, scratch)
        if any(finding.reason for finding in findings):
            withheld.add(name)
        else:
            masked |= copies
        progress("look for text", number, len(shown))
    return masked, withheld


def _images(
    project: Project, plain: Path, pictures: dict[str, Path], scratch: Path
) -> tuple[tuple[Finding, ...], dict[str, Path]]:
    """Only the plain picture is searched, since a radiograph's overlays have labels that must stay."""
    masking = masks_of(project, checksum(plain), (), partial(read_picture, plain))
    copies = {}
    for name, file in pictures.items() if masking.masks else ():
        encode = png_of if file.suffix == ".png" else jpeg_of
        copies[name] = scratch / file.name
        copies[name].write_bytes(encode(hidden(read_picture(file).pixels, masking.masks)))
    return masking.findings, copies
