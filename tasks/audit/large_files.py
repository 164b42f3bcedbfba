"""Text files that are large because they hold pictures in base64."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from string import ascii_letters, digits

from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.reading.text_files import unreadable
from sonoforge.warehouse.reading.workbooks import is_workbook

MAX_FILE_GB = 50
MAX_TEXT_MB = 250
"""The most that a file may hold besides its pictures."""
_READ_WHOLE_MB = 20
_CHUNK = 4_000_000
_SHORTEST_PICTURE = 1000
# With the backslash, because JSON may write a slash or a line end within a picture as an escape.
_IS_BASE64 = bytes(chr(byte) in f"{ascii_letters}{digits}+/=\\" for byte in range(256))


@contextmanager
def without_pictures(path: Path) -> Iterator[Path]:
    """The file, or a temporary copy with the same name and lines in which a hash stands for each picture."""
    size = path.stat().st_size
    if size <= _READ_WHOLE_MB * 1e6 or is_workbook(path):
        yield path
        return
    if size > MAX_FILE_GB * 1e9:
        raise InputError(f"{path.name} is larger than {MAX_FILE_GB} GB. Drop the columns that hold pictures.")
    try:
        source = path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from error
    with source, tempfile.TemporaryDirectory() as folder:
        with Path(folder, path.name).open("wb") as copy:
            for part in with_hashes(iter(partial(source.read, _CHUNK), b"")):
                copy.write(part)
                if copy.tell() > MAX_TEXT_MB * 1e6:
                    raise too_much_text(path)
        yield Path(folder, path.name)


def too_much_text(path: Path) -> InputError:
    return InputError(
        f"{path.name} holds more than {MAX_TEXT_MB} MB besides pictures. "
        "Drop the columns that are not needed, or audit a random sample."
    )


def with_hashes(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Replaces each long run of base64 by its hash, wherever the chunks are cut."""
    begun, held = hashlib.sha256(), b""
    for chunk in chain(chunks, [b""]):
        data = held + chunk
        marks = data.translate(_IS_BASE64)
        # A run at the end may go on in the next chunk.
        limit, done = marks.rfind(0) + 1 if chunk else len(data), 0
        while (start := marks.find(b"\1" * _SHORTEST_PICTURE, done, limit)) >= 0:
            end = limit if (gap := marks.find(0, start)) < 0 else gap
            run, digest = data[start:end], hashlib.sha256() if start else begun
            digest.update(run)
            # A backslash at the end escapes what follows the run.
            yield data[done:start] + digest.hexdigest().encode() + run[len(run.rstrip(b"\\")) :]
            done = end
        yield data[done:limit]
        begun, held = hashlib.sha256() if limit else begun, data[limit:]
        begun.update(held[:-_SHORTEST_PICTURE])
        held = held[-_SHORTEST_PICTURE:]
