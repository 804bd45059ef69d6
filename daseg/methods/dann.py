"""Domain-adversarial training: Ganin et al., JMLR 17 (2016).

Departures: it starts from the trained source model, and uses Adam. The classifier judges each place of a feature
map, not the whole picture, and the reversed gradient rises to a tenth, since a loss over pixels is that much smaller.
"""

import math
from typing import Literal

import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from daseg import Batch, Context, Method, Model, vary_camera


def reversed_gradient(features: Tensor, strength: float) -> Tensor:
    """The same values, through which the gradient flows back times `-strength`."""
    return features.detach() - strength * (features - features.detach())


class Dann(Method):
    """Make the features useless to a domain classifier, through a reversed gradient."""

    weight: float = Field(0.1, ge=0)
    """What the reversed gradient's strength rises to."""
    depth: Literal["early", "deep", "late"] = "deep"
    """The features that the classifier reads."""
    steps: int = Field(400, ge=1)
    """Steps of adaptation."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate, of both networks."""

    needs_source = needs_features = True

    def adapt(self, model: Model, context: Context) -> Model:
        network, source, target = model.network, context.source_patches(model), context.target_patches(model)
        channels = network.feature_channels()[self.depth]
        classifier = nn.Sequential(nn.Conv2d(channels, 64, 1), nn.ReLU(), nn.Conv2d(64, 1, 1)).to(network.device)

        def draw() -> Batch:
            return vary_camera(source.draw(context.half_batch).join(target.draw(context.half_batch)))

        def loss(batch: Batch) -> dict[str, Tensor]:
            with network.record_features() as features:
                segmentation = network.loss(batch)
            strength = self.weight * math.tanh(5 * context.progress)
            verdicts = classifier(reversed_gradient(features[self.depth], strength)).float()
            truth = batch.from_target.float().view(-1, 1, 1, 1).expand_as(verdicts)
            return {"segmentation": segmentation, "domain": F.binary_cross_entropy_with_logits(verdicts, truth)}

        parameters = [*network.parameters(), *classifier.parameters()]
        return context.fit(model, draw, steps=self.steps, rate=self.rate, loss=loss, parameters=parameters)
