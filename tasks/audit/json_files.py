"""A JSON file of a published layout, as a record."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.json_files import json_values

Shape = TypeVar("Shape")


def read_published(path: Path, shape: type[Shape]) -> Shape:
    values = [value for _, value in json_values(path)]
    try:
        return TypeAdapter(shape).validate_python(values[0] if len(values) == 1 else values or None)
    except ValidationError as error:
        fault = error.errors()[0]
        where = " ".join(f"item {part + 1}" if isinstance(part, int) else part for part in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{path} {where}: {cause}. Restore the file as it was published.") from error
