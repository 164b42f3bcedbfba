"""A file as a build reads it."""

from pathlib import Path

import numpy as np

from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec
from sonoforge.tasks.media.clips.cutting import cut_clip
from sonoforge.tasks.media.decoding.working_copy import describe, write_working_copy
from sonoforge.tasks.media.scans.scenes import find_shots
from tests.video.makers import number_of, read_video

FAULTS = Path(__file__).with_name("faults")


class Opened:
    def __init__(self, source, folder):
        self.description, self._folder = describe(source), folder
        self.path, self.info = source, self.description.info
        if not self.description.is_plain:
            self.path = folder / "copy.mov"
            self.info = write_working_copy(source, self.path)

    def cut(self, start=0, end=None):
        spec = ClipSpec(start_s=start, end_s=end or self.info.duration_s, roi=WHOLE_FRAME)
        cut_clip(self.path, self.info, spec, self._folder / "clip.mp4")
        return self._folder / "clip.mp4"

    def clip(self, start=0, end=None):
        """Its times and RGB frames."""
        return read_video(self.cut(start, end))

    def numbers(self, start=0, end=None, read=number_of):
        return [read(frame) for frame in self.clip(start, end)[1]]

    def scenes(self):
        return [(each.start_s, each.is_scan) for each in find_shots(self.path, self.info).scenes]


def bars(frame):
    """The number along the bottom of a frame in faults/, whose lowest bit is on the left."""
    width = frame.shape[1] // 8
    return int(np.packbits(frame[-3, width // 2 :: width, 1] > 55, bitorder="little")[0])
