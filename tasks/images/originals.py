"""The files that images were built from, and what the review app draws from them."""

from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.tables import CandidateEntry
from sonoforge.tasks.images.figures import figure
from sonoforge.tasks.media.pictures.pixels import png_of
from sonoforge.tasks.media.pictures.reading import read_picture

PLAIN = "plain"
"""The picture without any overlay."""
Preview = dict[str, bytes]
"""PNG files by what each shows: `PLAIN`, and whatever else the kind draws."""


class NoOriginalError(SonoforgeError):
    """The image is not on this machine as it was built from."""


@dataclass(frozen=True)
class Original:
    file: Path


def plain_preview(original: Original, candidate: CandidateEntry, hide_text: bool) -> Preview:
    masks = candidate.masks if hide_text else ()
    return {PLAIN: png_of(figure(read_picture(original.file).pixels, masks, candidate.box))}
