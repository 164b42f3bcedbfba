"""Finds the text that is burned into an image, as it is found in a clip."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sonoforge.schemas.media import Rect, TextLine
from sonoforge.schemas.record import Record, digest
from sonoforge.tasks.images.pixels import Pixels, hidden, in_colour
from sonoforge.tasks.images.sighting import Sighting
from sonoforge.tasks.video.masks import merged
from sonoforge.tasks.video.text import find_text, heightened
from sonoforge.warehouse.project import Project

# Raise it when the same picture would give other masks.
_VERSION = 2


class Masking(NamedTuple):
    masks: tuple[Rect, ...]
    legible: tuple[TextLine, ...] | None
    """What can be read in spite of them; None if the settings say not to look."""


class _Found(Record):
    rects: tuple[Rect, ...]
    legible: tuple[TextLine, ...] | None = None


def find_masks(project: Project, sighting: Sighting, load: Callable[[], Pixels]) -> Masking:
    settings, given = project.settings.masks, sighting.listing.row.masks
    if not settings.enabled:
        return Masking(merged(given), None)

    def read(masks: Sequence[Rect], second_look: bool) -> tuple[TextLine, ...]:
        picture = in_colour(hidden(load(), masks))
        return tuple(find_text(heightened(picture) if second_look else picture, masks))

    def make() -> _Found:
        rects = (*given, *(line.rect for line in read(given, False)))
        if not settings.reread:
            return _Found(rects=rects)
        if legible := read(merged(rects), True):
            rects += tuple(line.rect for line in legible)
            legible = read(merged(rects), True)
        return _Found(rects=rects, legible=legible)

    key = digest("image", _VERSION, sighting.look and sighting.look.pixels, given, settings.reread)
    found = project.store.result("masks", key, _Found, make)
    return Masking(merged(found.rects), found.legible)
