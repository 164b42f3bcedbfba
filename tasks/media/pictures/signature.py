"""What tells one picture from another, and finds its copies among many.

Scans of one kind share their outline, so the signature is of the fine grain, with strong edges damped.
It survives recompression, resizing and a change of contrast, but not cropping or mirroring.
"""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csgraph

from sonoforge.schemas.record import Record
from sonoforge.tasks.media.pictures.pixels import Pixels, in_grey

_SIDE = 96
_LENGTH = 256
# Copies score about 0.98 and over, neighbouring frames of a sweep up to 0.95, and other images under 0.5.
_SAME = 0.95
_BLOCK = 512


class PictureSignature(Record):
    checksum: str
    """The checksum of the file."""
    pixels: str
    """A hash of the picture, however it was saved."""
    signature: str


class CopyGroups(NamedTuple):
    """Which pictures are copies of which. Both arrays have an entry for each picture."""

    original: NDArray[np.int64]
    """The index of the first picture that it copies and that is no copy itself, or else its own index."""
    family: NDArray[np.int64]
    """Equal for pictures that a chain of copies joins."""


def signature_of(pixels: Pixels, checksum: str) -> PictureSignature:
    small = cv2.resize(in_grey(pixels), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    grain = np.tanh((cv2.GaussianBlur(small, (0, 0), 0.6) - cv2.GaussianBlur(small, (0, 0), 1.6)) / 1.5)
    folded = (grain.ravel()[_order()] * _signs()).reshape(-1, _LENGTH).sum(axis=0)
    scaled = np.round(folded * 127 / max(float(np.abs(folded).max()), 1)).astype(np.int8)
    content = hashlib.sha256(repr(pixels.shape).encode())
    content.update(np.ascontiguousarray(pixels).data)
    return PictureSignature(
        checksum=checksum, pixels=content.hexdigest()[:32], signature=base64.b64encode(scaled.data).decode()
    )


def find_copies(signatures: Sequence[PictureSignature]) -> CopyGroups:
    first: dict[str, int] = {}
    same = np.array([first.setdefault(each.pixels, index) for index, each in enumerate(signatures)], np.int64)
    distinct, place = np.unique(same, return_inverse=True)
    vectors = _vectors([signatures[index] for index in distinct])
    original, family = np.arange(len(distinct)), np.arange(len(distinct))
    for start in range(0, len(distinct), _BLOCK):
        alike = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T >= _SAME
        rows, columns = np.nonzero(alike)
        earlier = columns < rows + start
        rows, columns = rows[earlier] + start, columns[earlier]
        for row in np.unique(rows):
            matches = np.flatnonzero(alike[row - start, :row])
            original[row] = next(iter(matches[original[matches] == matches]), row)
        links = coo_array((np.ones(len(rows), bool), (family[rows], family[columns])), (len(family),) * 2)
        family = csgraph.connected_components(links, directed=False)[1][family]
    return CopyGroups(distinct[original][place], family[place].astype(np.int64))


def copies_among(
    originals: Sequence[PictureSignature], signatures: Sequence[PictureSignature]
) -> Iterator[tuple[PictureSignature, PictureSignature]]:
    """Each original with each of `signatures` that is the same picture."""
    vectors = _vectors(signatures if originals else ())
    for start in range(0, len(originals), _BLOCK):
        pairs = np.argwhere(_vectors(originals[start : start + _BLOCK]) @ vectors.T >= _SAME).tolist()
        yield from ((originals[start + row], signatures[column]) for row, column in pairs)


def _vectors(signatures: Sequence[PictureSignature]) -> NDArray[np.float32]:
    data = b"".join(base64.b64decode(each.signature) for each in signatures)
    vectors = np.frombuffer(data, np.int8).reshape(-1, _LENGTH).astype(np.float32)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1), np.float32)


def _noise(name: bytes) -> NDArray[np.uint32]:
    """Random numbers that are the same with every version of NumPy, as stored signatures need."""
    return np.frombuffer(hashlib.shake_128(name).digest(4 * _SIDE**2), "<u4")


@cache
def _order() -> NDArray[np.intp]:
    return np.argsort(_noise(b"order"), kind="stable")


@cache
def _signs() -> NDArray[np.float32]:
    return np.where(_noise(b"signs") % 2, 1, -1).astype(np.float32)
