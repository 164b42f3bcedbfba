"""Forms a B-mode picture, with colour Doppler and a depth ruler, from a phantom and a probe's pose."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tools.sample_lessons.tissue import Array, Plane, TissueSlice, texture

_DYNAMIC_RANGE_DB = 54
_WHITE_DB = 21
_NOISE_FLOOR = 0.02
_DOPPLER_STEER = math.radians(-18)


@dataclass(frozen=True)
class Transducer:
    width: float
    """The width of the face, along its curve."""
    radius: float | None
    """The radius of the face; None for a linear probe."""
    beams: int
    step: float
    """The distance between samples along a beam."""
    compensation: float
    """Time-gain compensation, in dB per mm."""
    tick: float
    """The distance between the ruler's marks."""

    def to_plane(self, along: Array, depth: Array) -> tuple[Array, Array]:
        if self.radius is None:
            return along, depth
        angle, reach = along / self.radius, depth + self.radius
        return reach * np.sin(angle), reach * np.cos(angle) - self.radius

    def to_beams(self, across: Array, down: Array) -> tuple[Array, Array]:
        if self.radius is None:
            return across, down
        down = down + self.radius
        return np.arctan2(across, down) * self.radius, np.hypot(across, down) - self.radius

    @property
    def top(self) -> float:
        """The depth of the face's ends, which on a curved probe lie above its middle."""
        return self.radius * (math.cos(self.width / 2 / self.radius) - 1) if self.radius else 0


@dataclass(frozen=True)
class ScannerState:
    """All that the operator controls. Lengths are millimetres and angles degrees."""

    depth: float
    x: float = 0
    y: float = 0
    rotation: float = 0
    tilt: float = 0
    """Out of the scan plane."""
    rock: float = 0
    """Within the scan plane."""
    pressure: float = 0
    """From 0 to 1, like `colour`."""
    colour: float = 0
    gain_db: float = 0
    zoom: float = 1
    zoom_at: tuple[float, float] = (0, 0)
    """The point (across, down) that zooming moves towards the middle."""

    @property
    def axes(self) -> Array:
        """Columns: across the plane, out of it, and down it."""
        turn = Rotation.from_euler("ZXY", (self.rotation, -self.tilt, self.rock), degrees=True)
        return np.asarray(turn.as_matrix(), np.float32)


@dataclass(frozen=True)
class Examination:
    probe: Transducer
    phantom: Callable[[Plane, float, float], TissueSlice]
    """Gives the tissue in a plane, at a time and under a pressure."""
    manoeuvres: dict[str, Callable[[float], ScannerState]]
    """Each gives the scanner's state for its progress, from 0 to 1."""


def scan(exam: Examination, view: ScannerState, time_s: float, size: tuple[int, int]) -> Array:
    """An RGB picture of the given width and height."""
    probe, (width, height) = exam.probe, size
    tissue = exam.phantom(_plane(probe, view), time_s, view.pressure)

    pixel = (view.depth - probe.top) / height / view.zoom
    middle = np.array([0, (view.depth + probe.top) / 2])
    middle += (view.zoom_at - middle) * (1 - 1 / view.zoom**2)
    across = ((np.arange(width) - width / 2) * pixel + middle[0]).astype(np.float32)
    down = ((np.arange(height) - height / 2) * pixel + middle[1]).astype(np.float32)
    along, depth = probe.to_beams(*np.meshgrid(across, down))
    beam, sample = (along / probe.width + 0.5) * (probe.beams - 1), depth / probe.step

    grey = cv2.remap(_b_mode(tissue, probe, view.gain_db), beam, sample, cv2.INTER_CUBIC)
    picture = cv2.cvtColor(np.clip(grey * 255, 0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    if view.colour:
        towards_probe = -float(view.axes[1] @ (math.sin(_DOPPLER_STEER), 0, math.cos(_DOPPLER_STEER)))
        shift = cv2.remap(tissue.flow, beam, sample, cv2.INTER_LINEAR) * towards_probe * 1.7
        picture = cv2.addWeighted(_colour(picture, shift, time_s), view.colour, picture, 1 - view.colour, 0)
    for index, mark in enumerate(np.arange(0, view.depth, probe.tick)):
        row = round((mark - down[0]) / pixel)
        cv2.line(picture, (width - (7 if index % 2 else 13), row), (width - 3, row), (225, 225, 225), 2)
    return picture


def _plane(probe: Transducer, view: ScannerState) -> Plane:
    along, depth = np.meshgrid(
        np.linspace(-probe.width / 2, probe.width / 2, probe.beams, dtype=np.float32),
        np.arange(0, view.depth, probe.step, dtype=np.float32),
    )
    across, down = probe.to_plane(along, depth)
    x, y, z = (row[0] * across + row[2] * down for row in view.axes)
    return Plane(x + view.x, y + view.y, z, depth, probe.step)


def _b_mode(tissue: TissueSlice, probe: Transducer, gain_db: float) -> Array:
    # Echoes are summed with their phases before detection: speckle is their interference.
    signal = cv2.GaussianBlur(tissue.speckle * tissue.echo[..., None], (0, 0), sigmaX=1.5, sigmaY=0.7)
    power = cv2.GaussianBlur((signal**2).sum(axis=2), (0, 0), sigmaX=1.0, sigmaY=0.7) * 5
    lost_db = np.cumsum(tissue.loss - probe.compensation, axis=0) * probe.step
    reaching = cv2.GaussianBlur(10 ** (-lost_db / 10), (0, 0), sigmaX=2.5, sigmaY=0.1)
    level_db = 10 * np.log10(power * reaching + _NOISE_FLOOR**2) + gain_db
    return np.asarray(np.clip(1 + (level_db - _WHITE_DB) / _DYNAMIC_RANGE_DB, 0, 1) ** 1.7, np.float32)


def _colour(picture: Array, shift: Array, time_s: float) -> Array:
    """Red towards the probe and blue away from it, within a steered box."""
    height, width = shift.shape
    lean = math.tan(_DOPPLER_STEER) * height / width
    corners = [(x + (y - 0.55) * lean, y) for x, y in ((0.2, 0.3), (0.8, 0.3), (0.8, 0.8), (0.2, 0.8))]
    box = (np.array(corners) * (width, height)).astype(np.int32)
    in_box = cv2.fillPoly(np.zeros(shift.shape, np.uint8), [box], (1,))
    columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    jitter = texture(columns / 11, rows / 5, np.full_like(rows, time_s * 8))
    speed = np.abs(shift) * (1 + 0.16 * jitter)
    ramp = ((90, 205, 250, 255), (0, 10, 90, 220), (0, 5, 15, 70))
    red = np.stack([np.interp(speed, (0.05, 0.35, 0.7, 1.1), channel) for channel in ramp], axis=2)
    hue = np.where(shift[..., None] > 0, red, red[..., ::-1])
    shown = (in_box > 0) & (speed > 0.07 + 0.04 * np.abs(jitter))
    coloured = np.where(shown[..., None], hue, picture).astype(np.uint8)
    return cv2.polylines(coloured, [box], True, (110, 220, 130), 2, cv2.LINE_AA)
