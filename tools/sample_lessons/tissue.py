"""What phantoms are built from. Lengths are millimetres; z points into the body."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[Any]

_PERIOD = 96
# The lattice is set askew, so that no scan plane shows its axes or its period.
_SKEW = Rotation.from_euler("xyz", (31, 47, 19), degrees=True).as_matrix().astype(np.float32)


@cache
def _lattice() -> Array:
    """The volume's layers stacked into one image, as OpenCV interpolates far faster than SciPy."""
    volume = np.random.default_rng(0).standard_normal((_PERIOD, _PERIOD, _PERIOD, 2), dtype=np.float32)
    return np.pad(volume, ((0, 1), (0, 1), (0, 1), (0, 0)), "wrap").reshape(-1, _PERIOD + 1, 2)


def scatterers(x: Array, y: Array, z: Array) -> Array:
    """Real and imaginary parts of a fixed random field, with about one independent value per unit."""
    points = (a * x + b * y + c * z for a, b, c in _SKEW)
    column, row, height = ((p - _PERIOD * np.floor(p / _PERIOD)).astype(np.float32) for p in points)
    layer = np.floor(height)
    lower, upper = (
        cv2.remap(_lattice(), column, row + (layer + i) * (_PERIOD + 1), cv2.INTER_LINEAR) for i in (0, 1)
    )
    return np.asarray(lower + (upper - lower) * (height - layer)[..., None])


def texture(x: Array, y: Array, z: Array) -> Array:
    return scatterers(x, y, z)[..., 0]


def ellipse(u: Array, v: Array, a: float, b: float) -> Array:
    """Roughly the signed distance from an ellipse with semi-axes a and b; negative inside."""
    level = np.sqrt((u / a) ** 2 + (v / b) ** 2) + 1e-6
    slope = np.sqrt((u / a**2) ** 2 + (v / b**2) ** 2) + 1e-6
    return np.asarray((level - 1) * level / slope)


@dataclass(frozen=True)
class Plane:
    """The points that the beams pass through: a row per depth, a column per beam."""

    x: Array
    y: Array
    z: Array
    depth: Array
    """Along the beam, from the probe's face."""
    step: float
    """The distance between rows."""


class TissueSlice:
    """The acoustic properties of a plane, painted organ by organ from signed distances."""

    def __init__(self, plane: Plane, speckle: Array, echo: Array, loss: float) -> None:
        self.step = plane.step
        self.speckle = speckle
        self.echo = echo
        self.loss = np.full_like(echo, loss)  # dB per mm of depth, there and back
        self.flow = np.zeros_like(echo)  # along y, as a fraction of the Doppler scale

    def fill(self, distance: Array, echo: Array | float, loss: float) -> None:
        inside = np.clip(0.5 - distance / (2.5 * self.step), 0, 1)
        self.echo += inside * (echo - self.echo)
        self.loss += inside * (loss - self.loss)

    def outline(self, distance: Array, echo: Array | float, width: float) -> None:
        """A boundary, which like a mirror is brightest where the beam meets it squarely."""
        facing = np.minimum((np.gradient(distance, axis=0) / self.step) ** 2, 1)
        self.echo += echo * (0.1 + 0.9 * facing**1.5) * np.exp(-np.minimum((distance / width) ** 2, 30))
