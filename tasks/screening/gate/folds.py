"""Deals questions into the folds in which fitted probes are scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sonoforge.schemas.gate import GateItem
from sonoforge.tasks.screening.gate.option_matrix import Ints, numbered

FOLDS = 5
# A probe scored on a block larger than this has seen too little to find what the block holds.
LARGEST_BLOCK = 2 / 3


class Folds(NamedTuple):
    of_question: Ints
    videos_whole: bool


def deal_folds(items: Sequence[GateItem], seed: int) -> Folds:
    """Sets are never split. Videos are split only where nothing could be learnt otherwise."""
    sets = by_label([item.set_id for item in items])
    blocks = _joined(sets, by_label([item.group for item in items]))
    if np.bincount(blocks).max() <= max(LARGEST_BLOCK * len(items), np.bincount(sets).max()):
        return Folds(_dealt(blocks, seed), videos_whole=True)
    return Folds(_dealt(sets, seed), videos_whole=False)


def by_label(labels: Sequence[str | None]) -> Ints:
    """A number per label. A question without a label stands alone."""
    return numbered(row if label is None else label for row, label in enumerate(labels))


def _joined(sets: Ints, videos: Ints) -> Ints:
    """The blocks that result when a set ties together the videos it draws on."""
    size = len(sets)
    links = sparse.coo_array((np.ones(size), (sets, size + videos)), shape=(2 * size, 2 * size))
    return numbered(connected_components(links, directed=False)[1][sets].tolist())


def _dealt(blocks: Ints, seed: int) -> Ints:
    sizes = np.bincount(blocks)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    loads = [0] * FOLDS
    fold_of = np.zeros(len(sizes), dtype=np.int64)
    for block in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold_of[block] = lightest = loads.index(min(loads))
        loads[lightest] += int(sizes[block])
    return fold_of[blocks]
