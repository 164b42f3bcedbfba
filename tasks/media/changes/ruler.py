"""The ruler beside a scan: a column of evenly spaced marks, which spread as the tissue grows."""

from collections import Counter

import numpy as np

from sonoforge.tasks.media.changes.footage import ScanFootage
from sonoforge.tasks.media.changes.series import RATE, Flags, Values

_INK = 20
_GROUND = 45
_THICKEST = 2
_MIN_MARKS = 5


def _marks(luma: Values) -> Flags:
    """The first row of everything that is thin and bright on a dark ground."""
    levels = np.pad(luma.astype(np.int16), [(_THICKEST, _THICKEST), (0, 0)])
    ground = np.maximum(levels[: -2 * _THICKEST], levels[2 * _THICKEST :])
    inked = (luma > ground + _INK) & (ground < _GROUND)
    inked[1:] &= ~inked[:-1]
    return np.asarray(inked)


def _spacing(marks: Flags) -> float:
    rows = np.flatnonzero(marks)
    if len(rows) < _MIN_MARKS:
        return np.nan
    gaps = np.diff(rows)
    # A numeral or the focus may stand among the marks.
    is_even = abs(gaps - np.sort(gaps)[len(gaps) // 2]) <= 1
    if is_even.mean() < 0.7 or gaps[is_even].sum() < 0.3 * len(marks):
        return np.nan
    return float(gaps[is_even].mean())


def ruler_spacing(footage: ScanFootage) -> Values:
    """By tick, in rows of the samples. NaN where no ruler can be read."""
    votes: Counter[int] = Counter()
    for sample in footage.samples[:: 3 * RATE]:
        marks = _marks(sample.luma)
        for column in np.flatnonzero(marks.sum(axis=0) >= _MIN_MARKS).tolist():
            votes[column] += not np.isnan(_spacing(marks[:, column]))
    if not any(votes.values()):
        return np.full(len(footage), np.nan)
    [(column, _)] = votes.most_common(1)
    marks = _marks(np.column_stack([sample.luma[:, column] for sample in footage.samples]))
    return np.array([_spacing(each) for each in marks.T])
