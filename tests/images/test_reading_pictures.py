import io
import struct
import zlib

import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.media.pictures.pixels import png_of
from sonoforge.tasks.media.pictures.reading import read_mask, read_picture
from tests.fetal.collections import block, speckle

GREY = speckle("pictures")
COLOUR = np.dstack([GREY, GREY // 2, 255 - GREY])
SHAPE = block((20, 10, 61, 45))


def encoded(pixels, mode=None, kind="PNG", **options):
    image, stream = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(stream, kind, **options)
    return stream.getvalue()


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


def with_palette(indices, colours):
    image, stream = Image.fromarray(indices), io.BytesIO()
    image.putpalette(colours)
    image.save(stream, "PNG")
    return stream.getvalue()


def dicom(pixels, photometric="MONOCHROME2", syntax=None, is_bare=False, **elements):
    dataset, stream = pydicom.Dataset(), io.BytesIO()
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.UltrasoundImageStorage, "1.2.3"
    dataset.set_pixel_data(pixels, photometric, pixels.itemsize * 8)
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    if is_bare:
        del dataset.file_meta
        dataset.save_as(stream, implicit_vr=True)
    else:
        dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


@pytest.fixture
def file(tmp_path):
    def write(data):
        # The suffix is wrong for most of them, on purpose.
        (path := tmp_path / "bild ü.jpg").write_bytes(data)
        return path

    return write


def cases(**by_name):
    return pytest.mark.parametrize("data", by_name.values(), ids=by_name)


@cases(
    grey=encoded(GREY),
    rgb=encoded(GREY, "RGB"),
    rgba=encoded(GREY, "RGBA"),
    grey_alpha=encoded(GREY, "LA"),
    palette=encoded(GREY, "P"),
    sixteen_bits=encoded(GREY.astype(np.uint16) * 257),
    twelve_bits=encoded(np.rint(GREY * (4095 / 255)).astype(np.uint16)),
    twelve_bits_rgb=cv2.imencode(".png", np.dstack([np.rint(GREY * (4095 / 255)).astype(np.uint16)] * 3))[
        1
    ].tobytes(),
    rotated=encoded(np.rot90(GREY), exif=turned()),
    dicom=dicom(GREY),
    bare_dicom=dicom(GREY, is_bare=True),
    dicom_without_preamble=dicom(GREY)[132:],
    dicom_from_its_mark=dicom(GREY)[128:],
    inverted=dicom(255 - GREY, "MONOCHROME1"),
    run_lengths=dicom(GREY, syntax=uid.RLELossless),
    jpeg_2000=dicom(
        GREY, syntax=uid.JPEG2000Lossless, PixelData=encapsulate([encoded(GREY, kind="JPEG2000")])
    ),
    windowed=dicom(
        GREY.astype(np.uint16) + 1000,
        RescaleSlope=2,
        RescaleIntercept=-2000,
        WindowCenter=[255.5, 9],
        WindowWidth=[511, 9],
    ),
)
def test_a_grey_picture_reads_the_same_however_it_was_saved(file, data):
    pixels = read_picture(file(data)).pixels
    assert pixels.dtype == np.uint8
    assert np.array_equal(pixels, GREY)


@cases(
    grey=encoded(GREY, kind="JPEG", quality=95),
    rgb=encoded(GREY, "RGB", "JPEG", quality=95),
    cmyk=encoded(GREY, "CMYK", "JPEG", quality=95),
    rotated=encoded(np.rot90(GREY), kind="JPEG", quality=95, exif=turned()),
    dicom=dicom(
        GREY, syntax=uid.JPEGBaseline8Bit, PixelData=encapsulate([encoded(GREY, kind="JPEG", quality=95)])
    ),
)
def test_a_grey_jpeg_is_grey_and_upright(file, data):
    pixels = read_picture(file(data)).pixels
    assert pixels.shape == GREY.shape
    assert np.abs(pixels.astype(int) - GREY).mean() < 3


@cases(
    png=encoded(COLOUR),
    written=png_of(COLOUR),
    dicom=dicom(COLOUR, "RGB"),
    ybr=dicom(pydicom.pixels.convert_color_space(COLOUR, "RGB", "YBR_FULL"), "YBR_FULL"),
    palette=dicom(
        GREY,
        "PALETTE COLOR",
        **{f"{name}PaletteColorLookupTableDescriptor": [256, 0, 16] for name in ("Red", "Green", "Blue")},
        RedPaletteColorLookupTableData=(np.arange(256, dtype="<u2") * 257).tobytes(),
        GreenPaletteColorLookupTableData=(np.arange(256, dtype="<u2") // 2 * 257).tobytes(),
        BluePaletteColorLookupTableData=(np.arange(256, dtype="<u2")[::-1] * 257).tobytes(),
    ),
)
def test_colour_comes_as_rgb(file, data):
    assert np.abs(read_picture(file(data)).pixels.astype(int) - COLOUR).max() <= 2


def test_what_is_transparent_is_black(file):
    pixels = read_picture(file(encoded(np.dstack([GREY, SHAPE])))).pixels
    assert np.array_equal(pixels, GREY & SHAPE)


def test_dicom_gives_its_view_and_patient(file):
    assert read_picture(file(dicom(GREY, ViewPosition="PA", PatientID="7 ")))[1:3] == ("PA", "7")
    assert read_picture(file(dicom(GREY, ViewPosition="")))[1:3] == (None, None)


def test_a_written_png_holds_pixels_alone(file):
    data = png_of(GREY[5:, 7:])
    assert np.array_equal(read_picture(file(data)).pixels, GREY[5:, 7:])
    assert Image.open(io.BytesIO(data)).info == {}


def huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    data = encoded(GREY)
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


FAULTS = {
    "empty": (b"", SourceReason.CORRUPT, "empty"),
    "cut png": (encoded(GREY)[:-900], SourceReason.CORRUPT, "cut short"),
    "damaged png": (encoded(GREY)[:900] + bytes(50) + encoded(GREY)[950:], SourceReason.CORRUPT, "damaged"),
    "cut jpeg": (encoded(GREY, kind="JPEG")[:-900], SourceReason.CORRUPT, "cut short"),
    "cut dicom": (dicom(GREY)[:-900], SourceReason.CORRUPT, "cut short"),
    "cut dicom header": (dicom(GREY)[:300], SourceReason.CORRUPT, "cut short"),
    "gif": (encoded(GREY, kind="GIF"), SourceReason.UNSUPPORTED, "Save it as PNG"),
    "pointer": (b"version https://git-lfs.github.com/spec/v1", SourceReason.UNSUPPORTED, "git lfs pull"),
    "cine": (dicom(np.stack([GREY] * 3)), SourceReason.UNSUPPORTED, "3 frames"),
    "empty lossless jpeg": (
        dicom(GREY, syntax=uid.JPEGLosslessSV1, PixelData=encapsulate([b"\xff\xd8"])),
        SourceReason.CORRUPT,
        "cut short",
    ),
    "huge png": (huge_png(), SourceReason.TOO_LARGE, "60000 x 60000"),
    "huge dicom": (dicom(GREY, Rows=60_000, Columns=60_000), SourceReason.TOO_LARGE, "50 million"),
}


@pytest.mark.parametrize("read", [read_picture, read_mask])
@pytest.mark.parametrize(("data", "reason", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_has_its_reason_and_names_the_file(file, read, data, reason, words):
    with pytest.raises(SourceError, match=f"bild ü.jpg .*{words}") as caught:
        read(file(data))
    assert caught.value.reason == reason


@pytest.mark.parametrize("name", ["absent.png", ".", "x" * 300, "a\0b"])
def test_what_is_no_file_is_missing(tmp_path, name):
    with pytest.raises(SourceError) as caught:
        read_picture(tmp_path / name)
    assert caught.value.reason == SourceReason.MISSING


@cases(
    grey=encoded(SHAPE),
    ones=encoded(SHAPE // 255),
    one_bit=encoded(SHAPE, "1"),
    sixteen_bits=encoded(SHAPE.astype(np.uint16) * 257),
    rgb=encoded(SHAPE, "RGB"),
    opaque=encoded(SHAPE, "RGBA"),
    blue=encoded(np.dstack([0 * SHAPE, 0 * SHAPE, SHAPE])),
    black_on_clear=encoded(np.dstack([0 * SHAPE, SHAPE])),
    white_on_clear=encoded(np.dstack([SHAPE | 255, SHAPE])),
    white_first=with_palette((SHAPE == 0).astype(np.uint8), [255, 255, 255, 0, 0, 0]),
    jpeg=encoded(SHAPE, kind="JPEG", quality=60),
    rotated=encoded(np.rot90(SHAPE), exif=turned()),
    dicom=dicom(SHAPE),
)
def test_a_mask_is_set_in_the_same_place_however_it_was_saved(file, data):
    assert np.array_equal(read_mask(file(data)) != 0, SHAPE != 0)


def test_a_mask_keeps_its_values(file):
    values = block((0, 5, 40, 40), 1) + block((60, 50, 100, 90), 2)
    assert np.array_equal(read_mask(file(with_palette(values, [0, 0, 0, 200, 0, 0, 0, 200, 0]))), values)
    assert np.array_equal(read_mask(file(encoded(values * np.uint16(300)))), values * np.uint16(300))
    assert set(np.unique(read_mask(file(encoded(np.dstack([values, 0 * values, values])))))) == {
        0,
        0x010001,
        0x020002,
    }
    with pytest.raises(SourceError, match="several values"):
        read_mask(file(encoded(values * 120, kind="JPEG")))
