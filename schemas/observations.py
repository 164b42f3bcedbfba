"""What the picture of a scan is seen to do, and where it can be seen at all."""

from enum import StrEnum

from pydantic import Field

from sonoforge.schemas.media import Span


class ScanChange(StrEnum):
    GAIN_UP = "gain_up"
    GAIN_DOWN = "gain_down"
    DEPTH_MORE = "depth_more"
    DEPTH_LESS = "depth_less"
    COLOUR_ON = "colour_on"
    COLOUR_OFF = "colour_off"
    TRACE_ON = "trace_on"
    """A spectral Doppler or M-mode trace."""
    TRACE_OFF = "trace_off"
    FREEZE = "freeze"
    UNFREEZE = "unfreeze"
    CALIPERS = "calipers"
    PROBE_MOVES = "probe_moves"
    """Its span is the movement, as that of `probe_still` is the rest."""
    PROBE_STILL = "probe_still"


class Observation(Span):
    """A change in the scan. The picture is in its old state at `start_s`, and in its new one at `end_s`."""

    change: ScanChange
    strength: float = Field(ge=0, le=1)
    """How plain it is: 0.5 for the least that is reported, and 1 for twice that or more."""


class CoveredSpan(Span):
    """A stretch in which this change would have been observed, had it happened."""

    change: ScanChange
