"""The carotid artery and jugular vein, which run along y, under a linear probe."""

import math

import numpy as np

from tools.sample_lessons.scanner import Examination, ScannerState, Transducer
from tools.sample_lessons.tissue import Plane, TissueSlice, ellipse, scatterers, texture

ARTERY_DEPTH = 20.0
VEIN_X, VEIN_DEPTH = -10.6, 15.8
_SOFT, _BLOOD = 0.7, 0.1


def _pulse(time_s: float) -> float:
    """A quick upstroke and a slow run-off, 70 times a minute."""
    phase = time_s * 70 / 60 % 1 / 0.16
    return phase**2 * math.exp(2 - 2 * phase)


def phantom(plane: Plane, time_s: float, pressure: float) -> TissueSlice:
    pulse, breath = _pulse(time_s), math.sin(time_s * 1.5)
    x, y = plane.x * (1 - 0.04 * pressure), plane.y
    z = plane.z * (1 + 0.16 * pressure + 0.005 * breath) + 0.35 * np.sin(y / 13)

    # The artery's own pressure keeps it round while the tissue around it is squeezed.
    artery_z = (z - ARTERY_DEPTH) / (1 + 0.13 * pressure)
    from_axis = np.hypot(x, artery_z)
    artery = from_axis - 3.7 - 0.25 * pulse
    vein_height = (4.1 + 0.2 * breath) * (1 - 0.97 * pressure)
    vein_x = x - VEIN_X
    vein_z = z - VEIN_DEPTH + 1.3 * pressure - 0.018 * vein_x**2 + 0.08 * vein_x + 0.3
    vein = np.maximum(ellipse(vein_x, vein_z, 6.8, vein_height), 1 - artery)

    # From here on x and z say where the tissue lay at rest, so that its speckle moves with it.
    push = 0.25 * pulse * 3.7 / np.maximum(from_axis, 3.7) ** 2
    closing = np.exp(-((vein_x / 7.5) ** 2) - np.abs(vein_z) / 14) * np.tanh(vein_z / (vein_height + 0.3))
    x, z = x - push * x, z - push * artery_z + 0.75 * (4.1 - vein_height) * closing

    warped = z + 0.7 * texture(x / 7, y / 16, z / 6)
    sheets = texture(x / 3.2, y / 7, warped / 0.55)
    fibres = np.maximum(texture(x / 1.3, y / 14, (warped + 0.05 * y) / 0.4) - 0.35, 0)
    muscle = 0.26 + 1.5 * fibres
    speckle = scatterers(x / 0.24, y / 0.3, z / 0.12)
    tissue = TissueSlice(plane, speckle, 0.9 * np.exp(1.15 * sheets), _SOFT)

    tissue.fill(warped - 3.8, 0.45 * np.exp(sheets), _SOFT)
    for outline in (
        ellipse(x + 11, warped - 7.6, 22, 3.5),  # sternocleidomastoid
        ellipse(x - 20, warped - 9.2 + 0.12 * (x - 20), 12, 2.2),  # strap muscles
        ellipse(x - 5, warped - 29.5, 9, 3.4),  # longus colli
        ellipse(x + 19, warped - 26.5, 10, 4.6),  # scalenes
    ):
        tissue.fill(outline, muscle, _SOFT)
        tissue.outline(outline, 3.2 * np.exp(0.7 * sheets), 0.28)
    thyroid = ellipse(x - 14.5, warped - 18.6 + 0.15 * (x - 14), 9.8, 6.2)
    tissue.fill(thyroid, 1.15, _SOFT)
    tissue.outline(thyroid, 2, 0.25)
    for barrier in (ellipse(x - 31, z - 21, 8.5, 9), ellipse(x - 2, warped - 38.5, 15, 5)):  # trachea, spine
        tissue.fill(barrier, 0.5, 3.6)
        tissue.outline(barrier, 7 * np.exp(0.6 * sheets), 0.45)
    tissue.fill(plane.depth - 1.1, 2.6, _SOFT)

    tissue.fill(vein, 0.05, _BLOOD)
    tissue.outline(vein - 0.15, 3.2, 0.22)
    tissue.fill(artery - 0.6, 0.25, _SOFT)
    tissue.fill(artery, 0.035, _BLOOD)
    tissue.outline(artery, 1.1, 0.13)
    tissue.outline(artery - 0.8, 5, 0.3)
    profile = np.maximum(1 - (from_axis / (3.8 + 0.25 * pulse)) ** 3, 0)
    tissue.flow += profile * (0.45 + 0.75 * pulse) - 0.25 * np.clip(-vein, 0, 1)
    return tissue


EXAMINATION = Examination(
    Transducer(width=45, radius=None, beams=300, step=0.1, compensation=0.64, tick=5),
    phantom,
    {
        "slide": lambda p: ScannerState(depth=36, x=16 * (1 - p), y=-14),
        "press": lambda p: ScannerState(depth=36, x=-8, y=6, pressure=p),
        # The artery lengthens mostly in the last degrees, so the hand slows down for them.
        "rotate": lambda p: ScannerState(depth=36, y=24, rotation=90 * (1 - (1 - p) ** 1.6), gain_db=2),
        "doppler": lambda p: ScannerState(
            depth=36, y=-30, rotation=90, rock=-9, colour=min(p * 4, 1), gain_db=-1
        ),
    },
)
