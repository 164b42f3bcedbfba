"""Finds interlacing that a file does not declare, as capture cards leave it."""

from collections.abc import Sequence

import av
import cv2
import numpy as np
from numpy.typing import NDArray

_BLOCK = 16
# In a comb a row differs more from the next row than from the next but one: by a factor, and some levels.
_FACTOR, _LEVELS = 1.5, 2
_LEAST_BLOCKS, _LEAST_SHARE = 2, 0.002


def has_combs(frames: Sequence[av.VideoFrame]) -> bool:
    """Judged on two frames, because stripes that stand still were drawn."""
    if len({(frame.width, frame.height) for frame in frames}) != 1 or len(frames) != 2:
        return False
    first, second = (frame.to_ndarray(format="gray") for frame in frames)
    change = _difference(first[:-2], second[:-2])
    found = _combed(first, change) | _combed(second, change)
    return int(np.count_nonzero(found)) >= max(_LEAST_BLOCKS, _LEAST_SHARE * found.size)


def _combed(luma: cv2.typing.MatLike, change: NDArray[np.float32]) -> NDArray[np.bool_]:
    """For each block. A comb's teeth outlast a blur along the rows, and a chequered shading does not."""
    near, far = (_difference(luma[:-2], other) for other in (luma[1:-1], luma[2:]))
    blurred = cv2.blur(luma, (4, 1))
    teeth = _difference(blurred[:-2], blurred[1:-1])
    return (near > _FACTOR * far + _LEVELS) & (2 * teeth > near) & (2 * change > near)


def _difference(one: cv2.typing.MatLike, other: cv2.typing.MatLike) -> NDArray[np.float32]:
    """The mean in each whole block."""
    rows, columns = (side // _BLOCK for side in one.shape)
    apart = (np.maximum(one, other) - np.minimum(one, other))[: rows * _BLOCK, : columns * _BLOCK]
    return np.asarray(apart.reshape(rows, _BLOCK, columns, _BLOCK).mean(axis=(1, 3), dtype=np.float32))
