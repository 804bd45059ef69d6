"""Recipes: how a source model is trained."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field

from daseg.architectures.base import Network
from daseg.architectures.batch import Batch
from daseg.core.errors import DasegError, unknown_name
from daseg.core.options import Options
from daseg.core.seeds import derive_seed
from daseg.core.tasks import BACKGROUND, Task
from daseg.images.photo import Example, Lazy
from daseg.images.vessels import mean_width
from daseg.inference.encoding import Encoding
from daseg.inference.model import Prediction
from daseg.inference.scale import LARGEST
from daseg.training.augment import jitter_colours, move_as_in_paper, vary_camera, vary_contrast
from daseg.training.patches import Canvas, Patches, to_batch
from daseg.training.schedules import Schedule, cosine_restarts, tenth_every, trapezoid

Draw = Callable[[int], Batch]

_BLEND = (0.92, 1.08)
"""Flips at two scales err less alike than at one, and cost no more."""


class Recipe(Options):
    multiclass_defaults: ClassVar[dict[str, Any]] = {}
    whole_images: ClassVar[bool] = False
    keeps_best_cycle: ClassVar[bool] = False
    """Whether it selects on the validation images, and keeps Adam's moments for fine-tuning."""

    steps: int = Field(ge=1)
    batch: int = Field(ge=1)
    rate: float = Field(gt=0)

    @property
    def patches(self) -> tuple[int, int]:
        """How many patches, of what side, a method trains on at each step."""
        return 4, 96

    def sampler(self, canvases: Sequence[Canvas]) -> Patches:
        """What a method draws those patches from."""
        return Patches(canvases, self.patches[1])

    @abstractmethod
    def working_size(self, examples: Lazy[Example], paper_size: int) -> int:
        """The working scale of one source set."""

    @abstractmethod
    def prediction(self, sizes: Sequence[int]) -> Prediction:
        """From the working scale of each source set."""

    @abstractmethod
    def batches(self, canvases: Sequence[Canvas], seed: int) -> Draw: ...

    @abstractmethod
    def schedule(self, network: Network, images: int) -> Schedule: ...

    @abstractmethod
    def step_pixels(self, paper_size: int) -> int:
        """How many pixels a step trains on, from which a run's time is estimated."""

    def fine_tuning(self, network: Network, images: int, epochs: int) -> Schedule:
        """Some more epochs, for a recipe of whole images."""
        raise DasegError("A recipe of patches has no epochs.")


