"""The questions that best show what the gate found."""

from collections.abc import Sequence

import numpy as np

from sonoforge.schemas.gate import GateItem, GateTable, LeakyQuestion
from sonoforge.tasks.screening.gate.option_matrix import Ints
from sonoforge.tasks.screening.gate.outcomes import Outcomes
from sonoforge.tasks.screening.gate.probes import PROBES

LISTED = 20


def leakiest(
    items: Sequence[GateItem], outcomes: Outcomes, tables: Sequence[tuple[GateTable, Ints]]
) -> tuple[LeakyQuestion, ...]:
    """Only probes above chance count, since any probe solves some questions by luck."""
    solved = np.zeros((len(PROBES), len(items)), dtype=bool)
    sureness = np.zeros(len(items))
    for column, probe in enumerate(PROBES):
        for table, rows in tables:
            if probe.name in table.probes and table.probes[probe.name].above_chance:
                solved[column, rows] = outcomes.credit[probe][rows] == 1
        # Probes score on scales of their own, so leads are compared by rank.
        leads = outcomes.lead[probe][solved[column]]
        sureness[solved[column]] += np.searchsorted(np.sort(leads), leads, side="right") / max(len(leads), 1)
    return tuple(
        LeakyQuestion(
            question_id=items[row].question_id,
            question=items[row].question,
            answer=items[row].options[items[row].answer_index],
            probes=tuple(probe.name for probe, hit in zip(PROBES, solved[:, row], strict=True) if hit),
        )
        for row in np.lexsort((-sureness, -solved.sum(axis=0)))[:LISTED]
        if solved[:, row].any()
    )
