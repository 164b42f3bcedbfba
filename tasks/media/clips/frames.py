"""A clip as the pictures that a model is shown."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation

from sonoforge.schemas.calls import Media
from sonoforge.tasks.media.decoding.container import corrupt, open_media

LONG_SIDE = 768
"""Within every provider's limit, and one tile for those that bill by the tile."""
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 90)


def frames_of(clip: Path, count: int) -> tuple[Media, ...]:
    """What is on screen in the middle of each of `count` equal parts of the clip, as JPEG.

    No frame is given twice, so a very short clip or a still image gives fewer.
    """
    with open_media(clip) as container:
        if not container.streams.video:
            raise corrupt(clip, "holds no picture")
        length_s = (container.duration or 0) / av.time_base
        times = [length_s * (part + 0.5) / count for part in range(count)]
        frames = tuple(map(_jpeg, _on_screen(container.decode(video=0), times)))
    if not frames:
        raise corrupt(clip, "holds no frame that can be decoded")
    return frames


def _on_screen(frames: Iterator[av.VideoFrame], times: list[float]) -> Iterator[av.VideoFrame]:
    shown = next(frames, None)
    if shown is None:
        return
    origin_s = shown.time or 0
    for following in frames:
        waiting = [time for time in times if time >= (following.time or 0) - origin_s - 1e-6]
        if len(waiting) < len(times):
            yield shown
        if not waiting:
            return
        shown, times = following, waiting
    yield shown


def _jpeg(frame: av.VideoFrame) -> Media:
    scale = min(LONG_SIDE / max(frame.width, frame.height), 1)
    width, height = (max(round(side * scale), 1) for side in (frame.width, frame.height))
    small = frame.reformat(width, height, "bgr24", interpolation=Interpolation.AREA)
    _, data = cv2.imencode(".jpg", np.asarray(small.to_ndarray()), _JPEG)
    return Media.of(data.tobytes(), "image/jpeg")
