"""Whether a video can be read as it is, and what its working copy must mend if not."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
from av.format import Flags

from sonoforge.schemas.media import MediaInfo
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.video.clock import Clock
from sonoforge.tasks.video.container import check_frame_size, has_flag, open_media, video_stream
from sonoforge.tasks.video.frames import picture_of
from sonoforge.tasks.video.hdr import is_hdr
from sonoforge.tasks.video.plain_frames import Shapes, Treatment

# These give a frame's place in the file, and not the time at which it is shown.
_TIMED_BY_PLACE = {"avi", "asf"}
_KEY_FRAMES = 8
_OPENING_PACKETS = 50
_MOST = 0.8
# FFmpeg's field orders. Its own muxers write the last two for the top and the bottom field first.
_PARITIES = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}
# A stream of these may be declared interlaced and hold whole frames. Each frame says which it is.
_MARK_EACH_FRAME = {"mpeg2video"}


@dataclass(frozen=True)
class Inspection:
    info: MediaInfo
    """With the length that the steady clock gives."""
    clock: Clock
    treatment: Treatment
    is_timed_by_place: bool
    """Its frames are stored out of order, and their timestamps go with the order of storing."""
    is_bare: bool
    """A stream without a container, whose timestamps are FFmpeg's guesses."""
    is_plain: bool


@dataclass
class _Sample:
    """What is kept of the picture's packets while they go by."""

    count: int = 0
    untimed: int = 0
    last_byte: int = 0
    is_reordered: bool = False
    opening: list["av.Packet[Any]"] = field(default_factory=list)
    keys: list["av.Packet[Any]"] = field(default_factory=list)
    """Spread evenly over the file, with its first and last key frame."""

    def take(self, packets: Iterable["av.Packet[Any]"]) -> None:
        last, last_key, keys, stride = None, None, 0, 1
        for packet in packets:
            self.count += 1
            self.last_byte = (packet.pos or 0) + packet.size
            self.untimed += packet.pts is None
            self.is_reordered |= packet.pts is not None and last is not None and packet.pts < last
            last = packet.pts
            if len(self.opening) < _OPENING_PACKETS and (self.opening or packet.is_keyframe):
                self.opening.append(packet)
            if packet.is_keyframe:
                last_key = packet if keys % stride else None
                self.keys += [] if last_key else [packet]
                keys += 1
            if len(self.keys) > _KEY_FRAMES:
                self.keys, stride = self.keys[::2], 2 * stride
        self.keys += [last_key] if last_key else []


def inspect(path: Path, info: MediaInfo) -> Inspection:
    """Reads every packet of a video, and decodes a few."""
    picture, sample = picture_of(path, info), _Sample()
    with open_media(path) as container:
        stream = video_stream(container, picture.stream)
        codec, name = stream.codec_context, container.format.name
        parity = None if codec.name in _MARK_EACH_FRAME else _PARITIES.get(codec.field_order)
        shapes, clock = Shapes(stream), Clock(container, picture.stream, info.audio_stream)
        is_bare = has_flag(container, Flags.no_timestamps)
        sample.take(clock.learn(container))
        is_timed_by_place = codec.has_b_frames and (
            name in _TIMED_BY_PLACE or (not sample.is_reordered and _is_out_of_order(codec, sample.opening))
        )
        sizes, has_hdr = [(picture.width, picture.height)], False
        for frame in (frame for key in sample.keys for frame in _decoded(codec, [key])):
            sizes.append(shapes.of(frame))
            has_hdr = has_hdr or is_hdr(frame)
            parity = "auto" if frame.interlaced_frame else parity
    size = max(sizes, key=lambda size: size[0] * size[1])
    check_frame_size(path, *size)
    # FFmpeg stops at the second join in a Matroska file, without a word.
    if "matroska" in name and not clock.is_steady and sample.last_byte < _MOST * path.stat().st_size:
        raise SourceError(
            SourceReason.UNSUPPORTED,
            f"{path.name} is several files put end to end, and not all of them can be read. "
            "Add them one by one, or join them with a video editor.",
        )
    is_timed = clock.is_steady and not (is_timed_by_place or is_bare) and sample.untimed <= sample.count / 2
    return Inspection(
        info if clock.is_steady else info.model_copy(update={"duration_s": round(clock.duration_s, 6)}),
        clock,
        Treatment(size, parity, has_hdr),
        is_timed_by_place,
        is_bare,
        is_plain=is_timed and len(set(sizes)) == 1 and not (parity or has_hdr or picture.is_coarse),
    )


def _is_out_of_order(codec: av.VideoCodecContext, packets: Iterable["av.Packet[Any]"]) -> bool:
    """As when an AVI's stream was copied into another container."""
    stamps = [frame.pts for frame in _decoded(codec, packets) if frame.pts is not None]
    return stamps != sorted(stamps)


def _decoded(codec: av.VideoCodecContext, packets: Iterable["av.Packet[Any]"]) -> Iterator[av.VideoFrame]:
    for packet in (*packets, None):
        # The scenes stage reads every frame, and says whether too many are damaged.
        with suppress(av.FFmpegError):
            yield from codec.decode(packet)
    codec.flush_buffers()
