"""Questions as arrays with one row per option, which is the form that probes work on."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.gate import GateItem
from sonoforge.tasks.screening.gate.words import Words

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Scores that differ only by the order in which floats were added are a tie.
TIE = 1e-9


class OptionMatrix:
    """Questions, their options laid end to end, and the fold in which each question is scored."""

    def __init__(self, items: Sequence[GateItem], folds: Ints) -> None:
        self.items = items
        self.folds = folds
        self.options = [option.strip() for item in items for option in item.options]
        self.sizes: Ints = np.array([len(item.options) for item in items], dtype=np.int64)
        self.starts: Ints = np.cumsum(self.sizes) - self.sizes
        self.owner: Ints = np.repeat(np.arange(len(items)), self.sizes)
        self.slot: Ints = np.arange(len(self.options)) - self.starts[self.owner]
        self.is_answer: Flags = self.slot == np.array([item.answer_index for item in items])[self.owner]

    @cached_property
    def words(self) -> Words:
        return Words([item.question for item in self.items], self.options)

    @cached_property
    def lengths(self) -> Floats:
        return np.array([len(option) for option in self.options], dtype=np.float64)

    @cached_property
    def labels(self) -> Ints:
        """One number for all the options that read the same."""
        return numbered(option.casefold() for option in self.options)

    def centred(self, values: Floats) -> Floats:
        """Each option's value less the mean of its question."""
        means: Floats = np.add.reduceat(values, self.starts) / self.sizes
        return values - means[self.owner]

    def picks(self, scores: Floats) -> Floats:
        """The chance that each option is picked: the best score wins, and a tie is shared."""
        best = scores >= np.maximum.reduceat(scores, self.starts)[self.owner] - TIE
        shares: Floats = best / np.bincount(self.owner, best)[self.owner]
        return shares

    def lead(self, scores: Floats) -> Floats:
        """By how much each question's answer outscores its best distractor."""
        rivals: Floats = np.maximum.reduceat(np.where(self.is_answer, -np.inf, scores), self.starts)
        return scores[self.is_answer] - rivals


def numbered(values: Iterable[Hashable]) -> Ints:
    """Equal values get equal numbers, counted from 0."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int64)
