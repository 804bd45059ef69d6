"""Where the predictions for one image go wrong: by place, and by the vessels' width."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from daseg.evaluation.protocols import Protocol
from daseg.images.overlay import error_overlay
from daseg.images.photo import Example
from daseg.inference.decisions import decide
from daseg.measures.histogram import Histogram
from daseg.measures.shape import found_by_width, width_bands


class Diagnosis(NamedTuple):
    by_width: np.ndarray
    """(2, bands): vessel pixels found, and present."""
    draw_errors: Callable[[], np.ndarray]


class Diagnoser:
    """For one labelled image, whose vessels are measured once for all the predictions of it."""

    def __init__(self, example: Example, protocol: Protocol) -> None:
        self._example, self._protocol = example, protocol
        self._vessels = example.vessels & example.photo.fov
        self._bands = width_bands(self._vessels)

    def __call__(self, maps: np.ndarray, threshold: float) -> Diagnosis:
        photo, labels = self._example
        if self._protocol.otsu:
            threshold = Histogram.of(maps[0], self._vessels, photo.fov).otsu_threshold()
        classes = decide(maps, threshold)
        return Diagnosis(
            found_by_width(classes > 0, self._vessels, self._bands),
            partial(error_overlay, photo.pixels, classes, labels, photo.fov),
        )
