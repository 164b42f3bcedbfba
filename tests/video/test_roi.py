from functools import cache

import av
import cv2
import numpy as np
import pytest

from sonoforge.tasks.media.scans.rectangle import locate_scan
from tests.video.makers import BLACK, BLUE, SIZE, WHITE, page, placed, rect_of, scan


def located(frame):
    location = locate_scan(cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb).transpose(2, 0, 1)[[0, 2, 1]])
    return location and location.box.rect(*SIZE)


def framed(picture, background=BLACK, at=(220, 50)):
    return next(placed([picture], page(background, "Scanning the liver"), at))


@pytest.mark.parametrize("background", [BLACK, WHITE, BLUE, (28, 28, 28)])
@pytest.mark.parametrize(("at", "size"), [((220, 50), (240, 200)), ((10, 140), (150, 120))])
@pytest.mark.parametrize("fan", [False, True])
def test_finds_the_scan_on_any_page(background, at, size, fan):
    assert located(framed(next(scan(1, 1, size, fan)), background, at)).iou(rect_of(at, size)) > 0.92


@pytest.mark.parametrize("tint", [(1.1, 0.8, 0.45), (0.5, 0.8, 1.1), (0.3, 0.3, 0.3)])
def test_tinted_and_dark_scans_are_scans(tint):
    picture = (next(scan(1, 1)) * tint).clip(0, 255).astype(np.uint8)
    assert located(framed(picture)).iou(rect_of((220, 50), (240, 200))) > 0.92


@pytest.mark.parametrize("band", [BLACK, (230, 60, 0)], ids=["fluid", "doppler"])
def test_a_band_across_the_scan_does_not_halve_it(band):
    picture = next(scan(1, 1))
    picture[70:120] = band
    assert located(framed(picture)).iou(rect_of((220, 50), (240, 200))) > 0.92


def test_a_colour_picture_beside_the_scan_is_left_out():
    colours = np.dstack([next(scan(seed, 1, (200, 200)))[..., 0] for seed in (2, 3, 4)])
    backdrop = next(placed([colours], page(BLACK), (20, 50)))
    assert located(backdrop) is None
    frame = next(placed(scan(1, 1), backdrop, (220, 50)))
    assert located(frame).iou(rect_of((220, 50), (240, 200))) > 0.92


@pytest.mark.parametrize("background", [BLACK, WHITE, BLUE])
@pytest.mark.parametrize("scale", [0.25, 0.5, 1.5])
def test_a_slide_full_of_text_is_no_scan(background, scale):
    sentence = "Place the probe between two ribs and look for the pleura. " * 4
    lines = [sentence[7 * row % 50 :] for row in range(24)]
    assert located(page(background, *lines, scale=scale)) is None


def test_blinds_are_no_scan():
    slats = 110 + 60 * np.sin(np.arange(270)[:, None] / 1.5 + np.arange(480) / 40)
    assert located(np.dstack([slats + 5, slats, slats - 5]).astype(np.uint8)) is None


@pytest.mark.parametrize(("saturation", "brightness"), [(1, 1), (0.35, 1), (1, 0.45)])
@pytest.mark.parametrize("at", [(10, 140), (160, 10), (320, 140)])
def test_a_scan_over_a_real_room_takes_in_none_of_it(shared, saturation, brightness, at):
    grading = brightness * (saturation * np.eye(3) + (1 - saturation) / 3)
    room = cv2.transform(real_frame(shared / "media/speech/w3c-keyboard.mp4", 12, SIZE), grading)
    picture = real_frame(shared / "media/ultrasound/lung-healthy.mpeg", 0, (150, 120))
    assert located(next(placed([picture], room, at))).iou(rect_of(at, (150, 120))) > 0.85


@cache
def real_frame(path, at_s, size):
    with av.open(str(path)) as container:
        container.seek(at_s * av.time_base)
        frame = next(frame for frame in container.decode(video=0) if frame.time >= at_s)
    return cv2.resize(frame.to_ndarray(format="rgb24"), size, interpolation=cv2.INTER_AREA)
