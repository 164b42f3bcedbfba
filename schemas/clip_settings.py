"""The sections of sonoforge.yaml that steer what a clip shows."""

from typing import Self

from pydantic import Field, model_validator

from sonoforge.schemas.record import Record


class ClipSettings(Record):
    min_s: float = Field(default=2, gt=0)
    max_s: float = Field(default=60, gt=0)
    crop: bool = True
    """False keeps the whole frame, for videos where the probe hand matters."""
    scans_only: bool = True
    """False takes every scene for a scan, in a field whose pictures are not ultrasound."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.max_s <= self.min_s:
            raise ValueError("max_s must be greater than min_s")
        return self


class MaskSettings(Record):
    enabled: bool = True
    """False leaves on-screen text as it is. The rectangles in sources.csv are hidden either way."""
    reread: bool = True
    """Check each finished clip or image, and withhold it if text is left."""
    max_hidden: float = Field(default=0.2, ge=0, le=1)
    """The share of the scan's rectangle that masks may cover."""
