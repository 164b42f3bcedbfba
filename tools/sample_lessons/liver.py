"""The liver, with its vessels, a cyst, a rib and the diaphragm, under a curved probe."""

import math

import numpy as np

from tools.sample_lessons.scanner import Examination, ScannerState, Transducer
from tools.sample_lessons.tissue import Array, Plane, TissueSlice, ellipse, scatterers, texture

Point = tuple[float, float, float]

CYST: Point = (14, 46, 62)
CYST_RADIUS = 6.0
_SOFT, _FLUID = 0.35, 0.02
# Each branch: where it starts, where it ends, and its radius at the start.
_PORTAL_VEINS = (
    ((48, 18, 86), (-2, 21, 68), 6.0),
    ((10, 21, 72), (-34, 19, 48), 3.6),
    ((40, -10, 84), (36, 90, 88), 5.0),
    ((-16, -20, 44), (-8, 80, 40), 3.2),
    ((34, 30, 78), (-24, 34, 80), 4.2),
    ((30, 0, 70), (-20, 0, 56), 3.8),
)
_HEPATIC_VEINS = (
    ((-14, 36, 116), (-42, 6, 66), 5.6),
    ((-8, 50, 112), (-34, 44, 58), 5.0),
    ((0, 36, 116), (44, 2, 92), 5.0),
    ((-30, -14, 92), (-48, 60, 84), 4.0),
)


def _vessel(x: Array, y: Array, z: Array, trunk: Point, tip: Point, radius: float) -> Array:
    dx, dy, dz = (end - start for start, end in zip(trunk, tip, strict=True))
    x, y, z = x - trunk[0], y - trunk[1], z - trunk[2]
    part = np.clip((x * dx + y * dy + z * dz) / (dx**2 + dy**2 + dz**2), 0, 1)
    from_axis = np.sqrt((x - part * dx) ** 2 + (y - part * dy) ** 2 + (z - part * dz) ** 2)
    return np.asarray(from_axis - radius * (1 - 0.55 * part))


def phantom(plane: Plane, time_s: float, pressure: float) -> TissueSlice:
    # The wall moulds to the probe's face, and the liver glides under it with each breath.
    wall_z = plane.depth * (1 + 0.2 * pressure) + 0.8 * texture(plane.x / 16, plane.y / 30, plane.depth / 9)
    breath = math.sin(time_s * 1.4) * np.clip((wall_z - 20) / 2, 0, 1)
    x, y, z = plane.x - 1.2 * breath, plane.y, plane.z + 0.5 * breath

    speckle = scatterers(x / 0.6, y / 1.2, z / 0.36)
    tissue = TissueSlice(plane, speckle, np.exp(0.14 * texture(x / 3, y / 5, z / 2)), _SOFT)
    bent_x, bent_z = x + 2 * np.sin(z / 11), z + 2.5 * np.sin(x / 12)
    for tree, wall in ((_HEPATIC_VEINS, 0.8), (_PORTAL_VEINS, 4.2)):
        vessels = np.minimum.reduce([_vessel(bent_x, y, bent_z, *branch) for branch in tree])
        tissue.fill(vessels, 0.1, 0.24)
        tissue.outline(vessels - 0.7, wall, 0.7)
    cyst = np.sqrt((x - CYST[0]) ** 2 + (y - CYST[1]) ** 2 + (z - CYST[2]) ** 2) - CYST_RADIUS
    # Less than no loss stands in for the way a round cyst focuses the beam.
    tissue.fill(cyst, 0.03, _FLUID - 0.2)
    tissue.outline(cyst - 0.5, 4.5, 0.4)

    diaphragm = -ellipse(x - 22, z - 52 + 0.0012 * (y - 20) ** 2, 112, 84)
    tissue.fill(diaphragm, 0.6 * np.exp(0.5 * texture(x / 7, y / 9, diaphragm / 2.5)), 0.75)
    tissue.outline(diaphragm, 17 * np.exp(0.4 * texture(x / 9, y / 9, z / 9)), 1.4)

    sheets = texture(plane.x / 8, plane.y / 14, wall_z / 0.9)
    tissue.fill(wall_z - 21, 0.45 * np.exp(sheets), _SOFT)
    for depth, echo in ((0.8, 3.5), (7.5, 2.4), (13.5, 1.3), (21, 3.2)):
        tissue.outline(wall_z - depth, echo, 0.7)
    # The rib curves away on both sides, so its shadow narrows as the plane tilts off it.
    rib = ellipse(plane.y + 0.036 * (plane.x + 3) ** 2 + 0.5, plane.z - 17, 5, 4)
    tissue.fill(rib, 0.3, 4.6)
    tissue.outline(rib, 9 * (plane.z < 16), 0.8)
    return tissue


EXAMINATION = Examination(
    Transducer(width=58, radius=50, beams=320, step=0.34, compensation=0.335, tick=10),
    phantom,
    {
        "gain": lambda p: ScannerState(depth=138, x=4, y=20, gain_db=-16 + 19 * p),
        "depth": lambda p: ScannerState(depth=104 + 61 * p, x=-12, y=33, rock=3, gain_db=-1),
        "tilt": lambda p: ScannerState(depth=144, tilt=20 * p, rock=11 - 22 * p, gain_db=2),
        "zoom": lambda p: ScannerState(
            depth=180, y=CYST[1], gain_db=-1, zoom=4**p, zoom_at=(CYST[0], CYST[2])
        ),
    },
)
