import cv2
import numpy as np
import pytest

from sonoforge.schemas.media import Span
from sonoforge.schemas.observations import CoveredSpan, Observation, ScanChange
from sonoforge.tasks.media.changes import observer as observing
from sonoforge.tasks.media.changes.observer import ObservedChanges
from tests.video.live_scans import (
    OTHER_TISSUE,
    SIZE,
    TISSUE,
    assert_only,
    clicks,
    covered,
    marked,
    observed,
    ramp,
    screen,
    switched,
    view,
    with_colour,
    with_trace,
    work_of,
)


@pytest.mark.parametrize(
    ("show", "change", "start_s", "end_s"),
    [
        (lambda t: view(t, gain=1 + 0.4 * ramp(t, 3, 5)), "gain_up", 3, 5),
        (lambda t: view(t, lift=-6 * clicks(t, 3, 3.7, 4.4)), "gain_down", 3, 4.4),
        (lambda t: view(t, gain=1 + 0.4 * ramp(t), slide=50 * ramp(t, 3, 5)), "gain_up", 4, 4),
        (lambda t: view(t, scale=1 - 0.2 * ramp(t, 3, 5)), "depth_more", 3, 5),
        (lambda t: view(t, scale=1.12 ** clicks(t, 3, 3.6)), "depth_less", 3, 3.6),
        (lambda t: view(t, scale=1 - 0.25 * ramp(t), gain=not 4 <= t < 4.3), "depth_more", 4, 4.3),
        (lambda t: view(t, scale=1 + 0.3 * ramp(t), gain=1 + 0.3 * ramp(t)), "depth_less", 4, 4),
        (lambda t: with_colour(t, t >= 3.7), "colour_on", 3.7, 4),
        (lambda t: with_colour(t, t < 4.9), "colour_off", 4.9, 4.9),
        (lambda t: with_trace(t, 4, 9, scrolls=True), "trace_on", 4, 4),
        (lambda t: with_trace(t, 0, 4.5, scrolls=False), "trace_off", 4.5, 4.5),
        (lambda t: view(min(t, 4)), "freeze", 4, 4),
        (lambda t: view(max(t, 4)), "unfreeze", 4, 4),
    ],
)
def test_a_change_is_observed_whole_and_as_nothing_else(show, change, start_s, end_s):
    assert_only(observed(show), (change, start_s, end_s))


def test_a_calm_live_scan_refutes_every_change_but_calipers():
    work = observed(view)
    assert [each.change for each in work.observations] == ["probe_still"]
    assert covered(work) == set(ScanChange) - {"calipers"}
    assert covered(work, 0, 3) == covered(work, 6, 9) == set()


def sliders(time_s):
    picture = view(time_s)
    picture[130:] = view(time_s, gain=1 + 0.6 * ramp(time_s))[130:]
    return picture


@pytest.mark.parametrize(
    ("show", "unknown"),
    [
        (lambda t: view(t, scale=1 + 0.3 * ramp(t), about=100), "depth_less"),
        (lambda t: view(t, scale=1 - 0.055 * ramp(t)), "depth_more"),
        (lambda t: view(t, gain=1 + 0.08 * ramp(t)), "gain_up"),
        (lambda t: view(t, gain=1 + 0.5 * ramp(t, 0, 9)), "gain_up"),
        (sliders, "gain_up"),
        (lambda t: view(t, gain=1 + 0.5 * ramp(t), tissue=TISSUE if t < 4 else OTHER_TISSUE), "gain_up"),
        (lambda t: with_colour(t, t >= 4, flows=False), "colour_on"),
        (lambda t: with_colour(t, t >= 4, has_box=False), "colour_on"),
        (lambda t: view(4 if 4 <= t < 5 else t), "freeze"),
        (lambda t: view(0), "freeze"),
        (lambda t: view(t, gain=t < 4), "gain_down"),
        (lambda t: view(t, gain=0.02), "depth_more"),
    ],
    ids=[
        "zoom",
        "little depth",
        "little gain",
        "slow gain",
        "far gain",
        "other view",
        "box without flow",
        "flow without box",
        "stall",
        "still image",
        "lifted probe",
        "black",
    ],
)
def test_what_cannot_be_told_is_neither_confirmed_nor_refuted(show, unknown):
    work = observed(show)
    assert switched(work) == []
    assert unknown not in covered(work)


