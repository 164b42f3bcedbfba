"""Finds ultrasound tissue in one frame.

Tissue has one hue and is grainy all over. Cards and slides are flat between sharp edges, and camera
pictures are many-coloured, and smooth between their outlines.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sonoforge.tasks.media.decoding.frames import Image

Mask = NDArray[np.bool_]

# Luma range within 3 x 3 pixels: below the first a pixel is flat, above the second it is lettering.
_FLAT = 2
_STEEP = 110
_MIN_AREA = 0.012
_SMALL_AREA = 0.05
_STRONG_TINT = 15
_PURE = 0.15
_DIM = 45


class Tissue(NamedTuple):
    certain: Mask
    """Patches large enough to be judged, and judged to be tissue."""
    possible: Mask
    """All that has the hue and the texture."""
    in_hue: Mask
    flat: Mask
    seams: Mask
    """Long, straight, sharp edges, such as those of an inset."""
    is_doubtful: bool
    """Small, ragged and not quite grey: an inset of a heart may be so, and so may part of a room."""


class _Patch(NamedTuple):
    pixels: Mask
    in_hue: Mask
    tint: float
    stray: float
    """How far its colour strays from the one that brightness predicts."""


def find_tissue(image: Image) -> Tissue | None:
    luma = image[0]
    spread = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    flat = spread < _FLAT
    textured = (_count(~flat, (5, 5)) > 0.7 * 25) & (spread < _STEEP)
    if np.count_nonzero(textured) < _MIN_AREA * textured.size:
        return None
    upright = cv2.transpose(_seams(np.array([cv2.transpose(plane) for plane in image])))
    seams = cv2.bitwise_or(_seams(image), upright) > 0
    textured &= ~seams
    found: list[_Patch] = []
    hues = _hues(image, textured)
    for in_hue in hues:
        possible = opened(textured & in_hue, 7)
        patches = _speckled_patches(image, possible, in_hue)
        # A small part of a room may pass for tissue, but then most of what has its hue does not.
        tinted = possible & ~hues[0]
        if sum(np.count_nonzero(tinted & patch.pixels) for patch in patches) >= 0.4 * np.count_nonzero(
            tinted
        ):
            found += patches
    if not found:
        return None
    # The likeliest patch sets the colours. A pale or dim room is nearly grey too, but not in the same way.
    best = max(found, key=lambda patch: np.count_nonzero(patch.pixels) / (1 + patch.stray))
    in_hue = best.in_hue & _in_palette(image, best)
    certain = best.pixels.copy()
    for patch in found:
        is_as_pure = patch.stray < 2 * best.stray + _PURE
        if patch.in_hue is best.in_hue and is_as_pure and in_hue[patch.pixels].mean() > 0.8:
            certain |= patch.pixels
    _, _, width, height = cv2.boundingRect(certain.view(np.uint8))
    is_grey = best.tint < 2 and best.stray < _PURE
    is_slight = np.count_nonzero(certain) < min(2 * _SMALL_AREA * certain.size, 0.6 * width * height)
    possible = opened(textured & in_hue, 7) | certain
    return Tissue(certain, possible, in_hue, flat, seams, bool(is_slight and not is_grey))


def _in_palette(image: Image, patch: _Patch) -> Mask:
    """The pixels that have the colour which this patch has at their brightness."""
    luma, u, v = (cv2.blur(plane, (3, 3)) for plane in image)
    shades = luma[patch.pixels]
    levels, *colours = _means_by_brightness(shades, u[patch.pixels], v[patch.pixels])
    offsets = []
    for plane, colour in zip((u, v), colours, strict=True):
        # Every tint begins at a neutral black.
        table = np.interp(np.arange(256), [-1, *levels], [128, *colour])
        offsets.append(plane - cv2.LUT(luma, table.astype(np.float32)))
    offset = cv2.magnitude(*offsets)
    # The colour of the brightest echoes is known least, since they are too steep to be in the patch.
    slack = 1.2 + 0.03 * np.maximum(np.arange(256, dtype=np.float32) - quantile(shades, 0.5), 0)
    return np.asarray(offset < cv2.LUT(luma, slack + 1.5 * quantile(offset[patch.pixels], 0.8)))


def _means_by_brightness(luma: Image, *others: Image) -> list[NDArray[Any]]:
    """Of each, over every band of brightness that occurs."""
    band = (luma // 6).astype(np.intp)
    sizes = np.bincount(band)
    return [np.bincount(band, values)[sizes > 0] / sizes[sizes > 0] for values in (luma, *others)]


def quantile(values: NDArray[Any], share: float) -> float:
    """NumPy's, several times as fast: it sorts floats with vector instructions, and selects without."""
    ordered = np.sort(values.astype(np.float32), axis=None)
    index, part = divmod(share * (len(ordered) - 1), 1)
    return float(np.interp(part, (0, 1), ordered[[int(index), min(int(index) + 1, len(ordered) - 1)]]))


