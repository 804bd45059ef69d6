"""How much the way of scoring moves the figures of the same predictions."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from daseg.evaluation.scoring import Truth
from daseg.measures.confusion import Confusion
from daseg.measures.histogram import Histogram


class Way(NamedTuple):
    region: str
    averaging: str
    threshold: str
    auc: float
    dice: float
    accuracy: float


def every_way(images: Iterable[tuple[np.ndarray, Truth]], fixed_threshold: float) -> Iterator[Way]:
    """Each image comes as its vessel probabilities (H, W) over the whole frame, and its truth."""
    regions: dict[str, list[Histogram]] = {"inside the FOV": [], "whole frame": []}
    for scores, truth in images:
        vessels, photo = truth.labels[0], truth.photo
        regions["inside the FOV"].append(Histogram.of(scores, vessels, photo.uncrop(photo.fov)))
        regions["whole frame"].append(Histogram.of(scores, vessels))
    thresholds: dict[str, Callable[[Histogram], float]] = {
        "fixed": lambda _: fixed_threshold,
        "best (oracle)": Histogram.best_threshold,
    }
    for region, histograms in regions.items():
        for averaging, parts in (("pooled", [sum(histograms, Histogram.empty())]), ("per image", histograms)):
            for name, threshold in thresholds.items():
                confusion = Confusion(*np.array([part.at(threshold(part)) for part in parts]).T)
                auc, dice, accuracy = np.nanmean(
                    [[part.auc() for part in parts], confusion.dice, confusion.accuracy], 1
                )
                yield Way(region, averaging, name, auc, dice, accuracy)
