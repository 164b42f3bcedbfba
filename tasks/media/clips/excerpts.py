"""A source as its viewers saw and heard it, in forms that every browser plays."""

from pathlib import Path

import ffmpeg

from sonoforge.schemas.media import MediaInfo, Picture, Span
from sonoforge.tasks.media.clips.cutting import QUIET, run_ffmpeg
from sonoforge.tasks.media.decoding.frames import picture_of

_LONG_SIDE = 960


def cut_excerpt(path: Path, info: MediaInfo, span: Span, target: Path) -> None:
    """The whole frame, with its sound. It is made for speed, since someone is waiting."""
    picture = picture_of(path, info)
    source = ffmpeg.input(str(path.absolute()), ss=f"{span.start_s:.3f}", t=f"{span.duration_s:.3f}")
    streams = [source[str(picture.stream)].filter("scale", *_size(picture)).filter("setsar", 1)]
    streams += [] if info.audio_stream is None else [source[str(info.audio_stream)]]
    encoding = {"vcodec": "libx264", "preset": "ultrafast", "pix_fmt": "yuv420p", "acodec": "aac", "ac": 2}
    command = ffmpeg.output(
        *streams, str(target), format="mp4", movflags="+faststart", map_metadata=-1, **encoding
    )
    run_ffmpeg(command.global_args(*QUIET), path, target)


def cut_still(path: Path, info: MediaInfo, time_s: float, target: Path) -> None:
    picture = picture_of(path, info)
    source = ffmpeg.input(str(path.absolute()), ss=f"{time_s:.3f}")[str(picture.stream)]
    command = source.filter("scale", *_size(picture)).output(
        str(target), format="mjpeg", vframes=1, pix_fmt="yuvj420p", qscale=3
    )
    run_ffmpeg(command.global_args(*QUIET), path, target)


def _size(picture: Picture) -> tuple[int, int]:
    scale = min(_LONG_SIDE / max(picture.width, picture.height), 1)
    return max(2 * round(picture.width * scale / 2), 2), max(2 * round(picture.height * scale / 2), 2)
