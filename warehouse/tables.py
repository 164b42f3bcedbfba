"""Text files and tables, read as editors and spreadsheets save them and extended in the same form."""

import codecs
import csv
import errno
import io
import logging
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.errors import InputError

logger = logging.getLogger(__name__)

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SEPARATORS = ",;\t|"
_LINE_END = re.compile(r"\r+\n|\r|\n")
_FORMULA = re.compile(r"'*[=+\-@]")
_MAX_TITLE_LINES = 50


@dataclass(frozen=True)
class Form:
    """How a text file is stored."""

    encoding: str
    mark: bytes
    newline: str


@dataclass(frozen=True)
class Row:
    line: int
    """Where the row starts, counted from 1 as in an editor."""
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    path: Path
    text: str
    form: Form
    separator: str
    header: Row
    rows: tuple[Row, ...]
    """Each as wide as the header. Empty rows, comments and repeats of the header are left out."""


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without a BOM and with newlines as line ends."""
    return _read(path)[0]


def read_table(path: Path, is_header: Callable[[Sequence[str]], bool], expected: str) -> Table:
    """The rows below the first line that `is_header` accepts, with whichever separator makes it so."""
    text, form = _read(path)
    lines = io.StringIO(text).readlines()
    for skipped, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for separator in _SEPARATORS:
            if _is_header_line(line, separator, is_header):
                header, *rows = _split(path, lines, skipped, separator)
                filled = (_fit(path, row, header, separator) for row in rows if _holds_data(row, header))
                return Table(path, text, form, separator, header, tuple(filled))
    raise InputError(f'{path.name} line 1: there is no header. Start the file with the line "{expected}".')


def append_rows(table: Table, rows: Sequence[Sequence[str]], new_columns: Sequence[str] = ()) -> None:
    """Replaces the file, whole or not at all, by one with these rows at its end."""
    text = table.text.rstrip("\x1a").removesuffix("\n") + "\n"
    if new_columns:
        text = _widen(text, table, new_columns)
    _save(table, text + "".join(_join([_as_text(cell) for cell in row], table.separator) for row in rows))


def set_cell(table: Table, row: Row, place: int, value: str, new_columns: Sequence[str] = ()) -> None:
    """Replaces the file, whole or not at all, by one that differs in this cell."""
    lines = io.StringIO(_widen(table.text, table, new_columns)).readlines()
    reader = csv.reader(lines[row.line - 1 :], delimiter=table.separator, skipinitialspace=True)
    cells = next(reader)
    cells += [""] * (place + 1 - len(cells))
    cells[place] = _as_text(value)
    lines[row.line - 1 : row.line - 1 + reader.line_num] = [_join(cells, table.separator)]
    _save(table, "".join(lines))


def _save(table: Table, text: str) -> None:
    text = text.replace("\n", table.form.newline)
    try:
        data = table.form.mark + text.encode(table.form.encoding)
    except UnicodeEncodeError:
        logger.warning("%s is now UTF-8, because Windows-1252 cannot hold the new rows.", table.path.name)
        data = text.encode("utf-8-sig")
    _replace(table.path, data)


def _read(path: Path) -> tuple[str, Form]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check the path and its rights."
        ) from error
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise InputError(f'{path.name} is a workbook or an archive, not text. Save it as "CSV UTF-8".')
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    for encoding in [_MARKS[mark]] if mark else _likely_encodings(data):
        try:
            text = data.removeprefix(mark).decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            first_end = _LINE_END.search(text)
            return _LINE_END.sub("\n", text), Form(encoding, mark, first_end[0][-2:] if first_end else "\n")
    raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


def _likely_encodings(data: bytes) -> list[str]:
    # Mostly Latin text in UTF-16 has a zero in every other byte.
    for encoding, high_bytes in (("utf-16-le", data[1::2]), ("utf-16-be", data[::2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            return [encoding]
    return ["utf-8", "cp1252"]


def _is_header_line(line: str, separator: str, is_header: Callable[[Sequence[str]], bool]) -> bool:
    try:
        return is_header(_clean(next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
    except csv.Error:
        return False


def _split(path: Path, lines: Sequence[str], skipped: int, separator: str) -> Iterator[Row]:
    # The empty last line is a row of its own unless an open quotation mark swallows it.
    reader = csv.reader([*lines[skipped:], ""], delimiter=separator, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if cells and skipped + reader.line_num > len(lines):
                raise csv.Error("a quotation mark is never closed")
            yield Row(line, _clean(cells))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path.name} line {line}: {error}. Check the row's quotation marks.") from error


def _clean(cells: Sequence[str]) -> tuple[str, ...]:
    """Without the invisible characters that come with pasted text, or the apostrophe of `_as_text`."""
    bare = (re.sub(r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff\x1a]+$", "", cell) for cell in cells)
    return tuple(cell.removeprefix("'") if _FORMULA.match(cell) else cell for cell in bare)


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _holds_data(row: Row, header: Row) -> bool:
    filled = [cell for cell in row.cells if cell]
    is_comment = len(filled) == 1 and filled[0].startswith("#")
    return bool(filled) and not is_comment and row.cells != header.cells


def _fit(path: Path, row: Row, header: Row, separator: str) -> Row:
    width = len(header.cells)
    if any(row.cells[width:]):
        raise InputError(
            f"{path.name} line {row.line}: the row has {len(row.cells)} cells, but the header has {width}. "
            f"Put quotation marks around a cell that holds {separator!r}, or name the extra column."
        )
    return Row(row.line, (row.cells + ("",) * width)[:width])


def _join(cells: Sequence[str], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(cells)
    return line.getvalue()


def _widen(text: str, table: Table, columns: Sequence[str]) -> str:
    """Only the header changes: a row may be shorter than it."""
    lines = text.split("\n")
    lines[table.header.line - 1] += "".join(table.separator + column for column in columns)
    return "\n".join(lines)


def _replace(path: Path, data: bytes) -> None:
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        partial.write_bytes(data)
        shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        partial.unlink(missing_ok=True)
        if error.errno == errno.ENOSPC:
            raise
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Close any spreadsheet that has it open, "
            "and check its rights."
        ) from error
