"""Probes that compare an option's words with those around it, by cosine similarity."""

import numpy as np
from scipy import sparse

from sonoforge.tasks.screening.gate.fitting import one_hot
from sonoforge.tasks.screening.gate.option_matrix import Floats, OptionMatrix


def stem_overlap(sheet: OptionMatrix) -> Floats:
    """The option that echoes the stem."""
    return _likeness(sheet, sheet.words.stem_vectors)


def central_option(sheet: OptionMatrix) -> Floats:
    """The option most like the others, as when distractors are made by altering the answer."""
    vectors = sheet.words.option_vectors
    to_itself: Floats = vectors.power(2).sum(axis=1)
    return _likeness(sheet, (one_hot(sheet.owner).T @ vectors).tocsr()) - to_itself


def _likeness(sheet: OptionMatrix, per_question: sparse.csr_array) -> Floats:
    """Each option's dot product with its question's vector, a slot at a time to save memory."""
    scores = np.zeros(len(sheet.options))
    for slot in range(sheet.sizes.max()):
        rows = sheet.slot == slot
        scores[rows] = sheet.words.option_vectors[rows].multiply(per_question[sheet.owner[rows]]).sum(axis=1)
    return scores
