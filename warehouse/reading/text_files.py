"""The one place where a user's file becomes text. It is UTF-8: a guess at another encoding can garble it."""

import re
from pathlib import Path
from typing import NamedTuple

from sonoforge.schemas.errors import InputError

MAX_BYTES = 500_000_000
BOM = "\ufeff"
_OTHER_FILES = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel 97 or Word 97 file, or one with a password",
    b"\x1f\x8b": "packed with gzip",
}
CONVERTED_IN_MEMORY: dict[Path, bytes] = {}
"""By real path, the UTF-8 of the first release's files that could not be converted on the disk."""


class NotTextError(InputError):
    """A file is not UTF-8 text."""


class TextForm(NamedTuple):
    """How a text file is stored, so that it can be written back alike."""

    bom: str = ""
    newline: str = "\n"


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """The text of a UTF-8 file, without a BOM and with newlines as line ends."""
    return read_with_form(path, max_bytes)[0]


def read_with_form(path: Path, max_bytes: int = MAX_BYTES) -> tuple[str, TextForm]:
    text = decode(read_bytes(path, max_bytes), path.name)
    bom = BOM if text.startswith(BOM) else ""
    first_end = re.search(r"\r{0,2}\n|\r", text)
    return with_newlines(text.removeprefix(BOM)), TextForm(bom, first_end[0][-2:] if first_end else "\n")


def with_newlines(text: str) -> str:
    # Python's csv module writes "\r\r\n" on Windows, unless it is told not to.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    """The bytes of a file. One that is too large is refused unread."""
    try:
        if CONVERTED_IN_MEMORY and (converted := CONVERTED_IN_MEMORY.get(path.resolve())):
            return converted
        if path.stat().st_size <= max_bytes:
            with path.open("rb") as file:
                # A pipe states no size.
                data = file.read() if path.is_file() else file.read(max_bytes + 1)
            if len(data) <= max_bytes:
                return data
    except OSError as error:
        raise unreadable(path, error) from error
    raise InputError(
        f"{path.name} is larger than {max_bytes / 1e6:g} MB, the limit for such a file. "
        "Check that it is the right file, and keep only the part that is needed."
    )


def ascii_start(path: Path) -> str:
    """The ASCII in a file's first bytes, in any encoding. It tells what a file is, and is not its text."""
    with path.open("rb") as file:
        return file.read(16_384).replace(b"\0", b"").decode("ascii", "ignore")


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path} cannot be read: {error.strerror}. Check the path and its rights.")


def decode(data: bytes, name: str, first_line: int = 1) -> str:
    """The text of `data`, which is the file `name` or its part from `first_line` on. A BOM is kept."""
    # Latin text in UTF-16 without a BOM is valid UTF-8, with a NUL after each letter.
    fault = data.find(b"\0")
    if fault < 0:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            fault = error.start
    for signature, what in _OTHER_FILES.items():
        if data.startswith(signature):
            raise NotTextError(f"{name} is not text: it is {what}. Save what it holds as UTF-8 text.")
    line = first_line + (data.count(b"\n", 0, fault) or data.count(b"\r", 0, fault))
    raise NotTextError(
        f"{name} is not UTF-8 text, as line {line} shows. Save it as UTF-8: in a spreadsheet as "
        '"CSV UTF-8", and in an editor with the encoding "UTF-8".'
    )
