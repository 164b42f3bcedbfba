"""Two ways to learn from answers. Both score each fold from the other folds only."""

import numpy as np
from scipy import optimize, sparse

from sonoforge.tasks.screening.gate.option_matrix import Flags, Floats, Ints, OptionMatrix

# Enough for the picks to settle, and a limit on the time that a large benchmark takes.
MAX_STEPS = 40


def win_rates(matrix: OptionMatrix, kinds: Ints) -> Floats:
    """How much more often than chance options of the same kind were the answer."""
    surplus = matrix.is_answer - 1 / matrix.sizes[matrix.owner]
    scores = np.zeros(len(kinds))
    for held in matrix.held_out():
        won = np.bincount(kinds, np.where(held, 0, surplus))
        seen = np.bincount(kinds, ~held)
        # The added two keep a kind that was seen once from outranking a well-established one.
        scores[held] = (won / (seen + 2))[kinds[held]]
    return scores


def choice_scores(matrix: OptionMatrix, features: sparse.csr_array) -> Floats:
    """Scores from a logistic regression over each question's options (a conditional logit)."""
    scores = np.zeros(len(matrix.options))
    for held in matrix.held_out():
        if not held.all():
            weights = _fit(features[~held], matrix.sizes[~held[matrix.starts]], matrix.is_answer[~held])
            scores[held] = features[held] @ weights
    return scores


def one_hot(kinds: Ints) -> sparse.csr_array:
    rows = np.arange(len(kinds) + 1, dtype=np.int32)
    return sparse.csr_array((np.ones(len(kinds)), kinds.astype(np.int32), rows))


def recurring(features: sparse.csr_array) -> sparse.csr_array:
    """The features that several options have. One that only one has can't carry over to another fold."""
    return features[:, np.bincount(features.indices, minlength=features.shape[1]) > 1]


def _fit(features: sparse.csr_array, sizes: Ints, is_answer: Flags) -> Floats:
    starts = np.cumsum(sizes) - sizes
    transposed = features.T
    # Common and rare features converge alike once each is scaled by its rough curvature.
    scale: Floats = 1 / np.sqrt(1 + features.power(2).sum(axis=0) / sizes.mean())

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scale
        scores = features @ weights
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        odds = np.exp(scores)
        totals = np.add.reduceat(odds, starts)
        value = np.log(totals).sum() - scores[is_answer].sum() + np.square(weights).sum() / 2
        return value, (transposed @ (odds / np.repeat(totals, sizes) - is_answer) + weights) * scale

    options = {"maxiter": MAX_STEPS, "ftol": 1e-5}
    best: Floats = optimize.minimize(loss, 0 * scale, jac=True, method="L-BFGS-B", options=options).x
    return best * scale
