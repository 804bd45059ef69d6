"""Soft clDice: Shit et al., CVPR 2021.

Departures: it is mixed with the architecture's own loss, not with soft Dice. Arteries and veins share one skeleton.
"""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from daseg import Batch, Context, Method, Model, Phase, every_class, to_probabilities


def eroded(maps: Tensor) -> Tensor:
    """The least of each pixel and its four neighbours."""
    wide = F.pad(maps, (1, 1, 1, 1), value=1.0)
    down, across = wide[..., :-2, 1:-1].minimum(wide[..., 2:, 1:-1]), wide[..., 1:-1, :-2].minimum(wide[..., 1:-1, 2:])
    return maps.minimum(down).minimum(across)


def soft_skeleton(maps: Tensor, erosions: int) -> Tensor:
    """What opening removes, gathered over ever thinner versions of the vessels."""
    skeleton = torch.zeros_like(maps)
    for _ in range(erosions + 1):
        thinner = eroded(maps)
        ridge = (maps - F.max_pool2d(thinner, 3, 1, 1)).relu()
        skeleton, maps = skeleton + ridge * (1 - skeleton), thinner
    return skeleton


def soft_cl_dice(predicted: Tensor, labels: Tensor, erosions: int) -> Tensor:
    ours, theirs = soft_skeleton(predicted, erosions), soft_skeleton(labels, erosions)
    precision = ((ours * labels).sum() + 1) / (ours.sum() + 1)
    sensitivity = ((theirs * predicted).sum() + 1) / (theirs.sum() + 1)
    return 2 * precision * sensitivity / (precision + sensitivity)


class ClDice(Method):
    """Train the source model, from its first step, to keep the vessels' centrelines."""

    weight: float = Field(0.2, ge=0, le=1)
    """Of the clDice term. The architecture's own loss gets the rest."""
    erosions: int = Field(5, ge=1)
    """At least the radius of the widest vessels, in working pixels."""

    needs_features = True

    def change_training(self, model: Model, phase: Phase, context: Context) -> Phase:
        def loss(batch: Batch) -> dict[str, Tensor]:
            with model.network.record_features() as features:
                terms = {name: (1 - self.weight) * term for name, term in phase.terms(batch).items()}
            maps = (to_probabilities(features["logits"]), batch.labels)
            predicted, labels = ((1 - every_class(each)[:, :1]) * (batch.weights > 0) for each in maps)
            return terms | {"cldice": self.weight * (1 - soft_cl_dice(predicted, labels, self.erosions))}

        return phase.replace(loss=loss)
