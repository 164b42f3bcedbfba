"""The gate's verdict on a benchmark. The method is in docs/gate.md."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from sonoforge.schemas.gate import (
    GateItem,
    GateReport,
    GateSettings,
    GateTable,
    GroupName,
    GroupReport,
    MalformedSet,
    Verdict,
)
from sonoforge.tasks.screening.gate.balance import malformed_sets
from sonoforge.tasks.screening.gate.bounds import summarise
from sonoforge.tasks.screening.gate.leakiest import leakiest
from sonoforge.tasks.screening.gate.notes import explain
from sonoforge.tasks.screening.gate.option_matrix import Ints
from sonoforge.tasks.screening.gate.outcomes import Outcomes, run_probes
from sonoforge.tasks.screening.gate.probes import PROBES

# The part of alpha spent on single types. The overall test has more data, so it keeps most.
TYPES_SHARE = 0.2
UNTYPED = "untyped"
WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS)

Label = TypeVar("Label", bound=str)


def run_gate(items: Sequence[GateItem], settings: GateSettings, seed: int = 0) -> GateReport:
    """The same questions, in any order, give the same report. The seed deals the folds."""
    if not items:
        return GateReport(questions=0, verdict=Verdict.INCONCLUSIVE, probes={}, groups=(), leakiest=())
    items = sorted(items, key=lambda item: item.question_id)
    malformed = malformed_sets(items)
    groups = _rows_by((_group_name(item), row) for row, item in enumerate(items))
    outcomes = run_probes(items, list(groups.values()), malformed, seed)

    reports: list[GroupReport] = []
    tables: list[tuple[GateTable, Ints]] = []
    for name, rows in groups.items():
        types = _rows_by((items[row].question_type or UNTYPED, row) for row in rows)
        report = _judge_group(name, outcomes, rows, types, malformed if name == "sets" else (), settings)
        reports.append(report)
        tables += [(report.overall, rows), *((table, types[kind]) for kind, table in report.by_type.items())]

    pooled = reports[0].overall if len(reports) == 1 else _table(outcomes, settings.alpha, settings)
    return GateReport(
        questions=len(items),
        verdict=min((report.verdict for report in reports), key=WORST_FIRST.index),
        probes=pooled.probes,
        groups=tuple(reports),
        leakiest=leakiest(items, outcomes, tables),
    )


def judge_turns(items: Sequence[GateItem], settings: GateSettings, seed: int = 0) -> GroupReport:
    """Later turns of conversations, by position alone. It is learnt for each type apart."""
    items = sorted(items, key=lambda item: item.question_id)
    types = _rows_by((item.question_type or UNTYPED, row) for row, item in enumerate(items))
    probes = [probe for probe in PROBES if probe.learns_one_slot]
    outcomes = run_probes(items, list(types.values()), (), seed, probes)
    return _judge_group("turns", outcomes, np.arange(len(items)), types, (), settings)


def _judge_group(
    name: GroupName,
    outcomes: Outcomes,
    rows: Ints,
    types: dict[str, Ints],
    malformed: tuple[MalformedSet, ...],
    settings: GateSettings,
) -> GroupReport:
    if len(types) == 1:
        overall = _table(outcomes.only(rows), settings.alpha, settings)
        by_type = {kind: overall for kind in types if kind != UNTYPED}
    else:
        overall = _table(outcomes.only(rows), settings.alpha * (1 - TYPES_SHARE), settings)
        alpha = settings.alpha * TYPES_SHARE / len(types)
        by_type = {kind: _table(outcomes.only(part), alpha, settings) for kind, part in types.items()}
    failed = malformed or any(table.verdict is Verdict.FAIL for table in by_type.values())
    verdict = Verdict.FAIL if failed else overall.verdict
    report = GroupReport(
        name=name, verdict=verdict, overall=overall, by_type=by_type, malformed_sets=malformed
    )
    is_exact = all(probe.exact for probe in overall.probes.values())
    notes = tuple(explain(report, videos_whole=is_exact or bool(outcomes.video_whole[rows].all())))
    return report.model_copy(update={"notes": notes})


def _table(outcomes: Outcomes, alpha: float, settings: GateSettings) -> GateTable:
    balanced = bool(outcomes.balanced.all())
    tests = sum(probe.uses_duration or not balanced for probe in outcomes.probes)
    results = {
        probe: summarise(probe, outcomes, alpha / max(tests, 1), settings) for probe in outcomes.probes
    }
    if any(result.above_chance for result in results.values()):
        verdict = Verdict.FAIL
    # A solver without the clip doesn't know its length, so a wide bound there leaves sets' guarantee intact.
    elif all(result.within_margin or (balanced and probe.uses_duration) for probe, result in results.items()):
        verdict = Verdict.PASS
    else:
        verdict = Verdict.INCONCLUSIVE
    return GateTable(
        questions=len(outcomes.chance),
        chance=next(iter(results.values())).chance,
        verdict=verdict,
        probes={result.name: result for result in results.values()},
    )


def _group_name(item: GateItem) -> GroupName:
    return "singles" if item.set_id is None else "sets"


def _rows_by(labelled: Iterable[tuple[Label, int]]) -> dict[Label, Ints]:
    rows: defaultdict[Label, list[int]] = defaultdict(list)
    for label, row in labelled:
        rows[label].append(row)
    return {label: np.array(rows[label], dtype=np.int64) for label in sorted(rows)}
