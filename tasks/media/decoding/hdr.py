"""Turns HLG and PQ pictures into ordinary ones, by the curves of ITU-R BT.2100.

FFmpeg's scaler can do it, but takes seconds to start, and leaves a scanner's white at 60%.
"""

from functools import cache

import av
import cv2
import numpy as np
from numpy.typing import NDArray

_PQ, _HLG = 16, 18
_BT_2020 = 9
_TO_BT_709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
# In nits: the white of an ordinary picture within an HDR one, and the brightest that is told apart.
_WHITE, _PEAK = 203, 1000
# Light up to this share of white is left as it is. What is brighter is pressed into the rest.
_KNEE = 0.6
_GAMMA = 2.4
_LEVELS = 2**16


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (_PQ, _HLG)


def tone_mapped(frame: av.VideoFrame) -> NDArray[np.uint8]:
    """RGB in BT.709, from a frame of 16-bit RGB."""
    light = _light(frame.color_trc).take(np.asarray(frame.to_ndarray(), np.uint16))
    if frame.color_primaries == _BT_2020:
        light = np.asarray(cv2.transform(light, _TO_BT_709), np.float32)
    # Indexed by the root, so that the shadows get enough of the table.
    roots = np.sqrt(light.clip(0, 1, out=light), out=light)
    return _shown().take((roots * np.float32(_LEVELS - 1)).astype(np.uint16))


@cache
def _light(transfer: int) -> NDArray[np.float32]:
    """For each level, its light as a share of the peak."""
    signal = np.linspace(0, 1, _LEVELS)
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        share = np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    else:
        power = signal ** (1 / 78.84375)
        share = ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        share *= 10_000 / _PEAK
    return share.astype(np.float32)


@cache
def _shown() -> NDArray[np.uint8]:
    light = np.linspace(0, 1, _LEVELS) ** 2 * _PEAK / _WHITE
    excess = (light - _KNEE).clip(0) / (1 - _KNEE)
    pressed = np.minimum(light, _KNEE) + (1 - _KNEE) * excess * (1 + excess / excess[-1] ** 2) / (1 + excess)
    return np.asarray(np.rint(255 * pressed ** (1 / _GAMMA)), np.uint8)
