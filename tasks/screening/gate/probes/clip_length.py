"""A probe that knows how long the clip is, but not what it shows."""

import numpy as np
from scipy import sparse, special

from sonoforge.tasks.screening.gate.fitting import choice_scores, one_hot, recurring
from sonoforge.tasks.screening.gate.option_matrix import Floats, OptionMatrix

# Words are many, and at full weight their noise would drown the few other features.
WORD_WEIGHT = 0.1


def clip_length(sheet: OptionMatrix) -> Floats:
    """Learns which positions, option lengths and words go with longer or shorter clips."""
    longer = _normal_scores(np.array([item.duration_s for item in sheet.items], dtype=np.float64))
    size = sparse.csr_array(sheet.centred(np.log1p(sheet.lengths))[:, None])
    words = recurring(sheet.words.in_options) * WORD_WEIGHT
    traits = sparse.hstack([one_hot(sheet.slot), size, words], format="csr")
    return choice_scores(sheet, (sparse.diags_array(longer[sheet.owner]) @ traits).tocsr())


def _normal_scores(durations: Floats) -> Floats:
    """Ranks on a normal scale, so that one very long clip doesn't dominate. Unknown is 0."""
    known = ~np.isnan(durations)
    _, rank, counts = np.unique(durations[known], return_inverse=True, return_counts=True)
    scores = np.zeros(len(durations))
    scores[known] = special.ndtri((np.cumsum(counts) - counts / 2) / known.sum())[rank]
    return scores
