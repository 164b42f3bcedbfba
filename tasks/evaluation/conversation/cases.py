"""A release's rows as cases, and which of them are asked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.record import digest, grouped
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.turns import NEW_OPTIONS, Turn, TurnStage, case_revision
from sonoforge.warehouse.releases import Release

DIRECT = (TurnStage.CRITERION, TurnStage.ANATOMY, TurnStage.MEASUREMENT, TurnStage.DECISION)
GUIDED = (TurnStage.GUIDED_ANATOMY, TurnStage.GUIDED_MEASUREMENT, TurnStage.GUIDED_DECISION)
"""Like `DIRECT`, the stages that count towards depth."""


@dataclass(frozen=True, eq=False)
class PublishedCase:
    rows: Sequence[QuestionEntry]
    """By round."""

    def rounds(self, stage: TurnStage) -> list[QuestionEntry]:
        return [row for row in self.rows if turn_of(row).stage is stage]

    @cached_property
    def opening(self) -> QuestionEntry:
        return self.rounds(TurnStage.OPENING)[0]

    @property
    def case_id(self) -> str:
        return turn_of(self.rows[0]).case_id

    @property
    def task(self) -> str:
        return self.rows[0].question_type

    @cached_property
    def revision(self) -> str:
        return case_revision((row.question_id, row.revision, row.turn) for row in self.rows)

    @property
    def is_whole(self) -> bool:
        """Otherwise a missing question would pass for a stage that the model got through."""
        for stage in (TurnStage.OPENING, *DIRECT, *GUIDED):
            rounds = self.rounds(stage)
            if not rounds or [turn_of(row).round for row in rounds] != list(range(1, len(rounds) + 1)):
                return False
            if NEW_OPTIONS in (rounds[-1].options[index] for index in turn_of(rounds[-1]).right):
                return False
        return all(
            len(turn_of(self.rounds(decision)[0]).numbers) in (0, len(self.rounds(measurement)))
            for *_, measurement, decision in (DIRECT, GUIDED)
        )


def turn_of(row: QuestionEntry) -> Turn:
    if row.turn is None:
        raise InputError(f"Question {row.question_id} is part of no case. Build the release again.")
    return row.turn


def cases_of(release: Release, split: str | None) -> tuple[list[PublishedCase], list[str]]:
    """With a note on those that are left out."""
    if split is not None and split not in release.manifest.questions:
        known = did_you_mean(split, release.manifest.questions)
        raise InputError(f'{release.name} has no split "{split}". {known}')
    rows: defaultdict[str, list[QuestionEntry]] = defaultdict(list)
    for row in sorted(release.questions(), key=lambda row: turn_of(row).round):
        if split in (None, row.split):
            rows[turn_of(row).case_id].append(row)
    found = [PublishedCase(rows[name]) for name in sorted(rows)]
    cases, broken = [case for case in found if case.is_whole], [case for case in found if not case.is_whole]
    if not cases:
        raise InputError(
            f"{release.name} has no whole case{f' in {split}' if split else ''}. Build it again."
        )
    return cases, [
        f"{len(broken)} of {len(found)} cases lack one of their questions, and are left out. "
        f"The first is {case.case_id}."
        for case in broken[:1]
    ]


def sample(cases: Sequence[PublishedCase], limit: int, seed: int) -> list[PublishedCase]:
    """Whole pairs, from each task in turn. A larger sample holds every smaller one."""
    pairs = grouped(cases, lambda case: case.opening.set_id or case.case_id)
    taken: Counter[str] = Counter()
    place = {}
    for name in sorted(pairs, key=lambda name: digest(seed, name)):
        place[name] = taken[pairs[name][0].task]
        taken[pairs[name][0].task] += 1
    chosen: list[PublishedCase] = []
    for name in sorted(place, key=place.__getitem__):
        if len(chosen) < limit:
            chosen += pairs[name]
    return chosen
