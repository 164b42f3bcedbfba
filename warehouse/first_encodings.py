"""Turns a first-release project's UTF-16 and Windows-1252 files into UTF-8, once, when it is opened.

Each file gets the text that the first release saw in it, so nothing that was built from it changes.
Files outside the project's folder are not its own, and are never changed.
"""

import codecs
import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.files import locate, write_bytes, write_text
from sonoforge.warehouse.reading.csv_files import replace_file
from sonoforge.warehouse.reading.text_files import (
    BOM,
    CONVERTED_IN_MEMORY,
    NotTextError,
    decode,
    read_bytes,
    with_newlines,
)
from sonoforge.warehouse.reading.yaml_files import read_yaml
from sonoforge.warehouse.secret import private_folder
from sonoforge.warehouse.sources.sources_csv import files_named

logger = logging.getLogger(__name__)

ORIGINALS = "before-utf-8"
_DONE = "store/utf-8"
_OWN_FILES = (
    *("sonoforge.yaml", "vocabulary.yaml", "thresholds.yaml", "questions.yaml", ".gitattributes"),
    *("sources.csv", "splits.csv", "followed.csv", "followed-seen.csv"),
    *(f"{folder}/[!.]*.[yY]*[lL]" for folder in ("categories", "question_types", "collections", "imports")),
    *("prompts/[!.]*.md", "reviews/**/[!.]*.jsonl", "evals/*/[!.]*.json*"),
)
_OWN_FOLDERS = ("store", "releases", "private", "reports", "exports", "materialized")
_TABLES = (".csv", ".tsv")
_IN_COLLECTIONS = (*_TABLES, "_list.txt")
_MAX_BYTES = 300_000_000
_LINES_SHOWN = 20
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
    codecs.BOM_UTF8: "UTF-8",
}


class _Mapping(BaseModel):
    folder: str = "."
    table: str | None = None


def migrate(root: Path) -> None:
    """Converts the files. One that cannot be written is converted in memory at each opening."""
    if (root / _DONE).exists() or not _is_of_first_release(root):
        return
    with ExitStack() as stack:
        # Where no lock can be made, no other process can convert a file either.
        with suppress(OSError):
            (root / "store").mkdir(exist_ok=True)
            stack.enter_context(FileLock(root / f"{_DONE}.lock"))
        if (root / _DONE).exists():
            return
        unsaved = [path for path in _own_files(root) if not _convert(root, path)]
        try:
            unsaved += [path for path in _named_files(root) if not _convert(root, path)]
        except InputError:
            return  # Whoever reads that file says what is wrong. The next opening goes on from here.
        if not unsaved:
            with suppress(OSError):
                write_text(root / _DONE, "The first release's text files have been converted.\n")


def _is_of_first_release(root: Path) -> bool:
    """Whether the project has format 1: by its settings, which no upgrade changes, or else by its store."""
    for name, line in (
        ("sonoforge.yaml", rb"(?m)^[^\w#\n]*format\W?: *\W?(\d+)"),
        ("store/format", rb"(\d+)"),
    ):
        with suppress(InputError):
            if stated := re.search(line, read_bytes(root / name, 2_000_000).replace(b"\0", b"")):
                return stated[1] == b"1"
    return False


def _own_files(root: Path) -> Iterator[Path]:
    return (path for pattern in _OWN_FILES for path in sorted(root.glob(pattern)))


def _named_files(root: Path) -> Iterator[Path]:
    """Subtitles, mapping files and collections' tables. A mapping is converted before it is read."""
    for uri, subtitles in files_named(root / "sources.csv"):
        if subtitles:
            yield locate(root, subtitles)
        path = locate(root, uri)
        if path.suffix.lower() in (".yaml", ".yml") and os.path.isfile(path):  # noqa: PTH113 (never raises)
            yield path
            mapping = read_yaml(path, _Mapping, path.name)
            path = locate(path.parent, mapping.folder)
            if mapping.table:
                yield path / mapping.table
        yield from _tables_in(root, path.parent if path.suffix.lower() in _TABLES else path)


