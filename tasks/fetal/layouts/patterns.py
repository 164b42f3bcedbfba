"""The `{name}` of mapping files: in patterns it takes text from a path, and in templates it gives it."""

import re
from functools import cache

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import plain
from sonoforge.tasks.fetal.layouts import rows

_NAME = re.compile(r"\{([^{}]+)\}")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".+", "*": "[^/]*"}
_MAX_WILDCARDS = 8


class Pattern:
    def __init__(self, text: str) -> None:
        self.text = text.replace("\\", "/").removeprefix("./")
        self.names = _NAME.findall(self.text)
        pieces = re.split(r"(\{[^{}]+\}|\*\*/?|\*)", self.text)
        if len(pieces) // 2 > _MAX_WILDCARDS:
            raise InputError(f'"{text}" has over {_MAX_WILDCARDS} names and wildcards. Simplify it.')
        self.root = pieces[0].rpartition("/")[0]
        """The folder that all its paths lie in."""
        parts = (
            _WILDCARDS.get(piece, "([^/]+?)") if place % 2 else re.escape(piece)
            for place, piece in enumerate(pieces)
        )
        self._regex = re.compile("".join(parts) + r"(?:\.(?:png|jpe?g|dcm|dicom))?", re.IGNORECASE)

    def match(self, path: str) -> dict[str, str] | None:
        """A picture's suffix may be left out of the pattern."""
        found = self._regex.fullmatch(path)
        return dict(zip(map(plain, self.names), found.groups(), strict=True)) if found else None


def names_in(template: str) -> list[str]:
    return _NAME.findall(template) or [template]


def fill(template: str, cells: rows.Cells) -> str:
    """Empty if one of its cells is. A template without braces is a column's name."""
    pieces = list(_pieces(template))
    pieces[1::2] = [cells[name] for name in pieces[1::2]]
    return "".join(pieces) if all(pieces[1::2]) else ""


@cache
def _pieces(template: str) -> tuple[str, ...]:
    pieces = _NAME.split(template) if _NAME.search(template) else ["", template, ""]
    return tuple(plain(piece) if place % 2 else piece for place, piece in enumerate(pieces))
