"""What every format gives: the masks of one radiograph, by their CXAS names."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sonoforge.tasks.chest.inputs.region import CroppedMask


class Mask(NamedTuple):
    region: CroppedMask | None
    """None if it is empty."""
    width: int
    height: int

    @property
    def block(self) -> float:
        """The size of its steps, if it was enlarged by repeating pixels, as CXAS does. Otherwise 1."""
        if self.region is None:
            return 1
        sizes = []
        for pixels in (self.region.pixels, self.region.pixels.T):
            steps = np.diff(np.flatnonzero((pixels[1:] != pixels[:-1]).any(axis=1)))
            shortest = steps[steps <= steps.min(initial=len(pixels)) + 1]
            sizes.append(float(shortest.mean()) if len(shortest) >= 10 and shortest.min() > 1 else 1)
        return max(sizes) if min(sizes) > 1 else 1

    def scaled(self, width: int, height: int) -> CroppedMask | None:
        if self.region is None or (width, height) == (self.width, self.height):
            return self.region
        whole = self.region.within(CroppedMask(np.zeros((self.height, self.width), bool), 0, 0))
        method = cv2.INTER_AREA if width < self.width else cv2.INTER_LINEAR
        resized = cv2.resize(whole.view(np.uint8) * np.uint8(255), (width, height), interpolation=method)
        return CroppedMask.of(resized > 127)


@dataclass(frozen=True)
class Masks:
    names: Collection[str]
    """Those that the source holds, empty or not. There is at least one."""
    read: Callable[[str], Mask]
    rca: float | None = None
    """CheXmask's estimate of its own quality."""
    remark: str = ""
