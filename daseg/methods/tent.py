"""Tent: Wang et al., ICLR 2021.

Departures: it adapts once, offline, on patches of the whole target, not on each test batch; and it
predicts with the running statistics gathered meanwhile, so that one image needs no batch around it.
"""

import torch
from pydantic import Field
from torch import Tensor

from daseg.architectures.base import Batch, to_probabilities, weighted_mean
from daseg.inference.model import Model
from daseg.methods.base import Method
from daseg.methods.context import Context


def entropy_terms(logits: Tensor) -> Tensor:
    """-p·log p for each class, background included: (N, 2 or more, H, W)."""
    p = to_probabilities(logits)
    p = torch.cat([p, 1 - p], 1) if p.shape[1] == 1 else p
    return -p * p.clamp_min(1e-7).log()


class Tent(Method):
    """Minimise prediction entropy on the target, through batch norm's affine weights alone."""

    steps: int = Field(100, ge=1)
    """Steps of adaptation."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate."""

    needs_batch_norm = True

    def adapt(self, model: Model, context: Context) -> Model:
        network, target = model.network.requires_grad_(False), context.target_patches(model)
        affine = [parameter for norm in network.batch_norms() for parameter in norm.requires_grad_().parameters()]

        def entropy(batch: Batch) -> Tensor:
            return weighted_mean(entropy_terms(network(batch.images)).sum(1, keepdim=True), batch.weights)

        return context.fit(
            model,
            lambda: target.draw(2 * context.batch),
            steps=self.steps,
            rate=self.rate,
            loss=entropy,
            parameters=affine,
        )
