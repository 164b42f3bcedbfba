"""Whether a finished clip shows anything, and whether that moves."""

from pathlib import Path

import numpy as np

from sonoforge.schemas.media import ClipFacts
from sonoforge.tasks.media.clips.thumbnails import thumbnails
from sonoforge.tasks.media.decoding.container import corrupt, open_media

_SIDE = 64
_LIT = 20
_MIN_LIT_SHARE = 0.01
# Above what compression adds to a frozen picture, and more area than calipers or a clock take.
_MOVED = 4
_MIN_MOVED_SHARE = 0.03


def measure_clip(path: Path) -> ClipFacts:
    """Raises SourceError if the clip has no frame that can be decoded."""
    darkest = np.full((_SIDE, _SIDE), 255, np.uint8)
    brightest = np.zeros_like(darkest)
    frames = 0
    with open_media(path) as container:
        for _, luma in thumbnails(container, _SIDE):
            np.minimum(darkest, luma, out=darkest)
            np.maximum(brightest, luma, out=brightest)
            frames += 1
    if not frames:
        raise corrupt(path, "holds no frame that can be decoded")
    # Held against what is lit, so that a small scan in a black frame can count as moving.
    lit = np.count_nonzero(brightest > _LIT)
    moved = np.count_nonzero(brightest - darkest > _MOVED)
    return ClipFacts(
        frames=frames,
        is_black=bool(lit < _MIN_LIT_SHARE * _SIDE**2),
        is_motionless=bool(moved <= _MIN_MOVED_SHARE * lit),
    )
