"""The contract of a measure."""

from functools import cached_property

import numpy as np

from daseg.core.registry import MEASURES
from daseg.core.tasks import ARTERY_VEIN, BACKGROUND, VESSELS, Task
from daseg.images.photo import Example
from daseg.measures.base import Measure, Scored, figure_of, numbers_of
from daseg.testing.contracts.base import Contract, require
from daseg.testing.miniature import phantom_sources


def _scored(example: Example, predicted: np.ndarray) -> Scored:
    """`predicted` is the vessels, each of which gets its labelled class, or else the last."""
    fov, labels = example.photo.fov, example.labels
    classes = labels & predicted
    classes[-1] |= predicted & ~example.vessels
    if len(classes) > 1:
        classes[BACKGROUND] = ~predicted
    return Scored(classes.astype(np.float32), predicted & fov, example.vessels & fov, labels, fov)


def _spoilt(vessels: np.ndarray) -> np.ndarray:
    """Shifted, cut into pieces, and with specks."""
    spoilt = np.roll(vessels, (3, 3), (0, 1))
    spoilt[::8] = False
    spoilt[4::16, 4::16] = True
    return spoilt


def _poor(task: Task = VESSELS) -> list[Scored]:
    return [_scored(example, _spoilt(example.vessels)) for example in phantom_sources(task)[0].train]


class MeasureContract(Contract):
    registry, hooks = MEASURES, ("summarise", "reduce")

    @cached_property
    def measure(self) -> Measure:
        return MEASURES.load(self.name).configure(self.name, {})

    def _figure(self, images: list[Scored]) -> float:
        figure = figure_of(self.measure, [numbers_of(self.measure, image) for image in images])
        require(figure is not None, "It is undefined for ordinary images.")
        assert figure is not None
        fault = f"It gives {figure:.3g}, which is not between 0 and 1. Declare `fraction = False`."
        require(0 <= figure <= 1 or not self.measure.fraction, fault, "fraction")
        return figure

    def check_prefers_the_better_prediction(self) -> None:
        perfect = self._figure([_scored(example, example.vessels) for example in phantom_sources()[0].train])
        poor = self._figure(_poor())
        require(
            perfect >= poor if self.measure.higher_is_better else perfect <= poor,
            f"It gives {perfect:.3g} to a perfect prediction and {poor:.3g} to a poor one. "
            f"Declare `higher_is_better = {not self.measure.higher_is_better}`.",
            "higher_is_better",
        )

    def check_copes_with_no_vessels(self) -> None:
        example = phantom_sources()[0].train[0]
        blank = Example(example.photo, np.zeros_like(example.labels))
        empty = [_scored(truth, found.vessels) for truth, found in ((example, blank), (blank, example), (blank, blank))]
        self._figure([*empty, *_poor()])

    def check_same_image_gives_same_numbers(self) -> None:
        first, again = (numbers_of(self.measure, _poor()[0]) for _ in range(2))
        require(np.array_equal(first, again, equal_nan=True), "Two summaries of one image differ.", "summarise")

    def check_scores_an_artery_vein_prediction(self) -> None:
        self._figure(_poor(ARTERY_VEIN))
