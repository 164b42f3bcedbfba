"""JSON and JSON Lines, told apart by content because their suffixes are often mixed up."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.tables import read_text

Shape = TypeVar("Shape")
_BETWEEN = re.compile(r"[\s\ufeff\x1a]*")


def json_values(path: Path) -> Iterator[tuple[int, object]]:
    """Each top-level value, with the line on which it starts."""
    text = read_text(path)
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    line, counted, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path.name} line {error.lineno}, column {error.colno}: this is not valid JSON "
                f"({error.msg}). Correct it, or export the file again."
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path.name}, from line {line}: {error}. Correct the file.") from error
        yield line, value


def read_published(path: Path, shape: type[Shape]) -> Shape:
    values = [value for _, value in json_values(path)]
    try:
        return TypeAdapter(shape).validate_python(values[0] if len(values) == 1 else values or None)
    except ValidationError as error:
        fault = error.errors()[0]
        where = " ".join(f"item {part + 1}" if isinstance(part, int) else part for part in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{path} {where}: {cause}. Restore the file as it was published.") from error


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f'one object has the key "{key}" twice, so a value would be lost')
    return mapping