def _tables_in(root: Path, collection: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(collection) if _own(root, collection) else ():
        skipped = _OWN_FOLDERS if "sonoforge.yaml" in files else ()
        children[:] = sorted(name for name in children if not name.startswith(".") and name not in skipped)
        for name in sorted(files):
            if name.lower().endswith(_IN_COLLECTIONS) and not name.startswith("."):
                yield Path(folder, name)


def _own(root: Path, path: Path) -> Path | None:
    """The file's real path, or None if that is outside the project, as it may be through a link."""
    real = Path(os.path.realpath(path))
    return real if real.is_relative_to(root.resolve()) else None


def _convert(root: Path, named: Path) -> bool:
    """Converts a file if it needs it. False if it did, and could not be saved."""
    if (path := _own(root, named)) is None:
        return True
    shown_before = CONVERTED_IN_MEMORY.pop(path, None)
    try:
        data = read_bytes(path, _MAX_BYTES) if path.is_file() else b""
    except (InputError, OSError):
        return True
    with suppress(NotTextError):
        decode(data, path.name)
        return True
    if (found := _as_first_read(data)) is None:
        return True
    (text, encoding), name = found, path.relative_to(root.resolve()).as_posix()
    # Without a BOM, Excel would show a table wrongly, and save it so.
    converted = (BOM * name.lower().endswith(_TABLES) + text).encode()
    lines = _lines_to_check(text)
    try:
        original = _keep(root, name, data, lines)
        replace_file(path, converted)
    except (InputError, OSError):
        CONVERTED_IN_MEMORY[path] = converted
        if shown_before != converted:
            outcome = f"{name} is {encoding}, and cannot be changed here. Save it as UTF-8."
            logger.warning("%s", _report(outcome, lines, ""))
        return False
    outcome = f"{name} was {encoding}, and is now UTF-8. The original is {original}."
    logger.warning("%s", _report(outcome, lines, f" in {original}.txt"))
    return True


def _as_first_read(data: bytes) -> tuple[str, str] | None:
    """The text and its encoding, or None if the first release refused the file too."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return None
    halves = {"UTF-16-LE": data[1::2], "UTF-16-BE": data[::2]}
    encodings = [
        *(encoding for mark, encoding in _MARKS.items() if data.startswith(mark)),
        *(encoding for encoding, half in halves.items() if half.count(0) > len(half) / 2),
        "Windows-1252",
    ]
    try:
        text = data.decode(encodings[0])
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else (text, encodings[0])


def _keep(root: Path, name: str, data: bytes, lines: list[str]) -> str:
    """Saves the original in private/, since a table may name patients. No original replaces another."""
    copy = private_folder(root) / ORIGINALS / f"{name}.{hashlib.sha256(data).hexdigest()[:8]}"
    write_bytes(copy, data)
    if len(lines) > _LINES_SHOWN:
        write_text(copy.with_name(f"{copy.name}.txt"), "\n".join(lines) + "\n")
    return copy.relative_to(root).as_posix()


def _lines_to_check(text: str) -> list[str]:
    lines = enumerate(with_newlines(text).split("\n"), 1)
    return [f"  line {number}: {_shown(line)}" for number, line in lines if not line.isascii()]


def _shown(line: str) -> str:
    """A line without control characters, and without the passwords and tokens of any address in it."""
    line = re.sub(r"(?<=://)[^/\s]*(?=@)|(?<=\w=)[!-%'-+\--:<-~]{12,}", "...", line)
    return "".join(each if each.isprintable() else " " for each in line)


def _report(outcome: str, lines: list[str], rest: str) -> str:
    if not lines:
        return f"{outcome} All of it is plain ASCII."
    more = [f"  and {len(lines) - _LINES_SHOWN} more{rest}"] * (len(lines) > _LINES_SHOWN)
    check = "These lines are not plain ASCII. If they look wrong, save the original as UTF-8 yourself:"
    return "\n".join([f"{outcome} {check}", *(line[:300] for line in lines[:_LINES_SHOWN]), *more])
