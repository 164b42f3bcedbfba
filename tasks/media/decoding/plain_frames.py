"""Makes any frames plain: of one size, upright, with square pixels, progressive, and of ordinary range."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, compress, groupby
from typing import NamedTuple

import av
from av.filter import Graph
from av.video.reformatter import ColorRange, Colorspace

from sonoforge.tasks.media.decoding.container import Orientation, orientation
from sonoforge.tasks.media.decoding.hdr import is_hdr, tone_mapped

Size = tuple[int, int]

# FFmpeg's numbers for the matrices between RGB and YUV.
_BT_709, _UNSTATED, _BT_601 = 1, 2, 6
_WIDE_MATRICES = (_BT_709, 9, 10)
# Tone mapping is slow, and models are shown far smaller pictures.
_HDR_LONG_SIDE = 1920
_SAME_SHAPE = 1.02
# The filter for each field of an Orientation.
_TURNS = (("transpose", "cclock_flip"), ("hflip", ""), ("vflip", ""))


class Treatment(NamedTuple):
    size: Size
    """The size to display. A frame of other proportions gets black bars."""
    parity: str | None = None
    """The order of fields in interlaced frames: `tff`, `bff`, or `auto` if each frame says it."""
    has_hdr: bool = False


class TimedFrame(NamedTuple):
    time_s: float
    duration_s: float
    frame: av.VideoFrame
    size: Size
    """The size at which it is displayed, once it has been turned."""
    turn: Orientation = Orientation()


class Shapes:
    """How the frames of a stream are displayed. Ask about each frame as it leaves the decoder."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._codec = stream.codec_context
        self._aspect = stream.sample_aspect_ratio or Fraction(1)
        self._is_fixed = False
        self._turn: Orientation | None = None

    @property
    def turn(self) -> Orientation:
        return self._turn or Orientation()

    def of(self, frame: av.VideoFrame) -> Size:
        coded = self._codec.sample_aspect_ratio or Fraction(1)
        if self._turn is None:
            # Where the container and the codec differ on the pixels' shape, the container is believed.
            self._turn, self._is_fixed = orientation(frame), self._aspect != coded
        # Between key frames the decoder may be ahead.
        if frame.key_frame and not self._is_fixed:
            self._aspect = coded
        width = max(round(frame.width * self._aspect), 1)
        return (frame.height, width) if self.turn.transpose else (width, frame.height)


def plain_frames(frames: Iterable[TimedFrame], treatment: Treatment) -> Iterator[TimedFrame]:
    """Each frame in limited-range YUV 4:2:0, with even sides and without side data."""
    shrink = min(_HDR_LONG_SIDE / max(treatment.size), 1) if treatment.has_hdr else 1
    size = round(treatment.size[0] * shrink), round(treatment.size[1] * shrink)
    matrix: int | None = None
    for _, alike in groupby(frames, _kind):
        first = next(alike)
        matrix = matrix or (_BT_709 if treatment.has_hdr else _matrix_of(first.frame))
        graph = _graph(first, size, treatment.parity, matrix)
        for timed, frame in _filtered(graph, chain([first], alike)):
            yield TimedFrame(timed.time_s, timed.duration_s, _bare(frame, matrix), size)


def _kind(timed: TimedFrame) -> object:
    """What one filter graph is made for."""
    frame = timed.frame
    colours = frame.format.name, frame.colorspace, frame.color_range, is_hdr(frame)
    return frame.width, frame.height, timed.size, colours


def _matrix_of(frame: av.VideoFrame) -> int:
    if frame.format.is_rgb or frame.format.has_palette:
        return _BT_601
    if frame.colorspace in _WIDE_MATRICES:
        return _BT_709
    return _UNSTATED if frame.colorspace == _UNSTATED else _BT_601


def _graph(first: TimedFrame, size: Size, parity: str | None, matrix: int) -> Graph:
    frame, turn = first.frame, first.turn
    width, height = _fitted(first.size, size)
    stored = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/25"
    steps = [("buffer", f"{stored}:colorspace={frame.colorspace}:range={frame.color_range}")]
    if parity:
        which = "interlaced" if parity == "auto" else "all"
        steps.append(("bwdif", f"mode=send_frame:parity={parity}:deint={which}"))
    scale = f"{height}:{width}" if turn.transpose else f"{width}:{height}"
    if is_hdr(frame):
        steps += [("scale", scale), ("format", "rgb48le")]
    else:
        coding = f"out_range=tv:out_color_matrix={'bt709' if matrix == _BT_709 else 'bt601'}"
        # An odd side is padded at full colour resolution, or its last line would be lost.
        pixels = "yuv444p" if width % 2 or height % 2 else "yuv420p"
        steps += [("scale", f"{scale}:{coding}"), ("format", pixels)]
    steps += compress(_TURNS, turn)
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    steps.append(("pad", f"{size[0] + size[0] % 2}:{size[1] + size[1] % 2}:{left}:{top}"))
    graph = Graph()
    graph.link_nodes(*(graph.add(*step) for step in steps), graph.add("buffersink")).configure()
    return graph


def _fitted(shape: Size, size: Size) -> Size:
    wideness = shape[0] * size[1] / (shape[1] * size[0])
    if wideness > _SAME_SHAPE:
        return size[0], max(round(size[1] / wideness), 2)
    return (max(round(size[0] * wideness), 2), size[1]) if wideness < 1 / _SAME_SHAPE else size


def _filtered(graph: Graph, frames: Iterable[TimedFrame]) -> Iterator[tuple[TimedFrame, av.VideoFrame]]:
    """Pairs each frame with its filtered form. That comes late if the deinterlacer holds a frame back."""
    waiting: deque[TimedFrame] = deque()
    for number, timed in enumerate(chain(frames, [None])):
        if timed:
            timed.frame.pts = number
            waiting.append(timed)
        graph.vpush(timed.frame if timed else None)
        with suppress(BlockingIOError, EOFError):
            while waiting:
                frame = graph.vpull()
                yield waiting.popleft(), frame


def _bare(frame: av.VideoFrame, matrix: int) -> av.VideoFrame:
    if is_hdr(frame):
        frame = av.VideoFrame.from_ndarray(tone_mapped(frame), "rgb24").reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
    bare = av.VideoFrame.from_ndarray(frame.to_ndarray(format="yuv420p"), "yuv420p")
    bare.colorspace, bare.color_range = matrix, ColorRange.MPEG
    return bare
