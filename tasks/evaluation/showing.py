"""What a model is shown of a clip in each mode."""

import random
import tempfile
from pathlib import Path

import av
import ffmpeg
import imageio_ffmpeg

from sonoforge.schemas.calls import Media
from sonoforge.schemas.evals import Mode
from sonoforge.tasks.media.clips.frames import LONG_SIDE, frames_of
from sonoforge.tasks.media.decoding.container import corrupt, open_media
from sonoforge.tasks.models.calls.media import VideoTerms

# Providers measure a clip's length in their own ways.
_SPARE_S = 0.2
# Of the allowed size, since an encoder overshoots its bit rate.
_SHARES = (0.8, 0.4)
_ENCODING = {
    "format": "mp4",
    "vcodec": "libx264",
    "preset": "veryfast",
    "crf": 18,
    "pix_fmt": "yuv420p",
    "movflags": "+faststart",
    # With a cap on the bit rate, x264 gives the same bytes, and so the same request, only on one thread.
    "threads": 1,
    "fflags": "+bitexact",
    "flags": "+bitexact",
    "map_metadata": -1,
}


def pictures_for(clip: Path, mode: Mode, count: int) -> tuple[Media, ...]:
    frames = frames_of(clip, 1 if mode is Mode.SINGLE_FRAME else count)
    if mode is not Mode.SHUFFLED or len(frames) < 2:
        return frames
    # Seeded by the clip, so that every model sees the same disorder.
    order, dice = list(range(len(frames))), random.Random(frames[0].sha256)
    while order == sorted(order):
        dice.shuffle(order)
    return tuple(frames[index] for index in order)


def video_for(clip: Path, terms: VideoTerms) -> Media:
    """The clip as it is, unless it is too short or too large. Then its last frame is held, or it shrinks."""
    with open_media(clip) as container:
        length_s = (container.duration or 0) / av.time_base
    missing_s = max(terms.min_s + _SPARE_S - length_s, 0)
    if not missing_s and clip.stat().st_size <= terms.max_bytes:
        return Media.of(clip.read_bytes(), "video/mp4")
    for share in _SHARES:
        data = _encoded(clip, missing_s, int(share * terms.max_bytes * 8 / (length_s + missing_s)))
        if len(data) <= terms.max_bytes:
            return Media.of(data, "video/mp4")
    raise corrupt(clip, f"cannot be brought under the provider's {terms.max_bytes / 1e6:g} MB")


def _encoded(clip: Path, hold_s: float, bits_per_s: int) -> bytes:
    sides = (f"min({side},{LONG_SIDE})" for side in ("iw", "ih"))
    video = ffmpeg.input(str(clip.absolute())).video.filter(
        "scale", *sides, force_original_aspect_ratio="decrease", force_divisible_by=2
    )
    if hold_s:
        # Clips have no fixed frame rate, and without one nothing would be added.
        video = video.filter("fps", 30).filter("tpad", stop_mode="clone", stop_duration=f"{hold_s:.3f}")
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "fitted.mp4"
        command = video.output(str(target), maxrate=bits_per_s, bufsize=bits_per_s, **_ENCODING)
        try:
            command.global_args("-nostdin", "-loglevel", "error").run(
                cmd=imageio_ffmpeg.get_ffmpeg_exe(), capture_stderr=True
            )
        except ffmpeg.Error as error:
            cause = error.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise corrupt(clip, f"could not be fitted to the provider's limits (ffmpeg: {cause})") from error
        return target.read_bytes()
