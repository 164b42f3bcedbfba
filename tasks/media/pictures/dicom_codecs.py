"""Decodes one frame of a DICOM file.

pydicom's own plugin for lossless JPEG is under the GPL, so imagecodecs does what Pillow cannot.
"""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import convert_color_space
from pydicom.pixels.utils import as_pixel_options

_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_CODESTREAMS = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
_JPEG_2000_START = b"\xff\x4f\xff\x51"
_END = b"\xff\xd9"
# JPEG's and JPEG-LS's markers for the header of a frame.
_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}


def is_decodable(syntax: uid.UID) -> bool:
    return syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless, *_CODESTREAMS)


def decode_frame(
    data: bytes, syntax: uid.UID, tags: pydicom.Dataset, options: Mapping[str, str]
) -> NDArray[Any]:
    """The stored values. YBR comes as RGB."""
    if syntax in _CODESTREAMS:
        _check_shape(data, syntax, tags)
        if syntax not in _LOSSY_JPEG or tags.BitsStored > 8:
            return _as_tagged(_decompressed(data, syntax, tags), tags)
    source = encapsulate([data]) if syntax.is_encapsulated else data
    settings = as_pixel_options(tags, **options)
    settings.update(number_of_frames=1, allow_excess_frames=False)
    # JPEG has its own order of samples, whatever some scanners put in this tag.
    if syntax in _LOSSY_JPEG:
        settings["planar_configuration"] = 0
    settings.pop("extended_offsets", None)
    return get_decoder(syntax).as_array(source, **settings)[0]


def _check_shape(data: bytes, syntax: uid.UID, tags: pydicom.Dataset) -> None:
    """A decoder goes by the codestream's own header, so the limits on the tags would not hold it."""
    if syntax in uid.JPEG2000TransferSyntaxes:
        right, bottom, left, top, samples = struct.unpack_from(
            ">8x4I16xH", data, data.index(_JPEG_2000_START)
        )
        width, height = right - left, bottom - top
    else:
        at = data.index(b"\xff\xd8") + 2
        while data[at + 1] not in _FRAME_MARKERS:
            at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
        height, width, samples = struct.unpack_from(">5xHHB", data, at)
    if (width, height, samples) != (tags.Columns, tags.Rows, tags.SamplesPerPixel):
        raise ValueError(f"a frame has {width} x {height} x {samples} values, which its tags do not say")


def _decompressed(data: bytes, syntax: uid.UID, tags: pydicom.Dataset) -> NDArray[Any]:
    import imagecodecs

    # These decoders would fill in what is missing.
    if _END not in data.rstrip(b"\0")[-64:]:
        raise ValueError("a frame breaks off")
    if syntax in uid.JPEG2000TransferSyntaxes:
        return imagecodecs.jpeg2k_decode(data, planar=False)
    if syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(data)
        return values if values.shape[:2] == (tags.Rows, tags.Columns) else np.moveaxis(values, 0, -1)
    # The same space on both sides leaves the colours as they are stored, which the tags describe.
    space = "RGB" if tags.SamplesPerPixel == 3 else None
    return imagecodecs.jpeg_decode(data, colorspace=space, outcolorspace=space)


def _as_tagged(values: NDArray[Any], tags: pydicom.Dataset) -> NDArray[Any]:
    kind = "i" if tags.get("PixelRepresentation") else "u"
    if values.dtype.kind != kind:
        unused = max(8 * values.itemsize - tags.BitsStored, 0)
        values = values.view(f"{kind}{values.itemsize}") << unused >> unused
    if tags.PhotometricInterpretation in ("YBR_FULL", "YBR_FULL_422"):
        return convert_color_space(values, "YBR_FULL", "RGB")
    return values
