"""Finds the images that people have decided on in other files, such as a copy that was saved again."""

from collections.abc import Iterable

from pydantic import ConfigDict

from sonoforge.schemas.record import Record
from sonoforge.tasks.core.decisions.loading import add_copies, decided_footage
from sonoforge.tasks.images.batches import ever_shelved
from sonoforge.tasks.media.pictures.signature import PictureSignature, copies_among
from sonoforge.warehouse.project import Project

_LOOKS = "decided_looks"


class _Surveyed(Record):
    model_config = ConfigDict(extra="ignore")

    look: PictureSignature


def keep_looks(project: Project) -> None:
    """Of the images that were decided on. It comes before a survey, which forgets a file that has changed."""
    decided = {checksum for checksum, _ in decided_footage(project)}
    if lacking := {each for each in decided if not project.store.path(_LOOKS, each).exists()}:
        for each in ever_shelved(project, "looks", _Surveyed):
            if each.look.checksum in lacking:
                project.store.put(_LOOKS, each.look.checksum, each.look)


def trace_pictures(project: Project, looks: Iterable[PictureSignature | None]) -> None:
    present = {each.checksum: each for each in looks if each}
    decided = dict.fromkeys(checksum for checksum, _ in decided_footage(project))
    originals = filter(
        None, (present.get(each) or project.store.get(_LOOKS, each, PictureSignature) for each in decided)
    )
    pairs = copies_among(list(originals), list(present.values()))
    add_copies(project, ((original.checksum, copy.checksum) for original, copy in pairs))
