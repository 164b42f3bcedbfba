import json

import cv2
import numpy as np
import pytest

from sonoforge import api
from sonoforge.schemas.media import Span
from sonoforge.schemas.observations import Change, Coverage, Observation
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.tables import ObservationEntry
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.media.changes import observer as observing
from sonoforge.tasks.media.changes.observer import Changes, Observer
from sonoforge.tasks.media.changes.probe import PROBE
from sonoforge.tasks.media.decoding.frames import Frame
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.media.scans.scenes import find_shots
from sonoforge.tasks.video import stages
from sonoforge.warehouse.files import DamagedError
from sonoforge.warehouse.parquet import read_rows
from tests.projects import list_source
from tests.video.makers import BLACK, FPS, page, placed, rect_of, scan, write_video

AT, SIZE = (120, 30), (240, 200)
ROI = rect_of(AT, SIZE)
TISSUE, OTHER_TISSUE = (next(scan(seed, 1, size=(480, 320)))[..., 0] for seed in (3, 4))
SPECKLE = [cv2.resize(each, SIZE) for each in np.random.default_rng(0).normal(0, 5, (7, 50, 60))]


def ramp(time_s, start_s=4, end_s=4):
    return (
        float(time_s >= end_s) if start_s == end_s else np.clip((time_s - start_s) / (end_s - start_s), 0, 1)
    )


def view(time_s, gain=1, lift=0, scale=1, about=0, slide=0, tissue=TISSUE):
    """A live scan. `about` is the row that stays where it is when the scale changes."""
    warp = np.array([[scale, 0, 120 - 240 * scale + slide], [0, scale, about * (1 - scale)]], float)
    grey = (cv2.warpAffine(tissue, warp, SIZE) + SPECKLE[round(time_s * FPS) % 7]) * gain + lift
    return cv2.merge([grey.clip(0, 255).astype(np.uint8)] * 3)


def screen(picture):
    return next(placed([picture], page(BLACK), AT))


def frames_of(show, length_s=9):
    pictures = (show(number / FPS) for number in range(length_s * FPS))
    return (screen(each) if each.shape[1] == SIZE[0] else each for each in pictures)


def observed(show, length_s=9, times=None):
    observer = Observer(lambda: (ROI,))
    for number, picture in enumerate(frames_of(show, length_s)):
        if times is None or times(number / FPS):
            luma, red, blue = cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb))
            observer.add(Frame(number / FPS, np.array([luma, blue, red])))
    return work_of(observer.finish())


def work_of(changes):
    return SourceWork(row=SourceRow(uri="scan.mp4", category="any"), **dict(changes))


def switched(work):
    return [each for each in work.observations if each.change not in PROBE]


def assert_only(work, *expected):
    """Each is a change with its start and end, which its observation holds tightly."""
    assert [each.change for each in switched(work)] == [change for change, _, _ in expected]
    for each, (_, start_s, end_s) in zip(switched(work), expected, strict=True):
        assert start_s - 1.5 <= each.start_s < start_s + 0.01
        assert end_s <= each.end_s <= end_s + 1.5


def covered(work, start_s=3, end_s=6):
    return {change for change in Change if work.would_observe(change, Span(start_s=start_s, end_s=end_s))}


def with_colour(time_s, is_on, has_box=True, flows=True):
    picture = view(time_s)
    if has_box and is_on:
        cv2.rectangle(picture, (60, 50), (170, 150), (200, 200, 200))
    # Nothing flows in half of each beat.
    if flows and is_on and time_s % 1 < 0.55:
        cv2.ellipse(picture, (110, 100), (12 + round(30 * (time_s % 1)), 8), 0, 0, 360, (220, 30, 20), -1)
    return picture


def with_trace(time_s, start_s, end_s, scrolls):
    if not start_s <= time_s < end_s:
        return view(time_s)
    frame, written = page(BLACK), round((time_s - start_s) * 80)
    frame[30:130, 180:300] = cv2.resize(view(time_s), (120, 100), interpolation=cv2.INTER_AREA)
    columns = np.arange(written)
    spectrum = 160 * (np.arange(100)[::-1, None] < 15 + 70 * np.exp(-(columns % 70) / 15))
    first = 440 - written if scrolls else 40
    frame[150:250, first : first + written] = spectrum[..., None]
    return frame


def marked(time_s, mark):
    picture = view(time_s if time_s < 2 else 2)
    for since_s, at in ((4, (80, 90)), (5, (150, 120))):
        if time_s >= since_s:
            mark(picture, at)
    return picture


