"""Mean teacher: Tarvainen and Valpola, NeurIPS 2017; masking as in MIC, Hoyer et al., CVPR 2023.

Departures: the student learns the teacher's soft labels by cross-entropy rather than squared error,
and the teacher, which starts from the trained model, is the result.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from pydantic import Field

from daseg.architectures.batch import Batch
from daseg.architectures.losses import to_probabilities
from daseg.core.device import tuned
from daseg.inference.model import Model
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.training.augment import vary_camera
from daseg.training.recipes import Recipe

_MASK_BLOCK = 8


def ramp_up(progress: float) -> float:
    """The paper's curve, from almost 0 to 1."""
    return math.exp(-5 * (1 - min(1, progress)) ** 2)


def mask_blocks(batch: Batch, share: float) -> Batch:
    count, _, height, width = batch.images.shape
    blocks = torch.rand(count, 1, height // _MASK_BLOCK, width // _MASK_BLOCK, device=batch.images.device) < share
    hidden = F.interpolate(blocks.float(), (height, width))
    return batch._replace(images=batch.images.lerp(batch.images.mean((2, 3), keepdim=True), hidden))


class MeanTeacher(Method):
    """A student learns, on strongly augmented target patches, the soft labels of its own moving average."""

    decay: float = Field(0.99, ge=0, lt=1)
    """Of the moving average."""
    masked: float = Field(0.0, ge=0, lt=1)
    """The share of each target patch that is hidden from the student."""
    source: bool = True
    """Fill half of each batch with labelled source patches."""
    ramp: float = Field(0.4, ge=0, le=1)
    """The share of the steps over which the target's weight beside the source rises."""
    steps: int = Field(400, ge=1)
    """Steps of adaptation."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate."""

    def uses_source(self) -> bool:
        return self.source

    def unread_options(self, recipe: Recipe, earlier: Sequence[Method]) -> tuple[str, ...]:
        return () if self.source else ("ramp",)

    def adapt(self, model: Model, context: Context) -> Model:
        teacher, target = model.copy(), context.target_patches(model)
        source = context.source_patches(model) if self.source else None

        def draw() -> Batch:
            clean = target.draw(context.half_batch if source else context.batch)
            with torch.no_grad(), tuned(clean.images.device):
                labels = to_probabilities(teacher.network(clean.images))
            batch = mask_blocks(vary_camera(clean._replace(labels=labels), strength=1.0), self.masked)
            if source is None:
                return batch
            weights = batch.weights * (ramp_up(context.progress / self.ramp) if self.ramp else 1)
            return batch._replace(weights=weights).join(vary_camera(source.draw(context.half_batch)))

        context.fit(
            model,
            draw,
            steps=self.steps,
            rate=self.rate,
            after_step=lambda: teacher.network.follow(model.network, self.decay),
        )
        return teacher
