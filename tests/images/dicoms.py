"""DICOM files in every compression, with known contents."""

import io

import imagecodecs
import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate


def _jpeg(frame):
    Image.fromarray(frame).save(stream := io.BytesIO(), "JPEG", quality=98, subsampling=0)
    return stream.getvalue()


def _lossless_jpeg(frame):
    space = "RGB" if frame.ndim == 3 else None
    bits = 8 * frame.itemsize
    return imagecodecs.jpeg8_encode(
        frame, lossless=True, bitspersample=bits, colorspace=space, outcolorspace=space
    )


ENCODERS = {
    uid.JPEGBaseline8Bit: _jpeg,
    uid.JPEGExtended12Bit: lambda frame: imagecodecs.jpeg8_encode(frame, 100, bitspersample=12),
    uid.JPEGLossless: _lossless_jpeg,
    uid.JPEGLosslessSV1: _lossless_jpeg,
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda frame: imagecodecs.jpeg2k_encode(frame, reversible=True, codecformat="J2K"),
}


def write_dicom(path, frames, photometric="MONOCHROME2", syntax=uid.ExplicitVRLittleEndian, **tags):
    frames = np.array(list(frames))
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.UltrasoundMultiFrameImageStorage, "1.2.3"
    dataset.set_pixel_data(frames if len(frames) > 1 else frames[0], photometric, 8 * frames.itemsize)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax in ENCODERS:
        # JPEG and JPEG-LS know no sign.
        stored = frames if syntax == uid.JPEG2000Lossless else frames.view(f"u{frames.itemsize}")
        dataset.PixelData = encapsulate([bytes(ENCODERS[syntax](frame)) for frame in stored], has_bot=False)
        if syntax == uid.JPEGBaseline8Bit and photometric == "RGB":
            dataset.PhotometricInterpretation = "YBR_FULL"
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def item(**tags):
    """A sequence of one item."""
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return [dataset]
