"""A probe for one give-away word, which the learner would lose among thousands in a small sample."""

import numpy as np

from sonoforge.tasks.screening.gate.option_matrix import Floats, OptionMatrix

# Added to each word's variance, so that a rare word's lucky streak doesn't win.
CAUTION = 5.0


def telltale_word(sheet: OptionMatrix) -> Floats:
    """Follows the word that best marks answers in the other folds, or avoids one that marks distractors."""
    words = sheet.words.in_options
    scores = np.zeros(len(sheet.options))
    if not words.nnz:
        return scores
    chance = 1 / sheet.sizes[sheet.owner]
    for fold in np.unique(sheet.folds):
        held = sheet.folds[sheet.owner] == fold
        surplus = words.T @ np.where(held, 0, sheet.is_answer - chance)
        variance = words.T @ np.where(held, 0, chance * (1 - chance))
        best = np.argmax(np.abs(surplus) / np.sqrt(variance + CAUTION))
        scores[held] = np.sign(surplus[best]) * words[:, [best]].toarray()[held, 0]
    return scores
