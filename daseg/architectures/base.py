"""What an architecture provides."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from daseg.core.options import Options
from daseg.core.tasks import VESSELS, Task


class Batch:
    """Patches to train on. It unpacks as `images, labels, weights`."""

    images: Tensor
    """(N, 3, H, W), in the model's encoding."""
    labels: Tensor
    """(N, classes, H, W) in 0..1, soft or hard. No channels when the images are unlabelled."""
    weights: Tensor
    """(N, 1, H, W): how much each pixel counts in the loss."""
    fov: Tensor
    """(N, 1, H, W): 1 inside the field of view. By default, everywhere."""
    task: Task
    """What the labels' channels stand for."""

    def __init__(
        self, images: Tensor, labels: Tensor, weights: Tensor, fov: Tensor | None = None, task: Task = VESSELS
    ) -> None:
        self.images, self.labels, self.weights, self.task = images, labels, weights, task
        self.fov = torch.ones_like(weights) if fov is None else fov

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.images, self.labels, self.weights))

    def _replace(self, **changes: Any) -> "Batch":
        """A copy with some fields changed."""
        return Batch(**vars(self) | changes)

    def join(self, other: "Batch") -> "Batch":
        """This batch's patches, then those of `other`."""
        images, labels, weights, fov = map(torch.cat, zip((*self, self.fov), (*other, other.fov), strict=True))
        return Batch(images, labels, weights, fov, self.task)


def to_probabilities(logits: Tensor) -> Tensor:
    """In float32: a sigmoid for one class, and a softmax for several."""
    return logits.float().sigmoid() if logits.shape[1] == 1 else logits.float().softmax(1)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp_min(1)


def cross_entropy(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean over pixels: binary for one class, and categorical for several. Labels may be soft."""
    if logits.shape[1] == 1:
        losses = F.binary_cross_entropy_with_logits(logits.float(), labels, reduction="none")
    else:
        losses = -(labels * logits.float().log_softmax(1)).sum(1, keepdim=True)
    return weighted_mean(losses, weights)


class Network(nn.Module):
    """Maps images (N, 3, H, W) to one tensor of logits (N, classes, H, W). Only `forward` is required."""

    multiple: int = 4
    """Height and width are padded to a multiple of this before `forward`."""
    reach: int = 64
    """How far, in pixels, an output looks. Tiles overlap by this much."""
    stages: tuple[str | None, ...] = (None,)
    """The phases of source training, in order. None trains the whole network at once."""
    learning_rate: float | None = None
    """Set by a pretrained network: it is then trained with Adam at this peak rate, whatever the recipe."""

    def expect(self, encoding: str) -> None:
        """Told once, before source training, what the images will be: `rgb` in 0..1, or `contrast` around 0."""

    def loss(self, batch: Batch, stage: str | None = None) -> Tensor:
        """What training minimises in `stage`. By default, the cross-entropy."""
        return cross_entropy(self(batch.images), batch.labels, batch.weights)

    def stage_parameters(self, stage: str | None) -> Iterator[nn.Parameter]:
        """The parameters that `stage` trains. By default, all."""
        return self.parameters()

    def stage_labels(self, labels: np.ndarray) -> np.ndarray:
        """Source labels (classes, H, W) at native size, with any further channels that the stages need."""
        return labels

    def inner_maps(self, images: Tensor) -> dict[str, Tensor]:
        """Named intermediate logits that are worth looking at."""
        return {}

    def batch_norms(self) -> list[nn.BatchNorm2d]:
        """Every batch-norm layer."""
        return [module for module in self.modules() if isinstance(module, nn.BatchNorm2d)]

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return next(self.parameters()).device


class Architecture(Options):
    """The options of a network, and how to build it."""

    recipe_defaults: ClassVar[dict[str, dict[str, Any]]] = {}
    """By recipe: options that suit this network better than the recipe's own. Tables show them as changes."""

    @abstractmethod
    def build(self, classes: int) -> Network:
        """A network with random weights. `classes` is 1 for vessels against background."""

    def build_for_training(self, classes: int) -> Network:
        """The starting point of source training: override it to load pretrained weights."""
        return self.build(classes)
