"""Names as people type them in tables and give them to folders."""

import re
import unicodedata
from pathlib import Path

SPLITS = {
    **dict.fromkeys(("train", "training", "trainset", "trainingset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "valset", "validationset", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "testset", "testingset"), "test"),
}
"""By `plain` name."""
_SPLIT_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def plain(name: str) -> str:
    """Without its case, spaces and punctuation, unless it has nothing else."""
    return "".join(filter(str.isalnum, fold(name))) or name


def split_named(text: str) -> str | None:
    """The split's name in a release, where it names a file. None for a flag, a number or a path."""
    name = SPLITS.get(plain(text), "_".join(text.lower().split()))
    return name if _SPLIT_NAME.fullmatch(name) and name not in ("true", "false", "yes", "no") else None


def cohort_of(folder: Path) -> str:
    """Equal for collections that share a folder, or are folders named for splits side by side."""
    folder = folder.resolve()
    return str(folder.parent if plain(folder.name) in SPLITS else folder)
