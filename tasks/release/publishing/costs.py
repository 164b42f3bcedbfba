"""What a build is likely to cost: models' prices, and the calls that a minute of video has taken."""

from sonoforge.schemas.calls import Role
from sonoforge.schemas.cost import Price, Usage
from sonoforge.schemas.operations import Rates
from sonoforge.schemas.record import digest
from sonoforge.schemas.settings import BATCH_PREFIX, ModelSettings
from sonoforge.schemas.work import SourceStatus
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.models.batches.provider_api import provider_and_name
from sonoforge.tasks.models.calls.context import listed, thinking_tokens
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.warehouse.store import Store

# A hosted model explains even a vote, for which a local one writes one token.
_LEAST_REPLY_TOKENS = 60
# Of a model that thinks unasked. This is what `reasoning_effort: medium` allows.
_USUAL_THINKING_BUDGET = 2048
# Counted once, with SmolLM3-3B on a minute of densely narrated simulated lessons.
DEFAULT_RATES = Rates(
    minutes=1.025,
    usage=tuple(
        Usage(stage=stage, role=role, calls=calls, prompt_tokens=read, completion_tokens=written)
        for stage, role, calls, read, written in (
            ("events", Role.EVENTS, 5, 1120, 212),
            ("draft", Role.WRITER, 9, 1369, 144),
            ("match", Role.JUDGE, 32, 4376, 32),
            ("screen", Role.WRITER, 1, 252, 49),
            ("screen", Role.BLIND, 3, 277, 99),
            ("screen", Role.JUDGE, 5, 768, 5),
            ("refine", Role.WRITER, 1, 291, 51),
        )
    ),
)
VET = "vet"
"""The step that the vision model's calls are charged to."""
_CLIPS_A_MINUTE, _TOKENS_A_CLIP = 3, 10_000
_FREE = Price(input=0, output=0)


def read_rates(store: Store) -> Rates | None:
    return store.get("builds", "rates", Rates)


def with_vision(rates: Rates) -> tuple[Usage, ...]:
    """The rates' usage. If no vision model had a part in it, a guess at what one would take is added."""
    if Role.VISION in rates.models:
        return rates.usage
    calls = _CLIPS_A_MINUTE * rates.minutes
    guess = Usage(
        stage=VET,
        role=Role.VISION,
        calls=calls,
        prompt_tokens=calls * _TOKENS_A_CLIP,
        completion_tokens=calls * _LEAST_REPLY_TOKENS,
    )
    return (*rates.usage, guess)


def learn_rates(kit: Toolkit, ledger: Ledger, is_sample: bool = False) -> None:
    """Stores the rates of a complete run. A pilot's do not replace those from more video."""
    store = kit.project.store
    seconds = sum(
        (source.end_s or 0) - (source.start_s or 0)
        for source in ledger.log.sources
        if source.status is SourceStatus.OK
    )
    models = {Role(role): _signature(model) for role, model in kit.models if model}
    rates = Rates(minutes=seconds / 60, usage=kit.gateway.meter.usage(), models=models)
    known = read_rates(store) if is_sample else None
    is_whole = not (kit.gateway.faults or kit.gateway.awaiting)
    if seconds and is_whole and not (known and known.minutes > rates.minutes):
        store.put("builds", "rates", rates)


def tokens_per_reply(rates: Rates, role: Role, model: ModelSettings, usual: Usage | None) -> float:
    """The counted mean if it is from this model, else a guess that includes billed thinking."""
    counted = usual.completion_tokens / usual.calls if usual else 0
    if usual and is_counted(rates, role, model):
        return counted
    return max(counted, _LEAST_REPLY_TOKENS) + guessed_thinking(model)


def is_counted(rates: Rates, role: Role, model: ModelSettings) -> bool:
    return rates.models.get(role) == _signature(model)


def guessed_thinking(model: ModelSettings) -> int:
    """The tokens that a model is guessed to think for in a call: half of its budget."""
    entry, thinking = listed(model.name), model.options.get("thinking")
    is_off = model.options.get("reasoning_effort") in ("none", "disable") or (
        isinstance(thinking, dict)
        and (thinking.get("type") == "disabled" or thinking.get("budget_tokens") == 0)
    )
    if is_off or model.is_local:
        return 0
    # Older Claude models can think, but only do when they are asked to.
    unasked = (
        ("thinking_always_on", "thinking_on_by_default")
        if "claude" in model.name
        else ("supports_reasoning",)
    )
    thinks = bool(thinking) or any(map(entry.get, unasked))
    return (thinking_tokens(model) or _USUAL_THINKING_BUDGET * thinks) // 2


def _signature(model: ModelSettings) -> str:
    return digest(model.name.removeprefix(BATCH_PREFIX), model.options, length=8)


def price_of(model: ModelSettings) -> Price | None:
    """What a model would charge, before it has been called. None if that is not known."""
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
