"""What a model would charge, before it has been called."""

from sonoforge.schemas.cost import Price
from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.models.batches.provider_api import provider_and_name
from sonoforge.tasks.models.calls.context import listed

_FREE = Price(input=0, output=0)


def price_of(model: ModelSettings) -> Price | None:
    if model.price or model.is_local:
        return model.price or _FREE
    if not model.is_batch:
        return _list_price(model.name)
    full = _list_price(model.name)
    if full is None or not provider_and_name(model)[0].is_half_price:
        return None
    return Price(input=full.input / 2, output=full.output / 2)


def _list_price(name: str) -> Price | None:
    entry = listed(name)
    read, written = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    # The list has zeros where it does not know.
    return Price(input=read * 1e6, output=written * 1e6) if read and written else None
