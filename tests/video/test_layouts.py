"""Scans on real screens: beside a camera, in several panels, with traces, smoothed, or only seeming to be."""

import cv2
import numpy as np
import pytest

from benchmarks import screens
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.media.scans.scenes import find_shots
from sonoforge.tasks.media.scans.survey import SceneSurvey
from tests.video.makers import BLACK, SIZE, WHITE, page, placed, rect_of, scan
from tests.video.opening import FAULTS
from tests.video.test_roi import real_frame


def placement(*frames):
    survey = SceneSurvey()
    for frame in frames:
        survey.add(cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb).transpose(2, 0, 1)[[0, 2, 1]])
    return survey.placement()


def screen(*pictures, background=BLACK):
    frame = page(background, "Gain 54")
    for picture, at in pictures:
        frame = next(placed([picture], frame, at))
    return frame


def sector(seed, size):
    return next(scan(seed, 1, size, fan=True))


def spectrum(tint):
    """Five streaked beats on a baseline, 380 by 70 pixels."""
    streaks = cv2.GaussianBlur(np.random.default_rng(1).normal(size=(70, 380)), (0, 0), 1, sigmaY=5)
    heights = 8 + 55 * np.maximum(np.sin(np.arange(380) / 12), 0)
    waves = (np.arange(70)[::-1, None] < heights) * (130 + 35 * streaks / streaks.std())
    waves[-2:] = 200
    return (waves[..., None] * tint).clip(0, 255).astype(np.uint8)


def holds(roi, at, size):
    return roi.shared_area(rect_of(at, size)) > 0.95 * rect_of(at, size).area


@pytest.mark.parametrize("background", [BLACK, WHITE])
def test_every_panel_is_kept_and_named(background):
    places, size = [(110, 10), (280, 10), (110, 140), (280, 140)], (150, 120)
    found = placement(
        screen(*((sector(seed, size), at) for seed, at in enumerate(places)), background=background)
    )
    assert found.roi.iou(rect_of((110, 10), (320, 250))) > 0.85
    assert [sum(panel.rect.iou(rect_of(at, size)) > 0.7 for panel in found.panels) for at in places] == [
        1
    ] * 4
    assert not any(panel.is_trace for panel in found.panels)


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.2, 0.9, 0.3)])
def test_a_spectral_trace_is_kept_in_any_tint(tint):
    found = placement(screen((sector(1, (170, 130)), (160, 20)), (spectrum(tint), (50, 180))))
    assert holds(found.roi, (160, 20), (170, 130))
    assert [holds(panel.rect, (50, 180), (380, 70)) for panel in found.panels if panel.is_trace] == [True]


def test_a_trace_that_is_shown_briefly_is_kept():
    plain = screen((sector(1, (170, 130)), (160, 20)))
    traced = next(placed([spectrum((1, 1, 1))], plain, (50, 180)))
    assert holds(placement(*[plain] * 27, *[traced] * 3).roi, (50, 180), (380, 70))
    assert not holds(placement(*[plain] * 29, traced).roi, (50, 180), (380, 70))


def test_an_m_mode_sweep_is_a_trace():
    lines = np.repeat(next(scan(2, 1, (40, 140)))[:, 5:6], 380, axis=1)
    sweep = cv2.addWeighted(lines, 0.7, next(scan(3, 1, (380, 140))), 0.4, 0)
    found = placement(screen((sector(1, (120, 90)), (180, 10)), (sweep, (50, 115))))
    assert holds(found.roi, (180, 10), (120, 90))
    assert [panel.is_trace for panel in found.panels] == [True, False]


def test_a_dim_room_with_a_face_is_no_scan():
    path = FAULTS / "dim-room.mp4"
    assert [scene.is_scan for scene in find_shots(path, probe(path)).scenes] == [False]


def test_fast_pans_are_cut_only_where_the_view_changes():
    path = FAULTS / "pans.mp4"
    assert [scene.start_s for scene in find_shots(path, probe(path)).scenes] == [0, 1.25]


@pytest.mark.parametrize("name", ["clip-1", "clip-4"])
@pytest.mark.parametrize("blur", [2, 4])
def test_a_smoothed_echo_is_a_scan(shared, name, blur):
    whole = real_frame(shared / f"media/panels/{name}.mp4", 1, (480, 480))
    echo = whole[:235, :230] if name == "clip-1" else whole[:, :240]
    smoothed = cv2.GaussianBlur(cv2.resize(echo, (260, 230), interpolation=cv2.INTER_AREA), (0, 0), blur)
    assert holds(placement(screen((smoothed, (120, 20)))).roi, (150, 50), (190, 160))


def test_a_monitor_that_is_filmed_in_a_room_is_no_scan(shared):
    room = real_frame(shared / "media/speech/w3c-keyboard.mp4", 12, SIZE)
    picture = real_frame(shared / "media/ultrasound/lung-healthy.mpeg", 0, (150, 120))
    assert placement(next(placed([picture], room, (20, 60))))
    glaring = cv2.copyMakeBorder(picture, 15, 15, 25, 25, cv2.BORDER_CONSTANT) // 5 * 4 + np.uint8(25)
    corners = np.float32([(0, 0), (200, 0), (200, 150), (0, 150)])
    view = cv2.getPerspectiveTransform(corners, np.float32([(25, 45), (205, 65), (200, 200), (20, 215)]))
    filmed = cv2.warpPerspective(glaring, view, SIZE, dst=room.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    assert placement(filmed) is None


@pytest.mark.slow
def test_real_stills(shared, tmp_path):
    faults = dict(screens.still_faults(shared / "media", tmp_path))
    assert len(faults) == 28
    assert {name: fault for name, fault in faults.items() if fault} == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", screens.CLIPS)
def test_real_clips_keep_every_panel_and_trace(shared, name):
    assert screens.clip_fault(shared / "media" / name, screens.CLIPS[name]) is None