def labelled(time_s):
    picture = view(time_s)
    return cv2.putText(picture, "Liver", (60, 90), 0, 1, (255, 0, 0), 3) if 3 <= time_s < 6 else picture


@pytest.mark.parametrize(
    "show",
    [
        lambda t: view(t, gain=not 4 <= t < 4.3),
        lambda t: view(t // 0.4 * 0.4),
        lambda t: view(t, gain=ramp(t, 0, 1) - ramp(t, 8, 9)),
        lambda t: view(t, scale=1 + 0.06 * np.sin(6 * t)),
        lambda t: cv2.multiply(view(t), (1.5, 1, 0.4, 0)),
        labelled,
    ],
    ids=["blank", "repeated frames", "fades", "beat", "tint", "red label"],
)
def test_these_are_no_change(show):
    assert switched(observed(show)) == []


def test_a_freeze_may_be_a_single_long_frame():
    work = observed(view, times=lambda t: not 3 < t < 6)
    assert_only(work, ("freeze", 3, 3), ("unfreeze", 6, 6))


def test_a_picture_that_starts_late_and_ends_early_is_not_frozen():
    work = observed(view, length_s=12, times=lambda t: 3 <= t < 9)
    assert switched(work) == []
    assert [(each.start_s, each.end_s) for each in work.coverage if each.change == "freeze"] == [(4, 6.6)]


def test_a_trace_that_is_frozen_while_it_fills_its_strip_stays_on():
    work = observed(lambda t: with_trace(min(t, 6), 2.5, 9, scrolls=True))
    assert_only(work, ("trace_on", 2.5, 2.5), ("freeze", 6, 6))


def test_a_colour_scale_stands_in_for_a_box_that_cannot_be_seen():
    def show(time_s):
        frame = screen(with_colour(time_s, 4 <= time_s < 8, has_box=False))
        if 4 <= time_s < 8:
            frame[40:70, 40:48], frame[70:100, 40:48] = (230, 40, 20), (20, 60, 230)
        return frame

    assert_only(observed(show, length_s=12), ("colour_on", 4, 4), ("colour_off", 8, 8))


def test_wires_that_look_the_same_do_not_show_that_the_probe_rests():
    def show(time_s):
        picture = view(time_s, gain=0)
        for x in range(40, 200, 40):
            cv2.circle(picture, (x, 30 + x // 4), 4, (200 + 50 * (round(time_s * 5) % 2),) * 3, -1)
        return picture

    assert observed(show).observations == ()


def test_crosses_on_a_frozen_picture_are_calipers_and_words_are_not():
    work = observed(
        lambda t: marked(t, lambda picture, at: cv2.drawMarker(picture, at, (255,) * 3, markerSize=9))
    )
    assert_only(work, ("freeze", 2, 2), ("calipers", 4, 5))
    work = observed(
        lambda t: marked(t, lambda picture, at: cv2.putText(picture, "text", at, 0, 0.4, (255,) * 3))
    )
    assert_only(work, ("freeze", 2, 2))
    assert "calipers" not in covered(work, 3.5, 5.5)
    assert "calipers" in covered(observed(lambda t: view(min(t, 2))), 3.5, 5.5)


def test_a_slide_of_the_probe_lies_between_two_rests():
    work = observed(lambda t: view(t, slide=80 * ramp(t, 5, 7)), length_s=12)
    assert [each.change for each in work.observations] == ["probe_still", "probe_moves", "probe_still"]
    before, moves, after = work.observations
    assert before.end_s < moves.start_s <= 5
    assert 7 <= moves.end_s < after.start_s


@pytest.mark.parametrize("period_s", [0.9, 4])
def test_a_beat_or_a_breath_is_no_movement_of_the_probe(period_s):
    def show(time_s):
        picture = view(time_s)
        picture[80:] = view(time_s, slide=25 * np.sin(2 * np.pi * time_s / period_s))[80:]
        return picture

    assert {each.change for each in observed(show).observations} <= {"probe_still"}


def test_a_long_video_is_measured_in_parts_that_lose_and_repeat_nothing(monkeypatch):
    def show(time_s):
        return view(time_s, gain=1 + 0.4 * ramp(time_s, 9, 11) - 0.4 * ramp(time_s, 20, 20))

    whole, held, measure = observed(show, length_s=32), [], observing.measure
    monkeypatch.setattr(observing, "_PART", 50)
    monkeypatch.setattr(observing, "_CONTEXT", 30)
    monkeypatch.setattr(observing, "measure", lambda *each: held.append(len(each[0])) or measure(*each))
    parts = observed(show, length_s=32)
    assert_only(parts, ("gain_up", 9, 11), ("gain_down", 20, 20))
    outlines = [
        [(each.change, each.start_s, each.end_s) for each in work.observations] for work in (parts, whole)
    ]
    assert outlines[0] == outlines[1]
    assert "freeze" in covered(parts, 2, 29)
    assert max(held) == 110


def test_a_change_that_a_span_cuts_through_is_neither_confirmed_nor_refuted():
    changes = ObservedChanges(
        observations=(
            Observation(start_s=1, end_s=9, change="probe_still", strength=1),
            Observation(start_s=3, end_s=5, change="gain_up", strength=1),
        ),
        coverage=tuple(CoveredSpan(start_s=0, end_s=10, change=change) for change in ("gain_up", "freeze")),
    )
    work = work_of(changes.within([Span(start_s=4, end_s=6), Span(start_s=6, end_s=8)]))
    assert [(each.change, each.start_s, each.end_s) for each in work.observations] == [("probe_still", 4, 8)]
    assert (covered(work, 4, 8), covered(work, 5, 8), covered(work, 5, 9)) == (
        {"freeze"},
        {"freeze", "gain_up"},
        set(),
    )


def restless(time_s, **knobs):
    """In each picture every part of the tissue lies somewhere else, as in a fast heart."""
    rng = np.random.default_rng(round(time_s * 100))
    shifts = cv2.resize(rng.normal(0, 7, (8, 9, 2)), SIZE, interpolation=cv2.INTER_CUBIC)
    places = np.dstack(np.meshgrid(*map(range, SIZE))) + shifts
    return cv2.remap(
        view(time_s, **knobs), places.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )


@pytest.mark.parametrize(
    ("knobs", "expected"),
    [
        (lambda t: {"scale": 1 + 0.3 * ramp(t, 4, 5)}, [("depth_less", 4, 5)]),
        (lambda t: {"gain": 1 - 0.25 * ramp(t, 4, 5)}, [("gain_down", 4, 5)]),
        (lambda t: {"scale": 1 + 0.3 * ramp(t), "about": 100}, []),
        (lambda t: {}, []),
    ],
    ids=["depth", "gain", "zoom", "nothing"],
)
def test_a_view_too_restless_to_follow_still_shows_its_knobs(knobs, expected):
    assert_only(observed(lambda t: restless(t, **knobs(t))), *expected)


def ruled(picture, spacing):
    frame = screen(picture)
    for row in np.arange(30, 230, spacing).astype(int):
        frame[row : row + 2, 380:388] = 200
    return frame


@pytest.mark.slow
def test_a_ruler_shows_a_change_of_depth_that_is_too_small_for_the_pools():
    def show(time_s, has_ruler):
        scale = 1 + 0.1 * ramp(time_s)
        return ruled(restless(time_s, scale=scale), 24 * scale if has_ruler else 999)

    assert_only(observed(lambda t: show(t, True)), ("depth_less", 4, 4))
    assert_only(observed(lambda t: show(t, False)))


def test_a_ruler_that_changes_its_unit_does_not_turn_the_change_round():
    assert_only(observed(lambda t: ruled(view(t), 16 + 16 * ramp(t))))
    work = observed(lambda t: ruled(view(t, scale=1 - 0.2 * ramp(t)), 20 + 12 * ramp(t)))
    assert_only(work, ("depth_more", 4, 4))
