"""A DICOM file's tags, and its frames one at a time."""

import io
import logging
import struct
import warnings
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, cast

import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import generate_fragments, generate_frames, parse_basic_offsets
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels.utils import get_expected_length

from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.media.pictures.dicom_codecs import decode_frame, is_decodable
from sonoforge.tasks.media.pictures.formats import MAX_BYTES

# pydicom warns of each tag that breaks the standard, and quotes it, though it may name the patient.
warnings.filterwarnings("ignore", module=r"pydicom\b")
logging.getLogger("pydicom").disabled = True

_BARE_SYNTAXES = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
_PIXEL_KEYWORDS = {0x0010: "PixelData", 0x0008: "FloatPixelData", 0x0009: "DoubleFloatPixelData"}
_FIRST_PIXEL_TAG = 0x7FE00008
_PIXEL_TYPES = (b"OB", b"OW", b"OF", b"OD", b"UN")
# A tag takes up to three reads. The largest real headers, which describe each frame, have 100,000 tags.
_MAX_HEADER_READS = 1_000_000
# pydicom would give their samples as they are, to be shown as red, green and blue.
_UNCONVERTED_COLOURS = ("YBR_PARTIAL_422", "YBR_PARTIAL_420", "HSV", "ARGB", "CMYK")
_SHARED_GROUPS = ("PixelMeasuresSequence", "PixelValueTransformationSequence", "FrameVOILUTSequence")


class _Bounded:
    """A stream that sets aside no more memory than it has bytes, whatever length a tag claims."""

    def __init__(self, stream: BinaryIO) -> None:
        self.seek, self.tell, self._read = stream.seek, stream.tell, stream.read
        self._size = stream.seek(0, io.SEEK_END)
        self.reads_left: float = _MAX_HEADER_READS
        stream.seek(0)

    def read(self, size: int = -1) -> bytes:
        self.reads_left -= 1
        if self.reads_left < 0:
            raise ValueError("its tags never end")
        return self._read(min(size, self._size))


class DicomFile:
    """Opening it reads the tags alone. A damaged file raises whatever pydicom does."""

    def __init__(self, name: str, stream: BinaryIO) -> None:
        self.name = name
        self._stream = _Bounded(stream)
        self.tags, self.syntax = self._read_header()
        self._pixels_at = self._stream.tell()
        self._stream.reads_left = float("inf")
        if "Rows" not in self.tags:
            kind = self.tags.get("SOPClassUID") or self.tags.file_meta.get("MediaStorageSOPClassUID")
            if not kind or "Image" in kind.name:
                raise ValueError("it ends before its picture")
            raise SourceError(
                SourceReason.UNSUPPORTED, f"{name} is DICOM without a picture ({kind.name}). Leave it out."
            )
        self.size: tuple[int, int] = int(self.tags.Columns), int(self.tags.Rows)
        self.frame_count = max(int(self.tags.get("NumberOfFrames") or 1), 1)
        self._hoist_groups()

    @property
    def is_mpeg(self) -> bool:
        """Whether it wraps a video stream in place of frames."""
        return self.syntax in uid.MPEGTransferSyntaxes

    @property
    def has_annotation(self) -> bool:
        return (self.text("BurnedInAnnotation") or "").upper() == "YES"

    def text(self, keyword: str) -> str | None:
        return str(self.tags.get(keyword) or "").strip() or None

    def frames(self) -> Iterator[NDArray[Any]]:
        """The stored values. YBR comes as RGB."""
        if not is_decodable(self.syntax):
            raise SourceError(
                SourceReason.UNSUPPORTED,
                f'{self.name} is stored as "{self.syntax.name}", which cannot be read. '
                "Export it without compression.",
            )
        if (colours := self.text("PhotometricInterpretation")) in _UNCONVERTED_COLOURS:
            raise SourceError(
                SourceReason.UNSUPPORTED,
                f"{self.name} has its colours as {colours}, which cannot be read. Export it as RGB.",
            )
        options, length = self._open_pixels()
        if self.syntax.is_encapsulated:
            frames = generate_frames(self._file, number_of_frames=self.frame_count)
        else:
            expected = get_expected_length(self.tags)
            size = length if self.frame_count == 1 else expected // self.frame_count
            frames = (self._stream.read(size) for _ in range(length // size))
        found = 0
        for data in islice(frames, self.frame_count):
            yield decode_frame(data, self.syntax, self.tags, options)
            found += 1
        if found < self.frame_count:
            raise ValueError(f"it holds {found} of its {self.frame_count} frames")

    def mpeg_stream(self) -> Iterator[bytes]:
        self._open_pixels()
        parse_basic_offsets(self._file)
        return generate_fragments(self._file)

    @property
    def _file(self) -> BinaryIO:
        return cast(BinaryIO, self._stream)

    def _read_header(self) -> tuple[pydicom.Dataset, uid.UID]:
        start = 4 if self._stream.read(4) == b"DICM" else 0
        self._stream.seek(start)
        if not start:
            read_preamble(self._file, force=True)
        meta = read_dataset(self._file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        syntax = meta.get("TransferSyntaxUID")
        if syntax == uid.DeflatedExplicitVRLittleEndian:
            self._stream = _Bounded(io.BytesIO(self._inflated()))
        is_little = syntax != uid.ExplicitVRBigEndian if syntax else self._peek(2) != b"\x00\x08"
        is_implicit = syntax == uid.ImplicitVRLittleEndian if syntax else not self._peek(6)[4:].isupper()
        tags = read_dataset(
            self._file, is_implicit, is_little, stop_when=lambda tag, *_: tag >= _FIRST_PIXEL_TAG
        )
        tags.file_meta = pydicom.dataset.FileMetaDataset(meta)
        tags.file_meta.TransferSyntaxUID = syntax or _BARE_SYNTAXES[is_implicit, is_little]
        return tags, tags.file_meta.TransferSyntaxUID

    def _peek(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._stream.seek(-len(data), io.SEEK_CUR)
        return data

    def _inflated(self) -> bytes:
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(self._stream.read(MAX_BYTES), MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise SourceError(
                SourceReason.TOO_LARGE,
                f"{self.name} is deflated, and unpacks to more than {MAX_BYTES // 10**6} MB. "
                "Export it without compression.",
            )
        return data

    def _hoist_groups(self) -> None:
        """An enhanced file keeps its window and its pixels' size in groups. The first frame's serve all."""
        for keyword in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
            for groups in (self.tags.get(keyword) or [])[:1]:
                for group in (item for name in _SHARED_GROUPS for item in groups.get(name) or []):
                    self.tags.update({tag.tag: tag for tag in group if tag.tag not in self.tags})

    def _open_pixels(self) -> tuple[dict[str, str], int]:
        """Moves to the first byte of the pixels. Gives pydicom's options for them, and their length."""
        self._stream.seek(self._pixels_at)
        head = self._peek(12)
        order = ">" if self.syntax == uid.ExplicitVRBigEndian else "<"
        if len(head) < 12 or (element := struct.unpack_from(f"{order}H", head, 2)[0]) not in _PIXEL_KEYWORDS:
            raise ValueError("it ends before its picture")
        is_explicit = head[4:6] in _PIXEL_TYPES
        (length,) = struct.unpack(f"{order}I", self._stream.read(12 if is_explicit else 8)[-4:])
        kind = head[4:6].decode() if is_explicit else "OW"
        return {"pixel_keyword": _PIXEL_KEYWORDS[element], "pixel_vr": kind}, length
