"""A release's rows as cases, and which of them are asked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.record import digest, grouped
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.turns import NEW_OPTIONS, Turn, TurnStage, case_revision
from sonoforge.warehouse.releases import Release

DIRECT = (TurnStage.CRITERION, TurnStage.ANATOMY, TurnStage.MEASUREMENT, TurnStage.DECISION)
GUIDED = (TurnStage.GUIDED_ANATOMY, TurnStage.GUIDED_MEASUREMENT, TurnStage.GUIDED_DECISION)
"""The stages that count towards depth, on Path 1 and on Path 2."""


@dataclass(frozen=True, eq=False)
class PublishedCase:
    rows: Sequence[QuestionEntry]
    """Its questions, sorted by round."""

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
        """Whether it has all its questions. A missing one would count as a stage that was passed."""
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


def cases_of(
    release: Release, rows: Sequence[QuestionEntry], split: str | None
) -> tuple[list[PublishedCase], list[str]]:
    """The whole cases among the rows of this split, and a note on those that are left out."""
    by_case = grouped(sorted(rows, key=lambda row: turn_of(row).round), lambda row: turn_of(row).case_id)
    found = [PublishedCase(by_case[name]) for name in sorted(by_case)]
    cases, broken = [case for case in found if case.is_whole], [case for case in found if not case.is_whole]
    if not cases:
        where = f" in {split}" if split else ""
        raise InputError(f"{release.name} has no whole case{where}. Build it again.")
    return cases, [
        f"{len(broken)} of {len(found)} cases lack one of their questions, and are left out. "
        f"The first is {case.case_id}."
        for case in broken[:1]
    ]


def sample_cases(cases: Sequence[PublishedCase], limit: int, seed: int) -> list[PublishedCase]:
    """At least `limit` cases: whole pairs, from each task in turn. A larger sample holds every smaller."""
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
