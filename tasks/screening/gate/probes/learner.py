"""The blind learner: every cue in the text at once."""

import numpy as np
from scipy import sparse

from sonoforge.tasks.screening.gate.fitting import choice_scores, one_hot, recurring
from sonoforge.tasks.screening.gate.option_matrix import Floats, OptionMatrix, numbered
from sonoforge.tasks.screening.gate.probes.shape import closing_mark, punctuation
from sonoforge.tasks.screening.gate.probes.wording import central_option, stem_overlap

INNER_MARKS = ",;:(/-"


def blind_learner(sheet: OptionMatrix) -> Floats:
    stems = numbered(item.question for item in sheet.items)[sheet.owner]
    # A stem that recurs can have its own usual answer, such as "yes" to one and "no" to another.
    label_for_stem = numbered(zip(stems.tolist(), sheet.labels.tolist(), strict=True))
    features = [
        sparse.csr_array(_shape(sheet)),
        one_hot(sheet.slot),
        one_hot(numbered(map(closing_mark, sheet.options))),
        recurring(one_hot(label_for_stem)),
        recurring(sheet.words.in_options),
    ]
    return choice_scores(sheet, sparse.hstack(features, format="csr"))


def _shape(sheet: OptionMatrix) -> Floats:
    size = sheet.centred(np.log1p(sheet.lengths))
    columns = [
        size,
        np.abs(size),
        np.log1p(np.diff(sheet.words.in_options.indptr)),
        sheet.picks(sheet.lengths),
        sheet.picks(-sheet.lengths),
        sheet.picks(punctuation(sheet)),
        sheet.picks(stem_overlap(sheet)),
        sheet.picks(central_option(sheet)),
        [option[:1].isupper() for option in sheet.options],
        # Models are shown the option as stored, so stray white space is a cue.
        [option != option.strip() for item in sheet.items for option in item.options],
        *([mark in option for option in sheet.options] for mark in INNER_MARKS),
    ]
    return np.column_stack([sheet.centred(np.array(column, dtype=np.float64)) for column in columns])
