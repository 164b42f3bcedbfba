"""Judges the chest cases as a whole."""

from collections.abc import Mapping, Sequence
from functools import partial

from sonoforge.schemas.chest import ChestTask
from sonoforge.schemas.gate import GateReport, Verdict
from sonoforge.schemas.questions import Finding, Reason, Status
from sonoforge.schemas.release import Screening
from sonoforge.schemas.settings import Settings
from sonoforge.tasks.chest.cases.gating import gate_cases
from sonoforge.tasks.chest.cases.subjects import Case
from sonoforge.tasks.chest.staging import Staged
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.decisions.applying import credit_acceptances
from sonoforge.tasks.screening.conclusion import apply_gate
from sonoforge.warehouse.project import Project


def conclude(project: Project, staged: Sequence[Staged]) -> Screening:
    """Each case's turns share the fate of its opening."""
    cases = {each.opening: each.case for each in staged}
    screening = apply_gate(project, list(cases), partial(_judge_tasks, cases))
    credit_acceptances(list(cases))
    for each in staged:
        if each.opening.status is not Status.KEPT and (verdict := each.opening.verdict):
            for turn in each.later:
                turn.require([verdict])
    return screening


def _judge_tasks(
    cases: Mapping[Candidate, Case], openings: Sequence[Candidate], settings: Settings
) -> GateReport:
    """A task that fails is withheld whole."""
    kept = [each for each in openings if each.status is Status.KEPT]
    gated = gate_cases([cases[each] for each in kept], settings.gate, settings.seed)
    is_withholding = bool(gated.failed) and not settings.gate.publish_failed
    report = _without(gated.rest, gated.failed) if is_withholding and gated.rest.groups else gated.report
    for each in kept:
        leak = gated.failed.get(cases[each].subject.task)
        finding = Finding(
            check_name="gate",
            passed=False if leak else report.verdict is Verdict.PASS or None,
            detail=leak or f"The gate says {report.verdict}.",
            reason=Reason.GATE_FAILED if leak and is_withholding else None,
        )
        each.require([finding])
    return report


def _without(report: GateReport, failed: Mapping[ChestTask, str]) -> GateReport:
    notes = [f"{task} failed, and is withheld whole. {leak}" for task, leak in failed.items()]
    *others, last = report.groups
    return report.model_copy(
        update={"groups": (*others, last.model_copy(update={"notes": (*notes, *last.notes)}))}
    )
