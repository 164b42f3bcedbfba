"""Twins on real recordings."""

import pytest

from sonoforge.schemas.media import WHOLE_FRAME, Span
from sonoforge.schemas.twins import TwinSpec
from sonoforge.tasks.media.clips.cutting import cut_clip
from sonoforge.tasks.media.clips.reversing import measure_activity
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.video.twins.reversible import objection_to


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("panels/clip-1.mp4", "heart"),
        ("screens/colour-doppler.mov", "blood flow"),
        ("ultrasound/lung-b-lines.mov", None),
    ],
)
def test_a_heart_and_flow_run_one_way_and_a_tinted_lung_both(shared, tmp_path, name, named):
    video, clip = shared / "media" / name, tmp_path / "twin.mp4"
    cut_clip(video, probe(video), TwinSpec(start_s=0.2, end_s=2.6, roi=WHOLE_FRAME, reversed=False), clip)
    objection = objection_to(measure_activity(clip, [Span(start_s=0, end_s=2.4)]))
    assert named in objection if named else objection is None
