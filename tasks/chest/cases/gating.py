"""Whether position, masks or size give chest questions away. A task that leaks fails alone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from sonoforge.schemas.chest import ChestTask
from sonoforge.schemas.chest_wording import SLOTS
from sonoforge.schemas.gate import GateItem, GateReport, GateSettings, GateTable, Verdict
from sonoforge.schemas.record import Record
from sonoforge.schemas.turns import NEW_OPTIONS, NONE_OF_THESE, UNSURE, TurnStage
from sonoforge.tasks.chest.cases.subjects import Asked, Case
from sonoforge.tasks.screening.gate.verdict import WORST_FIRST, judge_turns, run_gate

# Their rounds ask for different things, and each could have a position of its own.
_ROUNDS_APART = (TurnStage.MEASUREMENT, TurnStage.GUIDED_ANATOMY, TurnStage.GUIDED_MEASUREMENT)
_Pictures = Mapping[str, Mapping[str, Any]]


class Gated(Record):
    report: GateReport
    """On all cases: opening questions are the group `sets`, and later ones the group `turns`."""
    failed: dict[ChestTask, str]
    """The tasks to withhold, each with the reason."""
    rest: GateReport
    """On the cases of the other tasks. It never fails."""


def gate_cases(
    cases: Sequence[Case], settings: GateSettings, seed: int = 0, pictures: _Pictures | None = None
) -> Gated:
    """`pictures` has, by the id of a case, what a `GateItem` may know of its radiograph."""
    failed: dict[ChestTask, str] = {}
    report = rest = _judge(cases, settings, seed, pictures or {})
    while rest.verdict is Verdict.FAIL:
        failed |= _blame(rest, cases)
        cases = [case for case in cases if case.subject.task not in failed]
        rest = _judge(cases, settings, seed, pictures or {})
    return Gated(report=report, failed=failed, rest=rest)


def _judge(cases: Sequence[Case], settings: GateSettings, seed: int, pictures: _Pictures) -> GateReport:
    items = [item for case in cases for asked in case.turns if (item := _item(case, asked, pictures))]
    report = run_gate([item for item in items if item.set_id], settings, seed)
    if not (later := [item for item in items if not item.set_id]):
        return report
    turns = judge_turns(later, settings, seed)
    verdict = min(report.verdict, turns.verdict, key=WORST_FIRST.index)
    sets = report.groups[0]
    groups = (sets.model_copy(update={"notes": (*sets.notes, *_borderline(cases))}), turns)
    return report.model_copy(update={"questions": len(items), "verdict": verdict, "groups": groups})


def _item(case: Case, asked: Asked, pictures: _Pictures) -> GateItem | None:
    """The choice among a turn's content options. None if its answer is the same in every case."""
    wording, turn = asked
    options = [each for each in wording.options if each not in (UNSURE, NONE_OF_THESE, NEW_OPTIONS)]
    if turn.stage is TurnStage.RULE or wording.answer not in options:
        return None
    answer = turn.right[0]
    if turn.pick_all:
        right = tuple(index for index in turn.right if index < SLOTS)
        selections = list(combinations(range(SLOTS), len(right)))
        options, answer = [str(each) for each in selections], selections.index(right)
    opening = turn.stage is TurnStage.OPENING
    suffix = f"/{turn.round}" if turn.round > 1 and turn.stage in _ROUNDS_APART else ""
    return GateItem(
        question_id=asked.question_id,
        question=wording.stem,
        options=tuple(options),
        answer_index=answer,
        question_type=case.subject.task if opening else f"{case.subject.task}/{turn.stage}{suffix}",
        group=turn.case_id,
        set_id=case.set_id if opening else None,
        **(pictures.get(case.subject.case_id, {}) if opening else {}),
    )


def _borderline(cases: Sequence[Case]) -> Iterator[str]:
    """The probes go by the true label, so they don't see what accepting both diagnoses adds."""
    sizes = Counter(case.subject.task for case in cases)
    right = Counter((case.subject.task, index) for case in cases for index in case.turns[0].turn.right)
    best = {task: max(right[task, 0], right[task, 1]) / size for task, size in sizes.items()}
    if scores := ", ".join(f"{task} {score:.0%}" for task, score in best.items() if score > 0.5):
        yield f"Either diagnosis counts near a threshold, so one fixed answer scores over 50%: {scores}."


def _blame(report: GateReport, cases: Sequence[Case]) -> dict[ChestTask, str]:
    task_of = {case.set_id: case.subject.task for case in cases}
    blamed: dict[ChestTask, str] = {}
    for group in report.groups:
        for each in group.malformed_sets:
            blamed.setdefault(task_of[each.set_id], f"Set {each.set_id} is malformed: {each.fault}.")
        for kind, table in group.by_type.items():
            if table.verdict is Verdict.FAIL:
                blamed.setdefault(ChestTask(kind.split("/")[0]), f"On {kind}, {_leak(table)}.")
    if blamed:
        return blamed
    table = next(group.overall for group in report.groups if group.verdict is Verdict.FAIL)
    return dict.fromkeys(task_of.values(), f"Over all tasks, and on no single one, {_leak(table)}.")


def _leak(table: GateTable) -> str:
    probe = next(probe for probe in table.probes.values() if probe.fails)
    return f"{probe.name} scores {probe.accuracy:.1%} against {probe.chance:.1%}"
