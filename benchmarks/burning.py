"""Draws made-up patient headers on pictures, and says where the ink went."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONTS = Path("/usr/share/fonts/truetype")
_FAMILY_NAMES = "Abara Brandt Castillo Dubois Eze Fujii Gill Haddad Ivanova Li Müller Nguyen O'Neill Wójcik"
_GIVEN_NAMES = "Ada Bo Chiara Dmitri Eli Farah Gus Ilse Jo Kwame Lili Mary-Jane Priya Yusuf"
_CLINICS = ("St. Mary's Hospital", "RIVERSIDE IMAGING", "Klinikum Nord", "City Clinic, Ward 7")
_SETTINGS = "R4.5 G68 C17 A1 DR60 P2 MI0.9 TIS0.1 FR28 D9 Gn-3 C5-2 3.2MHz"
_COLOURS = ((255, 255, 0), (0, 255, 255), (80, 255, 80), (255, 170, 40))
# A header is drawn only where nine tenths of its ink differ from the picture by this many levels.
_CONTRAST = 25
# A faint header stands out by at least this many levels, and this many times the grain under it.
_FAINTEST, _OVER_GRAIN = 4, 3


@dataclass
class Header:
    opacity: np.ndarray
    """Of the letters, from 0 to 1, in a patch whose corner lies `at`."""
    at: tuple[int, int]
    ink: tuple[int, int, int]
    backing: str
    style: str

    @property
    def window(self):
        (left, top), (height, width) = self.at, self.opacity.shape
        return np.s_[top : top + height, left : left + width]

    def ground(self, picture):
        """The patch as it is before the letters go on."""
        patch = picture[self.window].astype(np.float32)
        cover = {
            "none": 0,
            "box": 1,
            "veil": 0.5,
            "shadow": np.roll(self.opacity, (1, 1), (0, 1))[..., None],
            "outline": cv2.dilate(self.opacity, np.ones((3, 3), np.uint8))[..., None],
        }[self.backing]
        return patch + cover * ((0 if max(self.ink) > 128 else 255) - patch)

    def burn(self, picture):
        ground, burned = self.ground(picture), picture.copy()
        burned[self.window] = np.rint(ground + self.opacity[..., None] * (np.array(self.ink) - ground))
        return burned

    def inked(self, picture):
        """The pixels that the letters cover by a quarter or more, and change by ten levels or more."""
        change = self.opacity * np.abs(np.array(self.ink) - self.ground(picture)).max(axis=2)
        pixels = np.zeros(picture.shape[:2], bool)
        pixels[self.window] = (self.opacity >= 0.25) & (change >= 10)
        return pixels


@dataclass
class FaintHeader(Header):
    """Lighter or darker than the picture by the same few levels all over, as a watermark is."""

    step: int = 0

    def burn(self, picture):
        burned = picture.copy()
        burned[self.window] = np.rint(picture[self.window] + self.step * self.opacity[..., None]).clip(0, 255)
        return burned

    def inked(self, picture):
        """The pixels that the letters cover by a quarter or more, and change at all."""
        pixels = (self.burn(picture) != picture).any(axis=2)
        pixels[self.window] &= self.opacity >= 0.25
        return pixels


@cache
def faces():
    return [str(path) for path in sorted(FONTS.rglob("*.ttf")) if "Math" not in path.name]


def header_for(picture, random, in_colour):
    """A header that fits this RGB picture and can be seen on it."""
    while True:
        header = _drafted(picture, random, in_colour)
        contrast = np.abs(np.array(header.ink) - header.ground(picture)).max(axis=2)[header.opacity >= 0.25]
        if np.quantile(contrast, 0.1) >= _CONTRAST:
            return header


def faint_header_for(picture, random, in_colour):
    """A header of less contrast than `header_for` draws, which can be read once the contrast is raised."""
    while True:
        draft = _drafted(picture, random, in_colour)
        step = int(random.integers(_FAINTEST, _CONTRAST) * random.choice([-1, 1]))
        style = f"{draft.style.partition(', ink')[0]}, {step:+} levels"
        header = FaintHeader(draft.opacity, draft.at, draft.ink, "none", style, step)
        before, after = (each[header.window][..., 1] for each in (picture, header.burn(picture)))
        change = np.median(cv2.absdiff(before, after)[header.opacity >= 0.25])
        grain = cv2.absdiff(before, cv2.medianBlur(before, 7)).mean()
        if change >= max(_FAINTEST, _OVER_GRAIN * grain):
            return header


def _drafted(picture, random, in_colour):
    height, width, _ = picture.shape
    smallest, largest = (14, 64) if max(height, width) > 1500 else (10, 32)
    while True:
        size = round(np.exp(random.uniform(np.log(smallest), np.log(largest))))
        opacity, style = _lettering(random, size)
        room = width - opacity.shape[1], height - opacity.shape[0]
        if min(room) < 0 or opacity.size > 0.12 * width * height:
            continue
        place = str(random.choice(["corner", "edge", "anywhere", "brightest"], p=[0.35, 0.15, 0.3, 0.2]))
        backing = str(random.choice(["none", "box", "veil", "shadow", "outline"], p=[0.72, *[0.07] * 4]))
        ink, at = _ink(random, in_colour), _corner(picture, random, place, room)
        return Header(opacity, at, ink, backing, f"{style}, ink {ink}, {place}, backing {backing}")


def _lines(random):
    def pick(words):
        return str(random.choice(words.split()))

    def date():
        year, month, day = (int(random.integers(*span)) for span in ((1940, 2026), (1, 13), (1, 29)))
        return pick(f"{year}-{month:02}-{day:02} {day:02}/{month:02}/{year} {day}.{month}.{year}")

    if random.random() < 0.1:
        return [str(row) for row in random.choice(_SETTINGS.split(), random.integers(3, 7), replace=False)]
    name = pick(_FAMILY_NAMES) + str(random.choice([", ", "^", " "])) + pick(_GIVEN_NAMES)
    others = [
        str(random.choice(["", "ID ", "MRN: ", "#"])) + str(random.integers(10**5, 10**9)),
        str(random.choice(["", "DOB ", "* "])) + date() + str(random.choice(["", "  F", " M", "   41Y"])),
        str(random.choice(_CLINICS)),
        f"{date()} {random.integers(24):02}:{random.integers(60):02}",
    ]
    lines = [name.upper() if random.random() < 0.6 else name, *others[: random.integers(5)]]
    return ["   ".join(lines[:2]), *lines[2:]] if random.random() < 0.2 else lines


def _lettering(random, size):
    lines, face = _lines(random), str(random.choice(faces()))
    pitch, is_smooth, is_turned = random.uniform(0.95, 1.6), random.random() < 0.85, random.random() < 0.05
    font, is_flush_right = ImageFont.truetype(face, size), random.random() < 0.25
    width = round(max(map(font.getlength, lines))) + 2 * size
    page = Image.new("L", (width, round((len(lines) * pitch + 2) * size)))
    pen = ImageDraw.Draw(page)
    pen.fontmode = "L" if is_smooth else "1"
    for row, line in enumerate(lines):
        left = width - size - font.getlength(line) if is_flush_right else size
        pen.text((round(left), round((0.5 + row * pitch) * size)), line, 255, font)
    opacity = np.pad(np.asarray(page.crop(page.getbbox()), np.float32) / 255, 3)
    style = f"{Path(face).stem} {size} px, {len(lines)} lines{', turned' * is_turned}"
    return np.ascontiguousarray(np.rot90(opacity, int(is_turned))), style


def _ink(random, in_colour):
    if in_colour and random.random() < 0.2:
        return _COLOURS[random.integers(len(_COLOURS))]
    greys = [255, random.integers(150, 240), random.integers(15, 90), 0]
    return (int(random.choice(greys, p=[0.35, 0.25, 0.2, 0.2])),) * 3


def _corner(picture, random, place, room):
    """Where the patch's top left corner goes. `room` is how far right and down it may."""
    anywhere = [int(random.integers(side + 1)) for side in room]
    inset = [round(side * random.uniform(0, 0.04)) for side in room]
    at_edge = [int(random.choice([gap, side - gap])) for gap, side in zip(inset, room, strict=True)]
    if place == "brightest":
        patch = picture.shape[1] - room[0], picture.shape[0] - room[1]
        means = cv2.blur(picture[..., 1], patch, anchor=(0, 0))[: room[1] + 1, : room[0] + 1]
        return cv2.minMaxLoc(means)[3]
    return tuple({"corner": at_edge, "edge": (anywhere[0], at_edge[1]), "anywhere": anywhere}[place])
