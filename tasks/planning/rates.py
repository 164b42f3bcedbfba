"""How many model calls a minute of video takes, as this project has shown, for plans to estimate from."""

from sonoforge.schemas.calls import Role
from sonoforge.schemas.cost import Usage
from sonoforge.schemas.plan import Rates
from sonoforge.schemas.work import SourceStatus
from sonoforge.tasks.publishing.ledger import Ledger
from sonoforge.tasks.toolkit import Toolkit
from sonoforge.warehouse.store import Store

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


def read_rates(store: Store) -> Rates | None:
    return store.get("builds", "rates", Rates)


def learn_rates(kit: Toolkit, ledger: Ledger, is_sample: bool = False) -> None:
    """From a run that went through every stage. A sample does not replace what more video has shown."""
    store = kit.project.store
    seconds = sum(
        (source.end_s or 0) - (source.start_s or 0)
        for source in ledger.log.sources
        if source.status is SourceStatus.OK
    )
    rates = Rates(minutes=seconds / 60, usage=kit.gateway.meter.usage())
    known = read_rates(store) if is_sample else None
    is_whole = not (kit.gateway.faults or kit.gateway.awaiting)
    if seconds and is_whole and not (known and known.minutes > rates.minutes):
        store.put("builds", "rates", rates)
