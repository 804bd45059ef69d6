"""ADVENT: Vu et al., CVPR 2019.

Departures: it starts from the trained source model, aligns the final output only, and has a
discriminator of three narrow layers, to suit small patches.
"""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from daseg.architectures.batch import Batch
from daseg.architectures.losses import entropy_terms
from daseg.inference.model import Model
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.training.augment import vary_camera

SOURCE, TARGET = 0.0, 1.0


def make_discriminator(classes: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(max(2, classes), 16, 4, 2, 1), nn.LeakyReLU(0.2)),
        *(nn.Conv2d(16, 32, 4, 2, 1), nn.LeakyReLU(0.2)),
        nn.Conv2d(32, 1, 4, 2, 1),
    )


def domain_loss(discriminator: nn.Module, maps: Tensor, domain: float) -> Tensor:
    verdict = discriminator(maps).float()
    return F.binary_cross_entropy_with_logits(verdict, torch.full_like(verdict, domain))


def adversarial_losses(discriminator: nn.Module, source_maps: Tensor, target_maps: Tensor) -> tuple[Tensor, Tensor]:
    """Fooling, whose gradient reaches the segmenter alone; and telling apart, whose reaches the discriminator alone."""
    fooling = domain_loss(discriminator.requires_grad_(False), target_maps, SOURCE)
    discriminator.requires_grad_(True)
    telling = domain_loss(discriminator, source_maps.detach(), SOURCE) + domain_loss(
        discriminator, target_maps.detach(), TARGET
    )
    return fooling, telling / 2


class Advent(Method):
    """Make the target's entropy maps pass for the source's before a discriminator."""

    weight: float = Field(1e-3, ge=0)
    """Of the adversarial loss."""
    steps: int = Field(400, ge=1)
    """Steps of adaptation."""
    rate: float = Field(5e-4, gt=0)
    """Peak learning rate, of both networks."""

    needs_source = needs_features = True

    def adapt(self, model: Model, context: Context) -> Model:
        network, half = model.network, context.half_batch
        source, target = context.source_patches(model), context.target_patches(model)
        discriminator = make_discriminator(model.task.classes).to(network.device)

        def draw() -> Batch:
            return vary_camera(source.draw(half).join(target.draw(half)))

        def loss(batch: Batch) -> dict[str, Tensor]:
            # A pass for each domain, as in the paper, so that batch norm does not mix them.
            ours, theirs = batch.select(slice(half)), batch.select(slice(half, None))
            with network.record_features() as features:
                segmentation = network.loss(ours)
            maps = entropy_terms(features["logits"]) * ours.fov, entropy_terms(network(theirs.images)) * theirs.fov
            fooling, telling = adversarial_losses(discriminator, *maps)
            return {"segmentation": segmentation, "fooling": self.weight * fooling, "telling": telling}

        parameters = [*network.parameters(), *discriminator.parameters()]
        return context.fit(model, draw, steps=self.steps, rate=self.rate, loss=loss, parameters=parameters)
