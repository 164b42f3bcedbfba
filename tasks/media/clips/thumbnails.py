"""Every frame of a finished clip as a small grey square."""

from collections.abc import Iterator

import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter
from numpy.typing import NDArray

from sonoforge.tasks.media.decoding.container import use_threads


def thumbnails(clip: InputContainer, side: int) -> Iterator[tuple[float, NDArray[np.uint8]]]:
    """Each frame's time and full-range luma. A file without a picture gives none."""
    reformatter = VideoReformatter()
    for stream in clip.streams.video[:1]:
        use_threads(stream)
        for frame in clip.decode(stream):
            small = reformatter.reformat(
                frame,
                side,
                side,
                "gray",
                interpolation=Interpolation.AREA,
                src_color_range=ColorRange.MPEG,
                dst_color_range=ColorRange.JPEG,
                threads=1,
            )
            yield frame.time or 0, np.asarray(small.to_ndarray(), np.uint8)
