import random

import numpy as np
import pytest

from benchmarks.gate_power import CUES, LABELS, PICTURE_CUES, labelled, pictured, sets
from sonoforge.schemas.gate import GateSettings, Shows
from sonoforge.schemas.media import ClipSpec, Rect
from sonoforge.tasks.screening.gate.appearance import appearance_of, masks_shown
from sonoforge.tasks.screening.gate.probes import PROBES
from sonoforge.tasks.screening.gate.verdict import run_gate
from tests.video.makers import write_video

LENGTHS = (3, 6, 12, 24)
FAILS = {
    Shows.ACTION: {"clip_length", "masks", "picture_size", "brightness", "first_frame"},
    Shows.TWIN: {"clip_length", "masks", "picture_size", "brightness", "middle_frame"},
    Shows.STATE: {"clip_length", "masks", "picture_size"},
}


def changed(items, **fields):
    return [item.model_copy(update=fields) for item in items]


def key(item):
    return item.options[item.answer_index]


def test_every_probe_has_a_planted_leak():
    assert {probe.name for probe in PROBES} == {*CUES, *PICTURE_CUES}


@pytest.mark.parametrize(
    "length",
    [
        lambda item: LENGTHS[LABELS.index(key(item))],
        lambda item: LENGTHS[item.answer_index],
        lambda item: LENGTHS[(2, 0, 3, 1)[item.answer_index]],
        lambda item: (4 + LABELS.index(key(item))) * random.Random(item.set_id).uniform(0.5, 8),
    ],
    ids=["by text", "by place", "by place out of order", "only within each set"],
)
def test_fifteen_sets_fail_when_their_keys_go_with_clips_of_four_lengths(length):
    items = [item.model_copy(update={"duration_s": length(item)}) for item in labelled(sets(15, 0), 0)]
    report = run_gate(items, GateSettings())
    assert report.verdict == "fail"
    assert report.probes["clip_length"].accuracy > 0.85


@pytest.mark.parametrize("shows", Shows)
@pytest.mark.parametrize("cue", PICTURE_CUES)
def test_a_cue_is_always_found_and_fails_only_where_it_is_a_shortcut(cue, shows):
    items = changed(pictured(labelled(sets(12, 0), 0), 0, cue), shows=shows, question_type="one")
    report = run_gate(items, GateSettings())
    assert [name for name, probe in report.probes.items() if probe.above_chance] == [cue]
    assert (report.verdict == "fail") == bool(report.leakiest) == (cue in FAILS[shows])
    assert cue in report.groups[0].notes[0]


def test_sets_whose_members_have_one_length_and_the_same_masks_are_exactly_at_chance():
    items = pictured(labelled(sets(12, 0), 0), 0, "masks")
    first = {item.set_id: item for item in items}
    items = [
        item.model_copy(update={name: getattr(first[item.set_id], name) for name in ("duration_s", "masks")})
        for item in items
    ]
    probes = run_gate(items, GateSettings()).probes
    assert [probes[name].exact for name in ("clip_length", "masks", "brightness")] == [True, True, False]


def test_many_sets_of_one_length_do_not_hide_a_few_whose_lengths_tell():
    items = changed(labelled(sets(200, 0), 0), duration_s=9, question_type="one")
    telling = [item.model_copy(update={"duration_s": LENGTHS[item.answer_index]}) for item in items[:32]]
    assert run_gate([*telling, *items[32:]], GateSettings()).probes["clip_length"].fails


def test_twins_neither_fail_by_their_first_frame_nor_hide_that_others_do():
    def verdict(leak):
        items = labelled(sets(40, 0), 0)
        twins = changed(pictured(items[48:], 0, "first_frame"), shows=Shows.TWIN, question_type="twins")
        others = changed(pictured(items[:48], 0, leak), question_type="others")
        (group,) = run_gate([*twins, *others], GateSettings()).groups
        reported = group.by_type["twins"].probes["first_frame"]
        assert (reported.above_chance, reported.enforced) == (True, False)
        assert group.overall.probes["first_frame"].questions == 48
        return group.verdict

    assert (verdict(""), verdict("first_frame")) == ("pass", "fail")


def test_a_clip_and_its_reverse_differ_only_in_their_first_frame(tmp_path):
    frames = [np.full((48, 64, 3), level, np.uint8) for level in (40, 40, 40, 160, 160, 160)]
    forwards, backwards = (
        appearance_of(write_video(tmp_path / f"{step}.mp4", frames[::step])) for step in (1, -1)
    )
    assert (forwards.width, forwards.height, forwards.file_bytes) == (
        64,
        48,
        (tmp_path / "1.mp4").stat().st_size,
    )
    for clip, first in ((forwards, 40), (backwards, 160)):
        assert clip.first_frame == pytest.approx([first] * 64, abs=3)
        assert (clip.brightness, *clip.middle_frame) == pytest.approx([100] * 65, abs=3)


def test_masks_count_as_they_lie_in_the_crop():
    masks = (Rect(x=0.25, y=0, w=0.5, h=0.25), Rect(x=0, y=0, w=0.25, h=1))
    spec = ClipSpec(start_s=0, end_s=1, roi=Rect(x=0.5, y=0, w=0.5, h=0.5), masks=masks)
    assert masks_shown(spec) == (Rect(x=0, y=0, w=0.5, h=0.5),)
