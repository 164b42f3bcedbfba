"""Small operations on a picture that is grey or RGB."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.media import Rect

Pixels = NDArray[np.uint8]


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
