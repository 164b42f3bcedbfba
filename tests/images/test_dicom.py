import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from sonoforge.schemas.labels import Region
from sonoforge.schemas.media import Rect
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.chest.inputs.chest import Chest
from sonoforge.tasks.chest.inputs.finding import read_collection
from sonoforge.tasks.fetal.regions import boxes_of
from sonoforge.tasks.media.decoding.working_copy import describe
from sonoforge.tasks.media.pictures import dicom_file
from sonoforge.tasks.media.pictures.reading import read_picture
from tests.chest.phantom import write_case
from tests.fetal.collections import block, save, speckle
from tests.images.dicoms import ENCODERS, item, write_dicom

FAULTS = Path(__file__).with_name("faults")
GREY = speckle("dicom")
LOSSLESS = [uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless]
LOSSLESS += [uid.RLELossless, uid.DeflatedExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda syntax: syntax.keyword)
def test_lossless_compression_loses_nothing(tmp_path, syntax):
    def read(pixels, photometric="MONOCHROME2", **tags):
        return read_picture(write_dicom(tmp_path / "a", [pixels], photometric, syntax, **tags)).pixels

    colour = np.dstack([GREY, GREY // 2, 255 - GREY])
    assert np.array_equal(read(GREY), GREY)
    assert np.array_equal(read(colour, "RGB"), colour)
    assert np.array_equal(read(GREY.astype(np.int16) * 4 - 500, WindowCenter=10.5, WindowWidth=1021), GREY)


def test_jpeg_of_12_bits(tmp_path):
    tags = {"BitsStored": 12, "HighBit": 11, "WindowCenter": 2040.5, "WindowWidth": 4081}
    path = write_dicom(tmp_path / "a", [GREY.astype(np.uint16) * 16], syntax=uid.JPEGExtended12Bit, **tags)
    assert np.abs(read_picture(path).pixels.astype(int) - GREY).max() <= 1


def test_a_scanners_lossless_jpeg(shared):
    pixels = read_picture(shared / "media/dicom/JPGLosslessP14SV1_1s_1f_8b.dcm").pixels
    # FFmpeg's decoder gives a mean of 17.26, before the window.
    assert (pixels.shape, pixels.mean()) == ((768, 1024), pytest.approx(17.3, abs=0.1))


def test_jpeg_2000_that_miscounts_its_tile_parts():
    pixels = read_picture(FAULTS / "jpeg2000-tile-count.dcm").pixels
    assert pixels.shape == (240, 320)
    assert pixels[:, :160].any()
    assert pixels[:, 160:].any()


def test_a_circle_on_tall_pixels_is_a_circle():
    _, _, width, height = cv2.boundingRect(
        np.uint8(read_picture(FAULTS / "non-square-pixels.dcm").pixels > 127)
    )
    assert width == pytest.approx(height, abs=3)


def region(**tags):
    return item(PhysicalUnitsXDirection=3, PhysicalDeltaX=0.01, PhysicalDeltaY=0.02, **tags)


@pytest.mark.parametrize(
    ("tags", "shape"),
    [
        ({"PixelAspectRatio": [1, 2]}, (96, 256)),
        ({"PixelSpacing": [0.3, 0.2]}, (144, 128)),
        ({"ImagerPixelSpacing": [0.3, 0.2]}, (144, 128)),
        ({"PixelSpacing": [0.2, 0.2], "ImagerPixelSpacing": [0.3, 0.2]}, (96, 128)),
        ({"PixelSpacing": [0.1394, 0.139]}, (96, 128)),
        ({"PixelSpacing": [0, 0], "PixelAspectRatio": None}, (96, 128)),
        (
            {"SharedFunctionalGroupsSequence": item(PixelMeasuresSequence=item(PixelSpacing=[2, 1]))},
            (192, 128),
        ),
        (
            {"SequenceOfUltrasoundRegions": region(RegionSpatialFormat=1, PhysicalUnitsYDirection=3)},
            (192, 128),
        ),
        (
            {"SequenceOfUltrasoundRegions": region(RegionSpatialFormat=3, PhysicalUnitsYDirection=7)},
            (96, 128),
        ),
    ],
)
def test_pixels_are_made_square_by_any_tag_that_gives_their_shape(tmp_path, tags, shape):
    still = read_picture(write_dicom(tmp_path / "a", [GREY], **tags))
    assert (still.pixels.shape, still.stored_size) == (shape, (128, 96))


def test_a_fetal_box_stays_on_its_structure(tmp_path):
    mask = block((32, 24, 64, 48))
    still = read_picture(write_dicom(tmp_path / "a", [mask], PixelAspectRatio=[2, 1]))
    regions = [
        Region(mask=save(tmp_path / "stored.png", mask).name),
        Region(mask=save(tmp_path / "shown.png", mask.repeat(2, axis=0)).name),
        Region(corners=(32, 24, 64, 48)),
    ]
    box = Rect(x=0.25, y=0.25, w=0.25, h=0.25)
    assert boxes_of(tmp_path, regions, *still.stored_size, (128, 192)) == [box] * 3
    assert cv2.boundingRect(np.uint8(still.pixels > 127)) == (32, 48, 32, 48)


@pytest.mark.parametrize("are_masks_squeezed", [True, False])
def test_a_radiograph_on_tall_pixels_measures_as_on_square_ones(tmp_path, are_masks_squeezed):
    def squeeze(masks):
        masks.update({name: mask[::2] for name, mask in masks.items() if are_masks_squeezed})

    def opened(folder):
        collection = read_collection(folder)
        return Chest(collection, collection.radiographs[0])

    write_case(tmp_path / "square", "a", only=("heart", "right lung", "left lung"))
    write_case(tmp_path / "tall", "a", only=("heart", "right lung", "left lung"), image=False, edit=squeeze)
    square = opened(tmp_path / "square")
    write_dicom(tmp_path / "tall/images/a.dcm", [square.pixels[::2]], ImagerPixelSpacing=[0.4, 0.2])
    tall = opened(tmp_path / "tall")
    assert tall.pixels.shape == square.pixels.shape
    for side in ("left", "top", "right", "bottom"):
        assert getattr(tall["heart"], side) == pytest.approx(getattr(square["heart"], side), abs=2)


@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_a_frame_that_is_cut_short_or_not_as_tagged_is_refused(tmp_path, syntax):
    frame = GREY.astype(np.uint16) if syntax == uid.JPEGExtended12Bit else GREY
    whole = bytes(ENCODERS[syntax](frame))
    for tags, cause in (({"PixelData": encapsulate([whole[:-900]])}, "cut short"), ({"Rows": 8}, "128 x 96")):
        with pytest.raises(SourceError, match=cause) as caught:
            read_picture(write_dicom(tmp_path / "a", [frame], syntax=syntax, **tags))
        assert caught.value.reason == SourceReason.CORRUPT


@pytest.mark.filterwarnings("ignore:Expected explicit VR")
def test_what_would_unpack_or_parse_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(dicom_file, "MAX_BYTES", 10**6)
    monkeypatch.setattr(dicom_file, "_MAX_HEADER_READS", 5000)
    path = tmp_path / "a"
    deflated = write_dicom(path, [GREY], syntax=uid.DeflatedExplicitVRLittleEndian).read_bytes()
    header = deflated[: 144 + struct.unpack_from("<I", deflated, 140)[0]]
    path.write_bytes(header + zlib.compress(bytes(2 * 10**6), wbits=-15))
    with pytest.raises(SourceError, match="unpacks to more than 1 MB"):
        read_picture(path)
    path.write_bytes(header + zlib.compress(bytes(10**5), wbits=-15))
    with pytest.raises(SourceError, match="its tags never end"):
        read_picture(path)
    with pytest.raises(SourceError, match="70000 x 7000 pixels"):
        read_picture(write_dicom(path, [GREY], Rows=7000, Columns=7000, PixelAspectRatio=[1, 10]))


def test_jpeg_is_not_scrambled_by_a_tag_that_says_its_colours_lie_apart(tmp_path):
    colour = np.dstack([GREY, GREY // 2, 255 - GREY])
    path = write_dicom(tmp_path / "a", [colour], "RGB", uid.JPEGBaseline8Bit, PlanarConfiguration=1)
    assert np.abs(read_picture(path).pixels.astype(int) - colour).mean() < 3


@pytest.mark.parametrize("colours", ["YBR_PARTIAL_422", "HSV"])
def test_colours_that_cannot_be_converted_are_refused(tmp_path, colours):
    frames = [np.dstack([GREY] * 3)]
    path = write_dicom(tmp_path / "a", frames, "RGB", uid.JPEGBaseline8Bit, PhotometricInterpretation=colours)
    with pytest.raises(SourceError, match=f"its colours as {colours}"):
        read_picture(path)


def test_an_error_does_not_quote_a_damaged_tag(tmp_path):
    path = write_dicom(tmp_path / "a", [GREY], PatientID="MRN778899X")
    path.write_bytes(path.read_bytes().replace(b"LO\x0a\x00MRN", b"UL\x0a\x00MRN"))
    with pytest.raises(SourceError, match="is damaged") as caught:
        describe(path)
    assert "778899" not in caught.value.detail


def test_a_patient_id_that_breaks_the_standard_is_not_printed(tmp_path):
    path = write_dicom(tmp_path / "a", [GREY], PatientID="MRN778899X")
    path.write_bytes(path.read_bytes().replace(b"LO\x0a\x00MRN", b"UI\x0a\x00MRN"))
    code = """
import logging, pathlib, sys
from sonoforge.tasks.media.pictures.reading import read_picture
logging.basicConfig()
assert read_picture(pathlib.Path(sys.argv[1])).patient == "MRN778899X"
"""
    run = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
