"""View, patient and published split, from whichever tables a collection has."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.chest.inputs.names import ID_COLUMNS, Name, pair, parts_of
from sonoforge.tasks.images.names import plain, split_named
from sonoforge.warehouse.tables import read_table, read_text

logger = logging.getLogger(__name__)

SPLIT_LISTS = {"test_list.txt": "test", "train_val_list.txt": "train"}
"""NIH publishes its split as two lists of names."""
_COLUMNS = {
    "view": (
        *("viewposition", "view", "appa", "paap", "projection", "viewpositiondicom"),
        *("viewcodesequencecodemeaning", "frontallateral"),
    ),
    "patient": ("patientid", "subjectid", "patient", "subject"),
    "split": ("split", "subset"),
}
_BLANKS = {"na", "nan", "none", "null", "unk", "unknown"}
_FRONTAL = {"PA": "PA", "POSTEROANTERIOR": "PA", "AP": "AP", "ANTEROPOSTERIOR": "AP", "": None}
_POSTURES = re.compile("SEMI|SUPINE|ERECT|UPRIGHT|STANDING|SITTING|HORIZONTAL|PORTABLE|FRONTAL|CHEST|VIEW")
_MAX_TABLE_BYTES = 300_000_000


class Fact(NamedTuple):
    field: str
    value: str
    where: str


def view_of(text: str | None) -> str | None:
    """`PA` or `AP` however it is spelt, None if the text does not say, and any other view in capitals."""
    if text is None or _is_blank(text):
        return None
    return _FRONTAL.get(_POSTURES.sub("", plain(text).upper()), text.strip().upper())


def _is_blank(cell: str) -> bool:
    return plain(cell) in _BLANKS or not any(map(str.isalnum, cell))


def facts_about(names: set[Name], tables: Sequence[Path]) -> dict[Name, list[Fact]]:
    found: dict[Name, list[Fact]] = defaultdict(list)
    for table in tables:
        listed = defaultdict(list)
        for name, fact in _facts(table):
            listed[name].append(fact)
        pairs = pair(names, listed)
        if listed and not pairs:
            logger.warning(
                '%s is not used: it names none of the radiographs. It has names like "%s", and they "%s".',
                *(table.name, "/".join(min(listed)), "/".join(min(names, default=()))),
            )
        for name, rows in pairs.items():
            found[name] += [fact for row in rows for fact in listed[row]]
    if found and (unlisted := names - found.keys()):
        example = "/".join(min(unlisted))
        logger.warning(
            'No table gives the view or patient of %d radiographs, such as "%s".', len(unlisted), example
        )
    return found


def _facts(path: Path) -> Iterator[tuple[Name, Fact]]:
    if split := SPLIT_LISTS.get(path.name):
        for line, text in enumerate(read_text(path).split("\n"), 1):
            yield parts_of(text.strip()), Fact("split", split, f"{path.name} line {line}")
        return
    if path.stat().st_size > _MAX_TABLE_BYTES:
        logger.warning(
            "%s is not used: it is over 300 MB. Keep only its id, view and patient columns.", path.name
        )
        return
    seen = set()

    def is_header(cells: Sequence[str]) -> bool:
        columns = set(map(plain, cells))
        if has_facts := any(columns.intersection(each) for each in _COLUMNS.values()):
            seen.add(bool(columns.intersection(ID_COLUMNS)))
        return has_facts and True in seen

    try:
        table = read_table(path, is_header, "image_id,view,patient_id")
    except InputError as error:
        if True in seen:
            raise
        # A table of something else is no fault, but one that is nearly ours must not pass unnoticed.
        logger.log(
            logging.WARNING if seen or "no header" not in str(error) else logging.INFO, "Not used: %s", error
        )
        return
    columns = [plain(cell) for cell in table.header.cells]
    name_place = next(columns.index(column) for column in ID_COLUMNS if column in columns)
    places = {field: [columns.index(c) for c in each if c in columns] for field, each in _COLUMNS.items()}
    for row in table.rows:
        name, where = parts_of(row.cells[name_place]), f"{path.name} line {row.line}"
        for field in _COLUMNS:
            cells = (row.cells[place] for place in places[field] if not _is_blank(row.cells[place]))
            if value := next(filter(None, (_value(field, cell) for cell in cells)), None):
                yield name, Fact(field, value, where)


def _value(field: str, cell: str) -> str | None:
    if field == "view":
        return view_of(cell)
    return (split_named(cell) or cell) if field == "split" else cell
