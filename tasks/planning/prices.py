"""What a model would charge, before it has been called."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sonoforge.schemas.cost import Price
from sonoforge.schemas.settings import BATCH_PREFIX, ModelSettings
from sonoforge.tasks.models.batches.providers import provider_and_name

_FREE = Price(input=0, output=0)


def price_of(model: ModelSettings) -> Price | None:
    if model.price or model.is_local:
        return model.price or _FREE
    if not model.is_batch:
        return _list_price(model.name)
    listed = _list_price(model.name.removeprefix(BATCH_PREFIX))
    if listed is None or not provider_and_name(model)[0].is_half_price:
        return None
    return Price(input=listed.input / 2, output=listed.output / 2)


def _list_price(name: str) -> Price | None:
    provider, _, bare = name.partition("/")
    entry = _price_list().get(name) or _price_list().get(bare, {})
    if name not in _price_list() and entry.get("litellm_provider") != provider:
        return None
    read, written = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    # The list has zeros where it does not know.
    return Price(input=read * 1e6, output=written * 1e6) if read and written else None


@cache
def _price_list() -> dict[str, dict[str, Any]]:
    """The list that litellm ships and charges by. Importing litellm for it would take seconds."""
    spec = find_spec("litellm")
    path = Path((spec and spec.origin) or "").with_name("model_prices_and_context_window_backup.json")
    entries: dict[str, dict[str, Any]] = json.loads(path.read_bytes()) if path.exists() else {}
    return entries
