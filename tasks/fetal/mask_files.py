"""Reads a file of masks: a picture, a NumPy array, an archive of arrays or FASS's pickled dictionary."""

import io
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.fetal.pickles import pickled_masks
from sonoforge.tasks.media.pictures.formats import MAX_BYTES, read_file
from sonoforge.tasks.media.pictures.reading import read_mask

Masks = NDArray[Any] | dict[str, NDArray[Any]]
"""One array, or several by name."""

_FAULTS = (ValueError, EOFError, MemoryError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


def read_masks(path: Path) -> Masks:
    if path.suffix.lower() not in (".npy", ".npz"):
        return read_mask(path)
    data = read_file(path)
    stream = io.BytesIO(data)
    try:
        if data.startswith(b"PK"):
            return _archived(stream)
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
        )
        if not read_header(stream)[2].hasobject:
            return npy.read_array(io.BytesIO(data), allow_pickle=False)
    except _FAULTS as error:
        raise SourceError(
            SourceReason.CORRUPT, f"{path.name} cannot be read ({error}). Save it again with numpy.savez."
        ) from error
    try:
        return pickled_masks(stream)
    except ValueError as error:
        raise SourceError(
            SourceReason.UNSUPPORTED,
            f"{path.name} is a pickle that is not read: {error}. If it is whole and you trust it, convert it "
            f"in its folder with numpy.savez({path.stem + '.npz'!r}, **numpy.load({path.name!r}, "
            "allow_pickle=True).item()['structures']).",
        ) from error


def _archived(stream: io.BytesIO) -> Masks:
    with np.load(stream, allow_pickle=False) as archive:
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES // 10**6} MB")
        arrays = {name: np.asarray(archive[name]) for name in archive.files}
    return arrays["arr_0"] if list(arrays) == ["arr_0"] else arrays
