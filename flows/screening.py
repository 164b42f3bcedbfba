"""The stages across sources that a build and a repair share."""

from collections.abc import Sequence
from functools import partial

from sonoforge.flows.runtime import run
from sonoforge.schemas.tables import PairEntry
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.publishing.ledger import Ledger
from sonoforge.tasks.screening import vetting, vision
from sonoforge.tasks.screening.loop import screen
from sonoforge.tasks.screening.sets.matching import match
from sonoforge.tasks.toolkit import Toolkit
from sonoforge.warehouse.releases import Release


def form_sets(
    kit: Toolkit, ledger: Ledger, earlier: Release | None, check_keys: bool = True
) -> tuple[PairEntry, ...]:
    """Without `check_keys`, an answer is checked only when it is about to be used."""
    previous = earlier.questions() if earlier else []
    candidates = ledger.candidates

    def vet() -> None:
        if check_keys:
            vetting.check_answers(kit, candidates)
        else:
            vetting.apply_answer_rules(kit, candidates)
        vision.check_clips(kit, candidates)
        vetting.reject_duplicates(kit, candidates, {question.question_id for question in previous})

    run("vet", vet)
    if not kit.settings.screening.sets:
        return ()
    return run(Stage.MATCH, partial(match, kit, candidates, previous, ledger.unfinished_categories))


def blind_loop(kit: Toolkit, candidates: Sequence[Candidate], rewrite: bool = True) -> None:
    run(Stage.SCREEN, partial(screen, kit, candidates, rewrite))
