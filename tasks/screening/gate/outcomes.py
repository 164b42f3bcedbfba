"""Runs the probes, and holds what each earned on each question."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sonoforge.schemas.gate import GateItem, MalformedSet
from sonoforge.tasks.screening.gate.folds import by_label, deal_folds
from sonoforge.tasks.screening.gate.option_matrix import Flags, Floats, Ints, OptionMatrix, numbered
from sonoforge.tasks.screening.gate.probes import PROBES, Probe


@dataclass(frozen=True)
class Outcomes:
    """Every array has one entry per question."""

    credit: dict[Probe, Floats]
    lead: dict[Probe, Floats]
    """By how much the probe preferred the answer to the best distractor."""
    chance: Floats
    balanced: Flags
    """The question is in a sound set."""
    timed: Flags
    """The length of its clip is known."""
    sets: Ints
    videos: Ints
    repeats: Ints
    """One number for all the wordings of a question."""
    video_whole: Flags
    """Its video was kept within one fold."""

    @property
    def probes(self) -> list[Probe]:
        return [probe for probe in self.credit if self.timed.any() or not probe.uses_duration]

    def only(self, rows: Ints) -> "Outcomes":
        return Outcomes(
            credit={probe: values[rows] for probe, values in self.credit.items()},
            lead={probe: values[rows] for probe, values in self.lead.items()},
            chance=self.chance[rows],
            balanced=self.balanced[rows],
            timed=self.timed[rows],
            sets=self.sets[rows],
            videos=self.videos[rows],
            repeats=self.repeats[rows],
            video_whole=self.video_whole[rows],
        )


def run_probes(
    items: Sequence[GateItem],
    groups: Sequence[Ints],
    malformed: Sequence[MalformedSet],
    seed: int,
    probes: Sequence[Probe] = PROBES,
) -> Outcomes:
    """Probes are fitted to each group of rows apart, so that one group can't mask the other's cues."""
    unsound = {None, *(fault.set_id for fault in malformed)}
    outcomes = Outcomes(
        credit={probe: np.zeros(len(items)) for probe in probes},
        lead={probe: np.zeros(len(items)) for probe in probes},
        chance=np.array([1 / len(item.options) for item in items]),
        balanced=np.array([item.set_id not in unsound for item in items]),
        timed=np.array([item.duration_s is not None for item in items]),
        sets=by_label([item.set_id for item in items]),
        videos=by_label([item.group for item in items]),
        repeats=_repeats(items),
        video_whole=np.ones(len(items), dtype=bool),
    )
    for rows in groups:
        members = [items[row] for row in rows]
        folds = deal_folds(members, seed)
        outcomes.video_whole[rows] = folds.videos_whole
        sheet = OptionMatrix(members, folds.of_question)
        for probe in probes:
            scores = probe.score(sheet)
            outcomes.credit[probe][rows] = sheet.picks(scores)[sheet.is_answer]
            outcomes.lead[probe][rows] = sheet.lead(scores)
    return outcomes


def _repeats(items: Sequence[GateItem]) -> Ints:
    """Questions on one video with the same options, in any order, are repeats if all have one answer."""
    asked = [
        (item.group, frozenset(item.options)) if item.group and not item.set_id else row
        for row, item in enumerate(items)
    ]
    answers: defaultdict[object, set[str]] = defaultdict(set)
    for each, item in zip(asked, items, strict=True):
        answers[each].add(item.options[item.answer_index])
    return numbered(each if len(answers[each]) == 1 else row for row, each in enumerate(asked))
