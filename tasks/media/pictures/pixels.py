"""Small operations on a picture that is grey or RGB, and its encoding as PNG or JPEG."""

import io
import struct
from collections.abc import Sequence

import cv2
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray
from PIL import Image

from sonoforge.schemas.media import Rect
from sonoforge.tasks.media.pictures.formats import PNG

Pixels = NDArray[np.uint8]
_IDLE_CHUNKS = (b"pHYs", b"gAMA", b"sRGB", b"cHRM", b"tIME", b"bKGD")
"""The chunks of a PNG that have no part in how it is read here."""
_GREY, _RGB, _FROM_LEFT = 0, 2, 1


def in_colour(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), np.uint8) if pixels.ndim == 2 else pixels


def in_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def is_blank(pixels: Pixels) -> bool:
    return bool(pixels.min() == pixels.max())


def hidden(pixels: Pixels, masks: Sequence[Rect]) -> Pixels:
    result = pixels.copy() if masks else pixels
    for mask in masks:
        result[mask.window(pixels.shape[1], pixels.shape[0])] = 0
    return result


def png_of(pixels: Pixels) -> bytes:
    """A PNG without metadata. It is written by hand for speed: OpenCV takes four times as long."""
    height, width = pixels.shape[:2]
    rows, step = pixels.reshape(height, -1), 1 if pixels.ndim == 2 else 3
    filtered = np.empty((height, 1 + width * step), np.uint8)
    filtered[:, 0], filtered[:, 1 : 1 + step] = _FROM_LEFT, rows[:, :step]
    np.subtract(rows[:, step:], rows[:, :-step], out=filtered[:, 1 + step :])
    header = struct.pack(">IIBB3x", width, height, 8, _GREY if step == 1 else _RGB)
    chunks = (b"IHDR" + header, b"IDAT" + isal_zlib.compress(filtered.data, 2), b"IEND")
    return PNG + b"".join(
        (len(each) - 4).to_bytes(4) + each + isal_zlib.crc32(each).to_bytes(4) for each in chunks
    )


def jpeg_of(pixels: Pixels) -> bytes:
    """A JPEG without metadata, and without subsampling, which would smear thin coloured lines."""
    data = io.BytesIO()
    Image.fromarray(pixels).save(data, "JPEG", quality=90, subsampling=0)
    return data.getvalue()


def bare_png(data: bytes) -> bytes | None:
    """An 8-bit grey PNG without its metadata, which saves encoding it anew. None for other files."""
    if not data.startswith(PNG) or data[24:26] != b"\x08\x00":
        return None
    kept, start = [PNG], len(PNG)
    while start < len(data):
        end, name = start + 12 + int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8]
        if name in (b"IHDR", b"IDAT", b"IEND"):
            kept.append(data[start:end])
        elif name not in _IDLE_CHUNKS:
            return None
        if name == b"IEND":
            return b"".join(kept)
        start = end
    return None
