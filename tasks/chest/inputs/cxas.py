"""Masks as CXAS writes them: a folder with a picture for each class, or one array."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.chest.inputs.masks import CHANNEL_COUNT, THORACIC, CroppedMask, Mask, Masks, class_of
from sonoforge.tasks.media.pictures.formats import check_size
from sonoforge.tasks.media.pictures.reading import SUFFIXES, read_mask

ARRAY_SUFFIXES = (".npy", ".npz")
_MAX_ARRAY_BYTES = 8 * 10**9
_DAMAGE = (ValueError, EOFError, SyntaxError, TokenError, RuntimeError, zipfile.BadZipFile, zlib.error)
_SAVE_AGAIN = f"Save it with numpy.save, as {CHANNEL_COUNT} x height x width booleans."


def mask_files(folder: Path) -> dict[str, Path]:
    """The file of each class. Of two files for one class, the PNG is taken."""
    files = sorted(folder.iterdir(), key=lambda file: (file.suffix.lower() == ".png", file.name))
    pictures = (file for file in files if file.suffix.lower() in SUFFIXES and not file.name.startswith("."))
    return {name: file for file in pictures if (name := class_of(file.stem))}


def open_folder(folder: Path) -> Masks:
    files = mask_files(folder)
    if not files:
        raise SourceError(
            SourceReason.MISSING, f'{folder} holds no masks. Name them as CXAS does, such as "left lung.png".'
        )

    @cache
    def read(name: str) -> Mask:
        try:
            values = read_mask(files[name])
        except SourceError as error:
            raise SourceError(error.reason, f"The masks in {folder.name}: {error.detail}") from error
        return Mask(CroppedMask.of(values > 0), values.shape[1], values.shape[0])

    return Masks(files.keys(), read)


def open_array(path: Path) -> Masks:
    """Reads one channel at a time. NumPy's own loader would unpack all of an .npz, over a gigabyte."""
    try:
        with _array_bytes(path) as stream:
            masks = dict(_channels(path.name, stream))
    except _DAMAGE as error:
        raise SourceError(
            SourceReason.CORRUPT, f"{path.name} is damaged, or no NumPy array ({error}). {_SAVE_AGAIN}"
        ) from error
    return Masks(masks.keys(), masks.__getitem__)


@contextmanager
def _array_bytes(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"PK":
            yield file
            return
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            if len(names) != 1 and "arr_0.npy" not in names:
                raise SourceError(
                    SourceReason.UNSUPPORTED,
                    f'{path.name} holds {len(names)} arrays, and none is called "arr_0". {_SAVE_AGAIN}',
                )
            with archive.open(names[0] if len(names) == 1 else "arr_0.npy") as member:
                yield member
                # Its checksum is compared only at the end.
                member.seek(0, 2)


def _channels(name: str, stream: IO[bytes]) -> Iterator[tuple[str, Mask]]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(stream)
    problem = None
    if dtype.kind not in "biuf":
        problem = "holds pickled objects or text, which are never loaded"
    elif shape[:-2] not in ((CHANNEL_COUNT,), (1, CHANNEL_COUNT)) or min(shape) < 1:
        problem = f"has the shape {shape}"
    elif by_columns:
        problem = "is in Fortran order, which numpy.ascontiguousarray undoes"
    if problem:
        raise SourceError(SourceReason.UNSUPPORTED, f"{name} {problem}. {_SAVE_AGAIN}")
    height, width = shape[-2:]
    check_size(name, width, height, 1)
    if math.prod(shape) * dtype.itemsize > _MAX_ARRAY_BYTES:
        raise SourceError(
            SourceReason.TOO_LARGE,
            f"{name} unpacks to more than {_MAX_ARRAY_BYTES // 10**9} GB. {_SAVE_AGAIN}",
        )
    start, length = stream.tell(), height * width * dtype.itemsize
    for key, channel in THORACIC.items():
        stream.seek(start + channel * length)
        if len(data := stream.read(length)) < length:
            raise ValueError(f"it ends within channel {channel}")
        values = np.frombuffer(data, dtype).reshape(height, width)
        yield key, Mask(CroppedMask.of(values if dtype.kind == "b" else values > 0.5), width, height)
