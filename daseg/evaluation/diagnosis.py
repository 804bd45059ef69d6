"""Where the predictions for one image go wrong: by place, and by the vessels' width."""

from collections.abc import Iterable

import cv2
import numpy as np

from daseg.core.tasks import UNCERTAIN
from daseg.images.photo import Example
from daseg.measures.shape import found_by_width, width_bands

_DETAIL_SHARE = 0.22
"""Of the FOV's longer side."""


class Diagnosis:
    """One labelled image, whose vessels are measured once for all the predictions of it."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self.predictions: dict[str, np.ndarray] = {}
        """Classes (h, w), by method. Outside the FOV they are background."""
        self._vessels = example.vessels & example.photo.fov
        self._bands = width_bands(self._vessels)

    def by_width(self, method: str) -> np.ndarray:
        """(2, bands): vessel pixels found, and present."""
        return found_by_width(self.predictions[method] > 0, self._vessels, self._bands)

    def marked(self, method: str) -> int:
        """The true and the false positives together, as scoring counts them."""
        classes, labels = self.predictions[method], self.example.labels
        return int(np.count_nonzero(classes[~labels[UNCERTAIN]] if len(labels) > 1 else classes))

    def detail(self) -> tuple[slice, slice]:
        """The square in which the first and the last prediction differ most; if they do not, that of most errors."""
        predictions = [*self.predictions.values()]
        first, last = predictions[0], predictions[-1]
        side = min(max(1, round(_DETAIL_SHARE * max(first.shape))), *first.shape)
        return _densest_square([first != last, (last > 0) != self._vessels, self._vessels], side)


def _densest_square(masks: Iterable[np.ndarray], side: int) -> tuple[slice, slice]:
    """Of the first mask that is not empty."""
    for mask in masks:
        if mask.any():
            break
    sums = cv2.integral(mask.astype(np.uint8))
    counts = sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
    # Many squares hold the whole of a small patch. The middle one has it away from the edge.
    best = np.argwhere(counts == counts.max())
    top, left = best[np.abs(best - best.mean(0)).sum(1).argmin()].tolist()
    return slice(top, top + side), slice(left, left + side)