class Fast(Recipe):
    """Small patches of local contrast, trained with Muon, at a scale set by the source's vessel widths."""

    multiclass_defaults = {"steps": 14_000, "patch": 144, "batch": 6, "vessel_width": 3.2}

    steps: int = Field(5000, ge=1)
    """Shared among the stages of a network that has several."""
    batch: int = Field(8, ge=1)
    """Patches per step."""
    rate: float = Field(2e-2, gt=0)
    """Peak learning rate."""
    patch: int = Field(96, ge=16, le=LARGEST)
    """A patch's side, in working pixels."""
    weight_decay: float = Field(0.1, ge=0)
    """On the convolution kernels."""
    vessel_width: float = Field(3.9, gt=0)
    """Images are scaled until their mean vessel is this many pixels wide."""
    encoding: Encoding = "contrast"
    """What the network reads: `contrast` or `rgb`."""

    @property
    def patches(self) -> tuple[int, int]:
        return max(2, self.batch // 2), self.patch

    def sampler(self, canvases: Sequence[Canvas]) -> Patches:
        return Patches(canvases, self.patch, flat_areas=self.encoding)

    def working_size(self, examples: Lazy[Example], paper_size: int) -> int:
        masks = ((example.photo.size, example.vessels) for example in examples.sample(8))
        sizes = [size * self.vessel_width / mean_width(mask) for size, mask in masks if mask.any()]
        if not sizes:
            raise DasegError("The source's labels mark no vessels. Look at them with `daseg data check`.")
        return min(round(np.median(sizes)), LARGEST)

    def prediction(self, sizes: Sequence[int]) -> Prediction:
        # Sources of several scales leave no one scale to predict at.
        search = max(sizes) > 1.2 * min(sizes)
        return Prediction(size=round(np.median(sizes)), encoding=self.encoding, search=search, blend=_BLEND)

    def batches(self, canvases: Sequence[Canvas], seed: int) -> Draw:
        patches = self.sampler(canvases)
        return lambda step: _favour_vessels(vary_camera(patches.draw(self.batch)))

    def schedule(self, network: Network, images: int) -> Schedule:
        steps = math.ceil(self.steps / len(network.stages))
        if network.learning_rate:
            return Schedule(steps, trapezoid(network.learning_rate, steps))
        return Schedule(steps, trapezoid(self.rate, steps), muon=True, weight_decay=self.weight_decay)

    def step_pixels(self, paper_size: int) -> int:
        return self.batch * self.patch**2


def _favour_vessels(batch: Batch) -> Batch:
    """Arteries and veins count double. They are decided by their maximum, with no threshold to lower."""
    if batch.task.classes == 1:
        return batch
    return batch._replace(weights=batch.weights * (2 - batch.labels[:, BACKGROUND, None]))


class Paper(Recipe):
    """Galdran et al. 2022: whole images squeezed square, Adam, cosine cycles, the best cycle by validation AUC."""

    multiclass_defaults = {"steps": 8000}
    whole_images = keeps_best_cycle = True

    steps: int = Field(4000, ge=1)
    """Rounded to whole cycles, unless it is less than one."""
    batch: int = Field(4, ge=1)
    """Images per step."""
    rate: float = Field(1e-2, gt=0)
    """At the start of each cycle."""
    final_rate: float = Field(1e-8, ge=0)
    """At the end of each cycle."""
    cycle_epochs: int = Field(50, ge=1)
    """Epochs in a cycle."""
    size: int | None = Field(None, ge=16)
    """The square's side. By default the paper's: 512, or 1024 when the source is HRF."""

    def working_size(self, examples: Lazy[Example], paper_size: int) -> int:
        return self.size or paper_size

    def prediction(self, sizes: Sequence[int]) -> Prediction:
        return Prediction(size=max(sizes), square=True)

    def epoch_steps(self, images: int) -> int:
        return math.ceil(images / self.batch)

    def batches(self, canvases: Sequence[Canvas], seed: int) -> Draw:
        def draw(step: int) -> Batch:
            epoch, place = divmod(step, self.epoch_steps(len(canvases)))
            order = torch.randperm(len(canvases), generator=torch.Generator().manual_seed(derive_seed(seed, epoch)))
            picked = [canvases[index] for index in order.split(self.batch)[place]]
            layers = torch.stack([canvas.layers for canvas in picked])
            return jitter_colours(to_batch(move_as_in_paper(layers.float()), picked))

        return draw

    def schedule(self, network: Network, images: int) -> Schedule:
        cycle = min(self.steps, self.cycle_epochs * self.epoch_steps(images))
        rate = cosine_restarts(network.learning_rate or self.rate, self.final_rate, cycle)
        return Schedule(round(self.steps / cycle) * cycle, rate, cycle=cycle)

    def step_pixels(self, paper_size: int) -> int:
        return self.batch * (self.size or paper_size) ** 2

    def fine_tuning(self, network: Network, images: int, epochs: int) -> Schedule:
        epoch = self.epoch_steps(images)
        rate = cosine_restarts((network.learning_rate or self.rate) / 100, self.final_rate, epoch)
        return Schedule(epochs * epoch, rate, cycle=epoch)


class Yan(Recipe):
    """Yan et al. 2019: 128-pixel patches at native resolution; the rate falls tenfold, twice."""

    steps: int = Field(60_000, ge=1)
    """For each stage."""
    batch: int = Field(4, ge=1)
    """Patches per step. The paper does not give it."""
    rate: float = Field(1e-4, gt=0)
    """For the first third of the steps."""
    patch: int = Field(128, ge=16, le=LARGEST)
    """A patch's side."""

    def working_size(self, examples: Lazy[Example], paper_size: int) -> int:
        return round(np.median([example.photo.size for example in examples.sample(8)]))

    def prediction(self, sizes: Sequence[int]) -> Prediction:
        return Prediction(size=round(np.median(sizes)), flips=False)

    def batches(self, canvases: Sequence[Canvas], seed: int) -> Draw:
        patches = Patches(canvases, self.patch)
        return lambda step: vary_contrast(patches.draw(self.batch))

    def schedule(self, network: Network, images: int) -> Schedule:
        return Schedule(self.steps, tenth_every(network.learning_rate or self.rate, math.ceil(self.steps / 3)))

    def step_pixels(self, paper_size: int) -> int:
        return self.batch * self.patch**2


RECIPES: dict[str, type[Recipe]] = {"fast": Fast, "paper": Paper, "yan": Yan}


def make_recipe(name: str, task: Task, options: Mapping[str, Any], suited: Mapping[str, Any] | None = None) -> Recipe:
    """`options` beat the task's defaults, which beat those `suited` to the architecture."""
    if name not in RECIPES:
        raise unknown_name("recipe", name, RECIPES)
    defaults = RECIPES[name].multiclass_defaults if task.classes > 1 else {}
    return RECIPES[name].configure(name, {**(suited or {}), **defaults, **options})
