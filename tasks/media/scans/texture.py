"""Measures of a patch of a picture, and whether they are those of echoes."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.tasks.media.decoding.frames import Image

Mask = NDArray[np.bool_]
Plane = NDArray[np.float32]

PURE = 0.15
"""A patch whose colour strays less than this is as free of colour noise as a scanner's own output."""

_STRONG_TINT = 15
_GREY = 6
_MOST_STRAY = 2.6
_SAMPLE = 3000
_FLOW = 40
_DIM = 80
# Less relief than this is a camera's noise on a plain wall.
_MIN_RELIEF = 0.008


def quantile(values: NDArray[Any], share: float) -> float:
    """Of a few thousand evenly spaced values, which is exact enough and many times as fast as NumPy's."""
    # An odd step does not keep to a few columns of a picture.
    ordered = np.sort(values.ravel()[:: values.size // _SAMPLE | 1].astype(np.float32))
    index, part = divmod(share * (len(ordered) - 1), 1)
    return float(np.interp(part, (0, 1), ordered[[int(index), min(int(index) + 1, len(ordered) - 1)]]))


def opened(mask: Mask, size: int) -> Mask:
    """Without whatever is thinner than `size`."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((size, size), np.uint8)) > 0


def parts_of(mask: Mask, min_area: float) -> list[Mask]:
    """Its connected parts, the largest first. The mask must be free of specks, since labels have 16 bits."""
    # This is several times as fast as OpenCV's labelling with statistics.
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4, ltype=cv2.CV_16U)
    areas = cv2.calcHist([labels], [0], None, [count], [0, count]).ravel()
    return [labels == label for label in np.argsort(-areas).tolist() if label and areas[label] >= min_area]


def means_by_brightness(luma: Image, *others: Image) -> list[NDArray[Any]]:
    """Of each, over every band of brightness that occurs."""
    band = (luma // 6).astype(np.intp)
    sizes = np.bincount(band)
    return [np.bincount(band, values)[sizes > 0] / sizes[sizes > 0] for values in (luma, *others)]


class Patch:
    """A part of a frame, at least 5 pixels thick. Each measure is made when it is first asked for.

    Differences of brightness are shares of the brightness around them, so that gain does not matter.
    """

    def __init__(self, image: Image, pixels: Mask) -> None:
        self.pixels = pixels
        x, y, self.width, self.height = cv2.boundingRect(pixels.view(np.uint8))
        self.window = np.s_[y : y + self.height, x : x + self.width]
        self._part = image[:, y : y + self.height, x : x + self.width]
        self._own = pixels[self.window]
        self.area = int(np.count_nonzero(self._own))
        # The patch's own outline says nothing of its texture.
        self._inner = cv2.erode(self._own.view(np.uint8), np.ones((5, 5), np.uint8)) > 0

    @cached_property
    def _colour(self) -> tuple[float, float, float]:
        # Blurred, because video keeps colour at half size, where it cannot follow the speckle.
        pixels = np.array([cv2.blur(plane, (5, 5))[self._inner] for plane in self._part])
        luma, u, v = pixels[:, :: 1 + pixels.shape[1] // 8000]
        tint = cv2.magnitude(u - 128.0, v - 128.0).ravel()
        # Colour flow and labels would pull the means away.
        usual = tint < 2 * quantile(tint, 0.5) + _GREY
        levels, *colours = means_by_brightness(luma[usual], u[usual], v[usual])
        usual_u, usual_v = (np.interp(np.arange(256), levels, colour).take(luma) for colour in colours)
        stray = cv2.magnitude(u - usual_u, v - usual_v)
        return (
            quantile(tint, 0.5),
            quantile(stray, 0.5),
            float(np.mean((stray.ravel() > _GREY) & (tint < _FLOW))),
        )

    @property
    def tint(self) -> float:
        """How strong its colour is."""
        return self._colour[0]

    @property
    def stray(self) -> float:
        """How far its colour is from the one that brightness predicts. A scanner tints by a table."""
        return self._colour[1]

    @property
    def foreign(self) -> float:
        """The share that has another colour, and one too dull for colour flow, as a photograph has."""
        return self._colour[2]

    @cached_property
    def _shades(self) -> NDArray[np.intp]:
        return np.bincount(self._part[0][self._inner], minlength=256)

    def shade(self, share: float) -> int:
        """The brightness that this share of it lies below."""
        return int(np.searchsorted(self._shades.cumsum(), share * self._shades.sum()))

    @property
    def paper(self) -> float:
        """The share of its commonest shade. Print and buttons are one shade, with ink on it."""
        return float(np.convolve(self._shades[16:], np.ones(5)).max() / self._shades.sum())

    @cached_property
    def is_on_black(self) -> bool:
        around = self._part[0][~self._own]
        return around.size > 0.1 * self._own.size and bool(np.mean(around < 20) > 0.7)

    @cached_property
    def _luma(self) -> Plane:
        return np.asarray(self._part[0], np.float32)

    @cached_property
    def _smooth(self) -> Plane:
        return np.asarray(cv2.GaussianBlur(self._luma, (0, 0), 2))

    @cached_property
    def _level(self) -> Plane:
        return np.asarray(self._smooth[self._inner] + 10)

    @cached_property
    def _slopes(self) -> tuple[Plane, Plane]:
        across, down = (cv2.Sobel(self._luma, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
        return np.asarray(across), np.asarray(down)

    @cached_property
    def grain(self) -> float:
        """The strength of its finest detail."""
        return quantile(np.abs(self._luma - self._smooth)[self._inner] / self._level, 0.5)

    @cached_property
    def relief(self) -> float:
        """The strength of the detail that is larger than speckle, and outlasts a scanner's smoothing."""
        broad = cv2.blur(self._smooth, (13, 13))
        return quantile(np.abs(self._smooth - broad)[self._inner] / self._level, 0.5)

    @cached_property
    def layering(self) -> float:
        """The share that changes more downwards than sideways. The beam is wider than the pulse is long."""
        dx, dy = self._slopes
        return float(np.mean((np.abs(dy) > np.abs(dx))[self._inner]))

    @cached_property
    def strokes(self) -> float:
        """The share that is as hard as the upright strokes of print."""
        return float(np.mean(np.abs(self._slopes[0][self._inner]) > 2.6 * self._level))

    @cached_property
    def unevenness(self) -> float:
        """Its steepest slopes over its usual ones. Things are smooth between their outlines."""
        slopes = cv2.Sobel(cv2.GaussianBlur(self._luma, (0, 0), 1), cv2.CV_32F, 1, 0)
        shares = np.abs(slopes)[self._inner] / self._level
        return quantile(shares, 0.95) / (quantile(shares, 0.5) + 1e-6)

    @cached_property
    def squareness(self) -> float:
        """The share of its slopes that run exactly across or down."""
        dx, dy = (np.abs(slopes[self._inner]) for slopes in self._slopes)
        is_square = np.minimum(dx, dy) < 0.12 * np.maximum(dx, dy)
        return float((dx + dy)[is_square].sum() / ((dx + dy).sum() + 1))

    def is_thinner(self, size: int) -> bool:
        return not cv2.erode(self._own.view(np.uint8), np.ones((size, size), np.uint8), borderValue=0).any()

    @cached_property
    def ruling(self) -> tuple[float, float]:
        """How well neighbouring slopes agree in direction, and the share that lies on upright outlines."""
        dx, dy = self._slopes
        xx, yy, xy = (cv2.blur(product, (9, 9))[self._inner] for product in (dx * dx, dy * dy, dx * dy))
        alignment = np.sqrt((xx - yy) ** 2 + 4 * xy**2) / (xx + yy + 1)
        return float(alignment.mean()), float(np.mean((xx > yy) & (alignment > 0.6)))


def _is_dim_room(patch: Patch) -> bool:
    """In poor light a camera's noise is as grainy as speckle, but it runs in no direction."""
    bright = patch.shade(0.95)
    return bright < _DIM and patch.layering < (0.52 if patch.stray < bright / _DIM else 0.65)


def _is_menu(patch: Patch) -> bool:
    """In a small video, a bar of buttons blurs into something like tissue."""
    if patch.paper < 0.09:
        return False
    if patch.area < 0.08 * patch.pixels.size and patch.grain > 0.065 and patch.unevenness > 6.3:
        return True
    if patch.paper < 0.11 or patch.layering > 0.66:
        return False
    are_icons = patch.paper > 0.14 and patch.grain > 0.07 and patch.area < 0.04 * patch.pixels.size
    is_bar = patch.width > 4 * patch.height or patch.squareness > 0.19
    return are_icons or (is_bar and patch.layering < 0.6 and patch.is_thinner(41))


def is_speckle(patch: Patch) -> bool:
    """Whether its texture alone shows it to be tissue, whatever lies around it."""
    if patch.shade(0.95) < 1.4 * patch.shade(0.05) or patch.paper > 0.25:
        return False
    # A filmed or taped screen has colour noise, which is forgiven if the layers are plain to see.
    is_layered = patch.tint < _STRONG_TINT and patch.layering > 0.58
    if patch.stray > min(0.08 * patch.tint, 0.9) + (1.2 if is_layered else 0.7):
        return False
    if patch.grain < 0.005 or patch.strokes >= 0.06 or patch.relief < _MIN_RELIEF or _is_dim_room(patch):
        return False
    # Speckle breaks up even a tendon's stripes, and is spread evenly, whereas blinds and boards are ruled.
    # Grey as pure as a scanner's earns the benefit of the doubt.
    most_aligned, most_uneven = (0.9, 9) if patch.stray < PURE else (0.8, 6)
    alignment, upright = patch.ruling
    if alignment > most_aligned or patch.unevenness > most_uneven or _is_menu(patch):
        return False
    # The layers of a radial scan run all the way round, but its speckle is plain to see.
    if patch.stray < 2 * PURE and patch.grain > 0.04 and patch.unevenness < 4.5:
        return upright < 0.45
    # Rib shadows are upright too; a scan shows itself then by the black around its field.
    return upright < (0.3 if patch.is_on_black else 0.2)


def may_be_echoes(patch: Patch) -> bool:
    """A milder test, for a patch whose place speaks for it. It passes scans that are smoothed or tiny."""
    if patch.paper > 0.25 or patch.shade(0.95) < max(1.4 * patch.shade(0.05), 40):
        return False
    if patch.stray > _MOST_STRAY + 0.07 * patch.tint or patch.grain > 0.22 or patch.strokes > 0.08:
        return False
    if patch.foreign > 0.2:
        return False
    # Colour flow bleeds into the tissue around it, which is forgiven if that is plainly speckled.
    if patch.stray > 1.5 + 0.07 * patch.tint and (
        patch.layering < 0.6 or patch.grain < 0.03 or patch.unevenness > 5.5
    ):
        return False
    # Colour is what tells most things from tissue, so a tinted patch has to show layers too.
    is_grey = patch.tint < _GREY
    if (
        _is_dim_room(patch)
        or _is_menu(patch)
        or (not is_grey and patch.layering < (0.45 if patch.grain > 0.025 else 0.55))
    ):
        return False
    return _MIN_RELIEF < patch.relief < 0.15 and patch.unevenness < (10 if is_grey else 7)
