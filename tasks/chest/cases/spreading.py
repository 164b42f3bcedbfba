"""Spreads variants and answer positions evenly among cases."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from sonoforge.tasks.chest.cases.subjects import random_number

Choice = TypeVar("Choice", bound=Hashable)
# The table of costs grows with the square of this.
BATCH = 250
# An even spread outweighs any number of flaws, and a flaw outweighs chance.
USE, FLAW = 1000, 5


class CaseNeeds(NamedTuple, Generic[Choice]):
    case_id: str
    choices: Mapping[Choice, int]
    """What the case can take, and how many flaws each has."""
    earlier: Choice | None
    """What it had in the previous release. It keeps that if it still can."""


def spread(needs: Sequence[CaseNeeds[Choice]], *purpose: object) -> list[Choice]:
    """A choice for each case, spread as evenly as their needs allow."""
    chosen = {each.case_id: each.earlier for each in needs if each.earlier in each.choices}
    waiting = sorted((each for each in needs if each.case_id not in chosen), key=lambda each: each.case_id)
    choices = sorted({choice for each in waiting for choice in each.choices}, key=str)
    for start in range(0, len(waiting), BATCH):
        batch, used = waiting[start : start + BATCH], Counter(chosen.values())
        costs = np.array(
            [
                [
                    FLAW * each.choices.get(choice, np.inf) + random_number(*purpose, each.case_id, choice)
                    for choice in choices
                ]
                for each in batch
            ]
        )
        # A column for each further use of a choice, which costs more than the use before.
        uses = np.add.outer([used[choice] for choice in choices], np.arange(len(batch)))
        _, columns = linear_sum_assignment((costs[:, :, None] + USE * uses).reshape(len(batch), -1))
        chosen |= {each.case_id: choices[at // len(batch)] for each, at in zip(batch, columns, strict=True)}
    return [choice for each in needs if (choice := chosen[each.case_id]) is not None]
