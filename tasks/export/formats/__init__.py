"""A release in the formats of other tools. A new format is one file, and one line here."""

from sonoforge.tasks.export.formats import croissant, hf, inspect_ai, lmms_eval, rexsonovqa

FORMATS = {
    "hf": hf.FORMAT,
    "croissant": croissant.FORMAT,
    "lmms-eval": lmms_eval.FORMAT,
    "inspect": inspect_ai.FORMAT,
    "rexsonovqa": rexsonovqa.FORMAT,
}
