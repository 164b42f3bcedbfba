"""The stages across sources that a build and a repair share."""

from collections.abc import Sequence
from functools import partial

from sonoforge.flows.runtime import run
from sonoforge.schemas.tables import PairEntry
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening import vetting, vision
from sonoforge.tasks.screening.blind_loop import screen
from sonoforge.tasks.screening.checkers import plant_ahead
from sonoforge.tasks.screening.sets.matching import match
from sonoforge.tasks.screening.sets.proposals import Earlier
from sonoforge.warehouse.releases import Release


def form_sets(kit: Toolkit, ledger: Ledger, release: Release | None) -> tuple[PairEntry, ...]:
    """The sets of `release` are tried first."""
    earlier, candidates = Earlier.of(release), ledger.candidates

    def vet() -> None:
        vetting.apply_answer_rules(kit, candidates)
        vetting.reject_duplicates(kit, candidates, earlier.published)
        vision.check_clips(kit, candidates)

    run("vet", vet)
    pairs: tuple[PairEntry, ...] = ()
    if kit.settings.screening.sets:
        pairs = run(Stage.MATCH, partial(match, kit, candidates, earlier, ledger.unfinished_categories))
    if kit.gateway.awaiting and not ledger.unfinished_categories:
        run("gate", partial(plant_ahead, kit, candidates))
    return pairs


def blind_loop(kit: Toolkit, candidates: Sequence[Candidate], rewrite: bool = True) -> None:
    run(Stage.SCREEN, partial(screen, kit, candidates, rewrite))
