"""Tells DICOM by its first bytes, since scanners write it under any name."""

import re
from pathlib import Path

_MARK = b"DICM"
_PREAMBLE = 128
# Old files begin with their first tag. In a Blu-ray stream, a G follows four bytes that may look like one.
_FIRST_TAG = re.compile(rb"[\x02\x08]\x00[\x00-\x60]\x00[^G]")


def is_dicom(data: bytes) -> bool:
    return data.startswith(_MARK, _PREAMBLE) or data.startswith(_MARK) or bool(_FIRST_TAG.match(data))


def is_dicom_file(path: Path) -> bool:
    """False also for what cannot be read, which the next reader reports."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return is_dicom(file.read(_PREAMBLE + len(_MARK)))
    except OSError:
        return False
