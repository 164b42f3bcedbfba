"""Replaces the ids in a record."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

R = TypeVar("R", bound=BaseModel)
_ID = re.compile(r"\b(?:[ipsv][0-9a-f]{11}|[0-9a-f]{12}|[0-9a-f]{16})\b")


def renamed(record: R, ids: Mapping[str, str]) -> R:
    """The record with each of these ids replaced wherever it stands, in sentences too."""
    if not ids:
        return record
    changes = {name: now for name, was in record if (now := _renamed(was, ids)) != was}
    return record.model_copy(update=changes) if changes else record


def _renamed(value: Any, ids: Mapping[str, str]) -> Any:
    if type(value) is str:
        return ids.get(value) or _ID.sub(lambda found: ids.get(found[0], found[0]), value)
    if isinstance(value, tuple):
        return tuple(_renamed(each, ids) for each in value)
    return renamed(value, ids) if isinstance(value, BaseModel) else value
