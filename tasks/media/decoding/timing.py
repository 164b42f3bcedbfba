"""Which of a file's frames make up a stretch of the timeline."""

from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from sonoforge.schemas.media import Picture
from sonoforge.tasks.media.decoding.container import decoded, open_media, origin_s, video_stream

TOLERANCE_S = 0.001
"""A time this close to a frame's is that frame's, so times may be rounded to milliseconds."""

# MPEG streams have no index, and a seek in them may land after the key frame that is needed.
_LOOK_BACK_S = (0.0, 2.0, 20.0)
# In these, packets do not carry the time at which they are shown.
_TIMED_BY_DECODER = {"avi", "mpeg", "asf"}


class FrameRange(NamedTuple):
    """A stretch of a file, in the file's own timestamps."""

    start_s: float
    end_s: float
    first_s: float
    """The frame that is on screen at the start. At a variable rate it may be much older."""
    seek_s: float | None
    """Where to seek so that this frame can be decoded; None to read from the beginning."""


def find_frame_range(path: Path, picture: Picture, start_s: float, end_s: float) -> FrameRange:
    with open_media(path) as container:
        origin = origin_s(container)
        # Just after a seek, the decoder's times are guesses.
        look_backs = _LOOK_BACK_S[1:] if container.format.name in _TIMED_BY_DECODER else _LOOK_BACK_S
    start, end = origin + start_s, origin + end_s
    for seek_s in (*(start - back for back in look_backs if back < start_s), None):
        with open_media(path) as container:
            first_s = _frame_on_screen(container, picture, seek_s, start + TOLERANCE_S)
        if first_s is not None:
            return FrameRange(start, end, first_s, seek_s)
    # The picture begins after the sound.
    return FrameRange(start, end, start, None)


def _frame_on_screen(
    container: InputContainer, picture: Picture, seek_s: float | None, at_s: float
) -> float | None:
    """The time of the last frame up to `at_s`, if a key frame precedes it after the seek."""
    stream = video_stream(container, picture.stream)
    time_base = stream.time_base or 1
    if seek_s is not None:
        try:
            container.seek(round(seek_s / time_base), stream=stream)
        except av.FFmpegError:
            return None
    by_decoder = container.format.name in _TIMED_BY_DECODER
    times: list[float] = []
    has_key = False
    for packet in container.demux(stream):
        stamps = [frame.pts for frame in decoded(stream, packet)] if by_decoder else [packet.pts]
        shown = [float(stamp * time_base) for stamp in stamps if stamp is not None]
        due = [time_s for time_s in shown if time_s <= at_s]
        has_key = has_key or (bool(due) and (by_decoder or packet.is_keyframe))
        times += due
        if len(due) < len(shown) if by_decoder else (packet.dts or 0) * time_base > at_s:
            break
    return max(times) if has_key else None