def opened(mask: Mask, size: int) -> Mask:
    """Without whatever is thinner than `size`."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((size, size), np.uint8)) > 0


def _count(mask: Mask, size: tuple[int, int]) -> NDArray[np.float32]:
    """Of the pixels that are set around each."""
    return np.asarray(cv2.boxFilter(mask.view(np.uint8), -1, size, normalize=False), np.float32)


def _seams(image: Image) -> Image:
    """The horizontal ones, as ones among zeros."""
    step = np.zeros(image.shape[1:], np.uint8)
    for plane in image:
        step[1:-1] = cv2.add(step[1:-1], cv2.absdiff(plane[2:], plane[:-2]))
    beside = np.maximum(np.roll(step, 2, axis=0), np.roll(step, -2, axis=0))
    sharp = step > 1.5 * beside.astype(np.float32) + 4
    runs = _count(sharp, (41, 1)) > 0.6 * 41
    # Drawn on past its ends, to bridge stretches where both sides happen to be equally bright.
    return np.asarray(cv2.dilate(runs.view(np.uint8), np.ones((1, 61), np.uint8)), np.uint8)


def _hues(image: Image, textured: Mask) -> list[Mask]:
    """The pixels that are grey, and those that fit the commonest tint."""
    luma = image[0].astype(np.float32)
    u, v = image[1].astype(np.float32) - 128, image[2].astype(np.float32) - 128
    chroma = cv2.magnitude(u, v)
    grey = chroma < 4 + 0.04 * luma
    coloured = textured & ~grey
    if np.count_nonzero(coloured) < _MIN_AREA / 2 * coloured.size:
        return [grey]
    angles = np.arctan2(v[coloured], u[coloured])
    counts, edges = np.histogram(angles, 24, (-np.pi, np.pi))
    peak = edges[np.argmax(counts + np.roll(counts, 1) / 2 + np.roll(counts, -1) / 2)] + np.pi / 24
    near = angles[np.cos(angles - peak) > 0.9]
    hue = float(np.arctan2(np.sin(near).sum(), np.cos(near).sum()))
    along = u * np.float32(np.cos(hue)) + v * np.float32(np.sin(hue))
    return [grey, grey | (along > 0.95 * chroma)]


def _speckled_patches(image: Image, possible: Mask, in_hue: Mask) -> list[_Patch]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(possible.view(np.uint8), connectivity=4)
    patches = []
    for label in range(1, count):
        x, y, w, h, area = stats[label]
        if area < _MIN_AREA * possible.size or min(w, h) < 20:
            continue
        window = np.s_[y : y + h, x : x + w]
        patch = labels[window] == label
        around = image[0][window][~patch]
        on_black = around.size > 0.1 * patch.size and bool(np.mean(around < 20) > 0.7)
        part = image[:, y : y + h, x : x + w]
        # The patch's own outline says nothing of its texture.
        inner = cv2.erode(patch.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        # Blurred, because video keeps colour at half size, where it cannot follow the speckle.
        tint, stray = _colour(np.array([cv2.blur(plane, (5, 5))[inner] for plane in part]))
        # A scan fills its field, or shines out of black. Hair, cloth and shadows give small, ragged patches.
        shines = on_black and quantile(part[0][inner], 0.95) > _DIM
        is_ragged = area < _SMALL_AREA * possible.size and patch.mean() < 0.75
        is_scrap = is_ragged and stray > _PURE and not shines
        if not is_scrap and _is_speckle(part[0], inner, on_black, tint, stray):
            patches.append(_Patch(labels == label, in_hue, tint, stray))
    return patches


def _is_speckle(plane: Image, inner: Mask, on_black: bool, tint: float, stray: float) -> bool:
    counts = np.bincount(plane[inner], minlength=256)
    dark, bright = np.searchsorted(counts.cumsum(), np.array([0.05, 0.95]) * counts.sum())
    # Print is one shade of paper, with ink on it.
    paper = np.convolve(counts[16:], np.ones(5)).max() / counts.sum()
    if bright < 1.4 * dark or paper > 0.25:
        return False

    luma = plane.astype(np.float32)
    dx, dy = cv2.Sobel(luma, cv2.CV_32F, 1, 0), cv2.Sobel(luma, cv2.CV_32F, 0, 1)
    # The beam is wider than the pulse is long, so a scan is blurred sideways. It has neither the
    # upright outlines of a room nor the hard strokes of print.
    is_layered = np.mean((np.abs(dy) > np.abs(dx))[inner]) > 0.58
    smooth = cv2.GaussianBlur(luma, (0, 0), 2)
    level = smooth[inner] + 10
    grain = quantile(np.abs(luma - smooth)[inner] / level, 0.5)
    # A filmed or taped screen has colour noise, which is forgiven if the layers are plain to see.
    allowed = min(0.08 * tint, 0.9) + (1.2 if is_layered and tint < _STRONG_TINT else 0.7)
    if grain < 0.005 or stray > allowed:
        return False
    hard_strokes = np.mean(np.abs(dx[inner]) > 2.6 * level)
    xx, yy, xy = (cv2.blur(product, (9, 9))[inner] for product in (dx * dx, dy * dy, dx * dy))
    alignment = np.sqrt((xx - yy) ** 2 + 4 * xy**2) / (xx + yy + 1)
    upright = np.mean((xx > yy) & (alignment > 0.6))
    # Speckle breaks up even a tendon's stripes, and is spread evenly. Blinds and boards are ruled, and
    # things are smooth between their outlines. Grey as pure as a scanner's earns the benefit of the doubt.
    slopes = np.abs(cv2.Sobel(cv2.GaussianBlur(luma, (0, 0), 1), cv2.CV_32F, 1, 0))[inner] / level
    usual, steepest = quantile(slopes, 0.5), quantile(slopes, 0.95)
    most_aligned, most_uneven = (0.9, 9) if stray < _PURE else (0.8, 6)
    if alignment.mean() > most_aligned or steepest > most_uneven * usual:
        return False
    # Rib shadows are upright too; a scan shows itself then by the black around its field.
    return bool(hard_strokes < 0.06 and upright < (0.3 if on_black else 0.2))


def _colour(pixels: Image) -> tuple[float, float]:
    """How strong the colour is, and how far it strays from the one that brightness predicts.

    A scanner tints by a table, so in its picture colour follows from brightness.
    """
    if not pixels.size:
        return np.nan, np.nan
    luma, u, v = pixels[:, :: 1 + pixels.shape[1] // 8000]
    levels, *colours = _means_by_brightness(luma, u, v)
    usual_u, usual_v = (np.interp(np.arange(256), levels, colour).take(luma) for colour in colours)
    tint, stray = cv2.magnitude(u - 128.0, v - 128.0), cv2.magnitude(u - usual_u, v - usual_v)
    return quantile(tint, 0.5), quantile(stray, 0.5)
