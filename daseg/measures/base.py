"""What a measure provides."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from daseg.core.options import Options


@dataclass(frozen=True, eq=False)
class Scored:
    """One image's prediction beside its labels, at native size over the FOV's bounding box."""

    probabilities: np.ndarray
    """(classes, h, w) float32."""
    mask: np.ndarray
    """(h, w) bool: the predicted vessels, of any class, inside `fov`."""
    truth: np.ndarray
    """(h, w) bool: the labelled vessels, of any class, inside `fov`."""
    labels: np.ndarray
    """(classes, h, w) bool."""
    fov: np.ndarray
    """(h, w) bool: the pixels that count."""


class Measure(Options):
    """Reduces each image to a few numbers, and those to one figure, so that memory does not grow with the set."""

    higher_is_better: ClassVar[bool] = True
    fraction: ClassVar[bool] = True
    """Whether it lies in 0..1, and tables show it in per cent."""

    @abstractmethod
    def summarise(self, image: Scored) -> float | Sequence[float]:
        """One image's numbers, equally many for every image. NaN stands for undefined."""

    def reduce(self, summaries: np.ndarray) -> float:
        """From (images, numbers). By default, the mean of each image's first number, where it is defined."""
        defined = summaries[np.isfinite(summaries[:, 0]), 0]
        return float(defined.mean()) if defined.size else np.nan
