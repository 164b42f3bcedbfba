"""store/images/: the pictures that releases link to."""

import hashlib
from collections.abc import Callable
from functools import cache

from sonoforge.schemas.sources import PassingSourceError, SourceReason
from sonoforge.tasks.images.image_record import ImageRecord
from sonoforge.tasks.media.pictures.formats import read_file
from sonoforge.tasks.media.pictures.reading import DecodedPicture, decode_picture
from sonoforge.warehouse.clips import picture_path
from sonoforge.warehouse.files import write_bytes
from sonoforge.warehouse.project import Project


def keep_picture(project: Project, name: str, encode: Callable[[], bytes]) -> str:
    """`name` is a hash of all that the picture depends on, with its suffix."""
    path = picture_path(name)
    if not (project.root / path).exists():
        write_bytes(project.root / path, encode())
    return path


def loader(image: ImageRecord) -> Callable[[], DecodedPicture]:
    """Reads the image at most once, and only if it is needed."""
    return cache(lambda: decode_picture(image.found, unchanged_bytes(image)))


def unchanged_bytes(image: ImageRecord) -> bytes:
    """Otherwise another picture would be stored under this one's key and label."""
    data = read_file(image.found)
    if image.look is None or hashlib.sha256(data).hexdigest() != image.look.checksum:
        detail = f"{image.uri} changed during the build. Build again."
        raise PassingSourceError(SourceReason.MISSING, detail)
    return data
