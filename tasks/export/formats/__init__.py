"""The export formats. To add one, write a file in this folder and name it in `FORMATS`.

The file defines `FORMAT`, an `ExportFormat` (../bundle.py); hf.py is a short example. The clips, README.md
and export.json are written for every format, and `Bundle.table` leaves out what a blind test set hides.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sonoforge.tasks.export.bundle import ExportFormat

FORMATS = {
    "hf": "hf",
    "croissant": "croissant",
    "lmms-eval": "lmms_eval",
    "inspect": "inspect_ai",
    "rexsonovqa": "rexsonovqa",
}
"""Each format's module, by the name that `--format` takes. `--help` lists them without importing any."""


def load_format(name: str) -> "ExportFormat":
    form: ExportFormat = import_module(f"{__name__}.{FORMATS[name]}").FORMAT
    return form
