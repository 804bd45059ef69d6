"""Adaptive batch normalisation: Li et al., arXiv:1603.04779 (2016).

Departures: the target's statistics are measured on patches, as the source's were.
"""

import torch
from pydantic import Field
from torch import Tensor

from daseg.architectures.base import Network
from daseg.core.device import tuned
from daseg.inference.model import Model
from daseg.methods.base import Method
from daseg.methods.context import IMAGES, Context
from daseg.training.patches import Patches


def statistics(network: Network) -> list[tuple[Tensor, Tensor]]:
    pairs = [(norm.running_mean, norm.running_var) for norm in network.batch_norms()]
    return [(mean, variance) for mean, variance in pairs if mean is not None and variance is not None]


@torch.no_grad()
def mix_in_statistics(network: Network, patches: Patches, batch: int, batches: int, share: float) -> None:
    """Move batch norm's statistics `share` of the way to those of `patches`."""
    before = [(mean.clone(), variance.clone()) for mean, variance in statistics(network)]
    momenta = {norm: norm.momentum for norm in network.batch_norms()}
    network.eval()
    for step in range(batches):
        for norm in momenta:
            norm.train().momentum = 1 / (step + 1)  # a plain mean of the batches
        images = patches.draw(batch).images
        with tuned(images.device):
            network(images)
    for norm, momentum in momenta.items():
        norm.eval().momentum = momentum
    for (mean, variance), (source_mean, source_variance) in zip(statistics(network), before, strict=True):
        mean.lerp_(source_mean, 1 - share)
        variance.lerp_(source_variance, 1 - share)


class AdaBN(Method):
    """Replace the source's batch-norm statistics with the target's."""

    share: float = Field(1.0, ge=0, le=1)
    """Of the target's statistics. The rest stays the source's."""
    batches: int = Field(20, ge=1)
    """Batches measured."""
    images: int = Field(IMAGES, ge=1)
    """Target images that they are drawn from, at most."""

    needs_batch_norm = True

    def adapt(self, model: Model, context: Context) -> Model:
        mix_in_statistics(
            model.network, context.target_patches(model, self.images), 4 * context.batch, self.batches, self.share
        )
        return model
