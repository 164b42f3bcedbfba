"""JSON and JSON Lines from users, told apart by content because their suffixes are often mixed up."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.reading.text_files import MAX_BYTES, read_text

MAX_DEPTH = 64
_MAX_CONTAINERS = 5_000_000
_MAX_COMMAS = 30_000_000
_BETWEEN = re.compile(r"[\s\ufeff\x1a]*")
_TOO_DEEP = f"it nests more than {MAX_DEPTH} levels deep"


def json_values(path: Path, max_bytes: int = MAX_BYTES) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line on which it starts."""
    return values_in(read_text(path, max_bytes), path.name)


def values_in(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """The same for the text of a file. `name` is how messages name it."""
    line, counted, end = 1, 0, 0
    try:
        _refuse_many(text)
        while (gap := _BETWEEN.match(text, end)) and (start := gap.end()) < len(text):
            line, counted = line + text.count("\n", counted, start), start
            value, end = _value_at(text, start)
            yield line, value
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} line {error.lineno}, column {error.colno}: this is not valid JSON "
            f"({error.msg}). Correct it, or export the file again."
        ) from error
    except ValueError as error:
        raise InputError(f"{name}, from line {line}: {error}. Correct the file.") from error


def parse_json(text: str) -> Any:
    """One value, such as a cell or a line. Raises ValueError, also where it nests too deeply."""
    _refuse_many(text)
    text = text.strip()
    value, end = _value_at(text, 0)
    if end < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return value


def _refuse_many(text: str) -> None:
    """Refuses too many values. In memory, an empty list takes twenty times its room in a file."""
    if text.count("[") + text.count("{") > _MAX_CONTAINERS or text.count(",") > _MAX_COMMAS:
        raise ValueError("it holds too many values to be read at once")


def _value_at(text: str, start: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (nested := [each for each in level if isinstance(each, dict | list)]):
            return value, end
        level = [item for each in nested for item in (each.values() if isinstance(each, dict) else each)]
    raise ValueError(_TOO_DEEP)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f'one object has the key "{key}" twice, so a value would be lost')
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
