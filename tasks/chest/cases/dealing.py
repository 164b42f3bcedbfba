"""Deals variants and answer positions evenly among cases."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from sonoforge.tasks.chest.cases.subjects import random_number

Card = TypeVar("Card", bound=Hashable)
# The table of costs grows with the square of this.
BATCH = 250
# An even spread outweighs any number of flaws, and a flaw outweighs chance.
USE, FLAW = 1000, 5


class CaseNeeds(NamedTuple, Generic[Card]):
    case_id: str
    cards: Mapping[Card, int]
    """What the case can take, and how many flaws each has."""
    earlier: Card | None
    """What it had in the previous release. It keeps that if it still can."""


def deal(claims: Sequence[CaseNeeds[Card]], *purpose: object) -> list[Card]:
    """A card for each claim, spread as evenly as the claims allow."""
    dealt = {each.case_id: each.earlier for each in claims if each.earlier in each.cards}
    waiting = sorted((each for each in claims if each.case_id not in dealt), key=lambda each: each.case_id)
    cards = sorted({card for each in waiting for card in each.cards}, key=str)
    for start in range(0, len(waiting), BATCH):
        batch, used = waiting[start : start + BATCH], Counter(dealt.values())
        costs = np.array(
            [
                [
                    FLAW * each.cards.get(card, np.inf) + random_number(*purpose, each.case_id, card)
                    for card in cards
                ]
                for each in batch
            ]
        )
        # A column for each further use of a card, which costs more than the use before.
        uses = np.add.outer([used[card] for card in cards], np.arange(len(batch)))
        _, columns = linear_sum_assignment((costs[:, :, None] + USE * uses).reshape(len(batch), -1))
        dealt |= {each.case_id: cards[at // len(batch)] for each, at in zip(batch, columns, strict=True)}
    return [card for each in claims if (card := dealt[each.case_id]) is not None]
