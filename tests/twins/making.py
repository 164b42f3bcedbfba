"""A short recording in which the gain is turned up, and the twins that it gives."""

import numpy as np

from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, Scene
from sonoforge.schemas.observations import Observation
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.sources import Origin, SourceRow
from sonoforge.schemas.work import SourceWork, Video
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.video.twins.pairs import make_twins
from sonoforge.tasks.video.twins.reversible import confirmed_changes
from sonoforge.warehouse.files import checksum
from tests.projects import candidate
from tests.video import makers

SIZE = (96, 64)


def seen(change, start_s=1.8, end_s=2.2):
    return Observation(change=change, start_s=start_s, end_s=end_s, strength=1)


def turning(seed=0, gains=(0.8, 1.3), size=SIZE, rest=18):
    """Resting tissue with live noise. The gain changes in 0.4 s, with `rest` frames before and after."""
    tissue, random = next(makers.scan(seed, 1, size)), np.random.default_rng(seed)
    for gain in np.interp(range(2 * rest + 4), (rest, rest + 4), gains):
        yield (tissue * gain + random.normal(0, 9, (*size[::-1], 1))).clip(0, 255).astype(np.uint8)


def work_on(path, **scene):
    video = Video(path=str(path), checksum=checksum(path), info=probe(path), origin=Origin(title=""))
    scenes = [Scene(start_s=0, end_s=4, is_scan=True, **{"roi": WHOLE_FRAME} | scene)]
    return SourceWork(row=SourceRow(uri=str(path), category="abdominal"), video=video, scenes=scenes)


def asked_about(kit, work, change=None, *others, answer="Increase the gain, to brighten the liver", **more):
    """An ordinary question on the whole recording, whose key the change confirms."""
    change = change or seen("gain_up")
    asked = candidate(kit, answer, video=work.video.checksum[:8], **more)
    asked.source = asked.source.model_copy(update={"checksum": work.video.checksum})
    clip = asked.clip
    clip.spec, clip.path = ClipSpec(start_s=0, end_s=4, roi=WHOLE_FRAME), "store/clips/ordinary.mp4"
    clip.confirmed, clip.observations = change, (change, *others)
    return asked


def twins_of(kit, works, *asked):
    return make_twins(kit.project, confirmed_changes(kit.settings, asked, works), no_progress)
