"""Twins: one change in a scan, and the same frames backwards, as a set of two with opposite keys."""

from sonoforge.schemas.media import ClipSpec

TWINS = "twin_clips"
"""The `question_type` of both members. It has no file in question_types/, since no model writes them."""


class TwinSpec(ClipSpec):
    """The clip of a twin. Both members are cut alike, so that they differ only in the order of frames."""

    reversed: bool