def clicks(time_s, *times):
    return sum(time_s >= each for each in times)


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
    assert covered(work) == set(Change) - {"calipers"}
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
    changes = Changes(
        observations=(
            Observation(start_s=1, end_s=9, change="probe_still", strength=1),
            Observation(start_s=3, end_s=5, change="gain_up", strength=1),
        ),
        coverage=tuple(Coverage(start_s=0, end_s=10, change=change) for change in ("gain_up", "freeze")),
    )
    work = work_of(changes.within([Span(start_s=4, end_s=6), Span(start_s=6, end_s=8)]))
    assert [(each.change, each.start_s, each.end_s) for each in work.observations] == [("probe_still", 4, 8)]
    assert (covered(work, 4, 8), covered(work, 5, 8), covered(work, 5, 9)) == (
        {"freeze"},
        {"freeze", "gain_up"},
        set(),
    )


def shots_of(path, **options):
    return find_shots(path, probe(path), **options)


def test_a_blank_for_a_change_of_depth_is_no_cut_unless_it_is_given(tmp_path):
    frames = frames_of(lambda t: view(t, scale=1 - 0.25 * ramp(t, 3, 3), gain=not 3 <= t < 3.3), length_s=6)
    path = write_video(tmp_path / "depth.mp4", frames)
    shots = shots_of(path)
    assert [(each.start_s, each.end_s, each.is_scan) for each in shots.scenes] == [(0, 6, True)]
    assert_only(shots.changes, ("depth_more", 3, 3.3))
    given = shots_of(path, cuts=(3.3,))
    assert (len(given.scenes), switched(given.changes)) == (2, [])


def test_a_cut_to_a_brighter_still_image_is_no_gain_and_no_freeze(tmp_path):
    frames = frames_of(lambda t: view(t) if t < 3 else view(0, gain=1.5, tissue=OTHER_TISSUE), length_s=6)
    shots = shots_of(write_video(tmp_path / "still.mp4", frames))
    assert [each.start_s for each in shots.scenes] == [0, 3]
    assert switched(shots.changes) == []
    assert covered(work_of(shots.changes), 2.5, 3.5) == set()


def test_a_build_observes_the_listed_part_without_decoding_again(project, tmp_path, monkeypatch):
    frames = frames_of(lambda t: view(min(t, 7), gain=1 + 0.4 * ramp(t, 2, 2) - 0.4 * ramp(t, 5, 5)), 10)
    list_source(project, write_video(tmp_path / "knobs.mp4", frames), start=3.5)
    (tmp_path / "talk.vtt").write_text("WEBVTT\n\n00:00:01.000 --> 00:00:04.000\nI freeze it.\n")
    list_source(project, tmp_path / "talk.vtt")
    assert [each.stage for each in api.plan(project, until="observe").stages] == ["scenes", "observe"]
    api.build(project, until="scenes")
    assert api.sql(project, "FROM observations") == []
    monkeypatch.delattr(stages, "find_shots")
    api.build(project, until="observe")
    query = "SELECT change, strength FROM observations WHERE change NOT LIKE 'probe%' ORDER BY start_s"
    assert api.sql(project, query) == [{"change": each, "strength": 1} for each in ("gain_down", "freeze")]


def test_only_a_release_that_never_had_observations_may_lack_them(tmp_path):
    file, manifest = tmp_path / "audit/observations.parquet", tmp_path / "manifest.json"
    manifest.write_text(json.dumps({"files": {"audit/scenes.parquet": "0"}}))
    assert read_rows(file, ObservationEntry) == ()
    manifest.write_text(json.dumps({"files": {"audit/observations.parquet": "0"}}))
    with pytest.raises(DamagedError, match="observations"):
        read_rows(file, ObservationEntry)


@pytest.mark.slow
def test_the_long_take_shows_what_was_done_and_refutes_what_was_not(shared):
    path = shared / "media/takes/lung-long-take.mp4"
    steps = json.loads(path.with_suffix(".truth.json").read_bytes())["steps"]
    work = work_of(shots_of(path).changes)
    done = [step for step in steps if "do" in step]
    assert [each.change for each in switched(work)] == [step["do"] for step in done]
    for each, step in zip(switched(work), done, strict=True):
        # The last click of a change of depth comes a second before the end that the file gives.
        assert step["change_start_s"] - 1.5 < each.start_s <= step["change_start_s"]
        assert abs(each.end_s - step["change_end_s"]) < 1.5
    assert "colour_on" in covered(work, 22.8, 36)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["screens/colour-doppler.mov", "ultrasound/eye-sonosite-frozen.mp4", "panels/clip-3.mp4"]
)
def test_a_mode_that_was_on_all_along_is_no_change(shared, name):
    shots = shots_of(shared / "media" / name)
    assert shots.scenes[0].is_scan
    assert switched(shots.changes) == []
