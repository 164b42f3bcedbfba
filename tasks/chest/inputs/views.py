"""The view of a radiograph, as tables and DICOM files spell it."""

import re
from functools import cache

from sonoforge.schemas.names import is_blank, plain
from sonoforge.warehouse.columns import Columns

_COLUMNS = (
    *("viewposition", "view", "appa", "paap", "projection", "viewpositiondicom"),
    *("viewcodesequencecodemeaning", "frontallateral"),
)
"""In order of preference, as `plain` spells them."""
_FRONTAL = {"PA": "PA", "POSTEROANTERIOR": "PA", "AP": "AP", "ANTEROPOSTERIOR": "AP", "": None}
_POSTURES = re.compile("SEMI|SUPINE|ERECT|UPRIGHT|STANDING|SITTING|HORIZONTAL|PORTABLE|FRONTAL|CHEST|VIEW")


def view_of(text: str | None) -> str | None:
    """`PA` or `AP` however it is spelt, None if the text does not say, and any other view in capitals."""
    if text is None or is_blank(text):
        return None
    return _FRONTAL.get(_POSTURES.sub("", plain(text).upper()), text.strip().upper())


def view_in(columns: Columns, row: int) -> str | None:
    return next(filter(None, (view_of(columns[name][row]) for name in _of_views(tuple(columns)))), None)


@cache
def _of_views(headings: tuple[str, ...]) -> list[str]:
    return [heading for wanted in _COLUMNS for heading in headings if plain(heading) == wanted]
