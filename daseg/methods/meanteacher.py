"""Mean teacher: Tarvainen and Valpola, NeurIPS 2017; masking as in MIC, Hoyer et al., CVPR 2023.

Departures: the student learns the teacher's soft labels by cross-entropy rather than squared error,
and the teacher, which starts from the trained model, is the result.
"""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import nn

from daseg.architectures.base import Batch, to_probabilities
from daseg.core.device import tuned
from daseg.inference.model import Model
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.training.augment import vary_camera

_MASK_BLOCK = 8


@torch.no_grad()
def follow(teacher: nn.Module, student: nn.Module, decay: float) -> None:
    ours, theirs = (
        [t for t in (*net.parameters(), *net.buffers()) if t.is_floating_point()] for net in (teacher, student)
    )
    torch._foreach_lerp_(ours, theirs, 1 - decay)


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
    steps: int = Field(400, ge=1)
    """Steps of adaptation."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate."""

    def uses_source(self) -> bool:
        return self.source

    def adapt(self, model: Model, context: Context) -> Model:
        teacher, target = model.copy(), context.target_patches(model)
        source = context.source_patches(model) if self.source else None

        def draw() -> Batch:
            clean = target.draw(context.half_batch if source else context.batch)
            with torch.no_grad(), tuned(clean.images.device):
                labels = to_probabilities(teacher.network(clean.images))
            batch = mask_blocks(vary_camera(clean._replace(labels=labels), strength=1.0), self.masked)
            return batch.join(vary_camera(source.draw(context.half_batch))) if source else batch

        context.fit(
            model,
            draw,
            steps=self.steps,
            rate=self.rate,
            after_step=lambda: follow(teacher.network, model.network, self.decay),
        )
        return teacher
