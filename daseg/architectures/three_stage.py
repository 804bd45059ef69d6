"""The three-stage model of Yan, Yang and Cheng, IEEE JBHI 23(4) (2019).

The paper gives its layers only as a figure, so these are a reconstruction of what its text fixes:
the green channel as input, one pooling for thick vessels and several for thin ones, the other
class's pixels ignored, and the three networks trained in turn.

Soft pseudo-labels have no thick and thin parts. Adaptation therefore trains all three networks
together, end to end, on the fused output.
"""

from collections.abc import Iterator

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from daseg.architectures.base import Architecture, Network
from daseg.architectures.batch import Batch
from daseg.architectures.blocks import Unit
from daseg.architectures.losses import cross_entropy, to_probabilities
from daseg.architectures.unet import UNet
from daseg.images.labels import any_vessel
from daseg.images.vessels import thin_vessels


class Fusion(nn.Module):
    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(Unit(2 * classes, width), Unit(width, width), Unit(width, width))
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.body(x))


class ThreeStageNet(Network):
    stages = ("thick", "thin", "fusion")

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.thick = UNet(1, classes, levels=2, width=2 * width)
        self.thin = UNet(1 + classes, classes, levels=4, width=width)
        self.fusion = Fusion(classes, 2 * width)
        self.multiple = self.thin.multiple
        self.reach = self.thick.reach + self.thin.reach + 3

    def _logits(self, images: Tensor, trained: str | None = None) -> dict[str, Tensor]:
        """Up to the stage being trained, with those before it frozen."""
        green = images[:, 1:2]
        logits: dict[str, Tensor] = {}
        for stage in self.stages:
            earlier = [to_probabilities(each) for each in logits.values()]
            network, frozen = self.get_submodule(stage), trained not in (None, stage)
            if frozen and network.training:
                network.eval()
            with torch.set_grad_enabled(torch.is_grad_enabled() and not frozen):
                logits[stage] = network(torch.cat(earlier if stage == "fusion" else [green, *earlier], 1))
            if stage == trained:
                break
        return logits

    def forward(self, images: Tensor, stage: str | None = None) -> Tensor:
        return self._logits(images, stage)[stage or "fusion"]

    def feature_layers(self) -> dict[str, nn.Module]:
        return {"early": self.thick.down[0], "deep": self.thin.down[-1], "late": self.fusion.body}

    def inner_maps(self, images: Tensor) -> dict[str, Tensor]:
        return self._logits(images)

    def stage_labels(self, labels: np.ndarray) -> np.ndarray:
        vessels = any_vessel(labels)
        thin = thin_vessels(vessels)
        return np.concatenate([labels, [thin, vessels & ~thin]])

    def stage_parameters(self, stage: str | None) -> Iterator[nn.Parameter]:
        return self.get_submodule(stage or "").parameters()

    def loss(self, batch: Batch, stage: str | None = None) -> Tensor:
        if stage is None:
            return super().loss(batch)
        labels, thin, thick = batch.labels[:, :-2], batch.labels[:, -2:-1], batch.labels[:, -1:]
        ignored = {"thick": thin, "thin": thick, "fusion": torch.zeros_like(thin)}[stage]
        # Resampling leaves a faint rim around an ignored vessel, which must not be learnt as background either.
        return cross_entropy(self(batch.images, stage), labels, batch.weights * (ignored < 0.05))


class ThreeStage(Architecture):
    """Thick-vessel, thin-vessel and fusion networks, trained in turn (Yan et al. 2019; a reconstruction)."""

    width: int = Field(8, ge=1)
    """The thin network's channels at full resolution. The others have twice as many."""

    def build(self, classes: int) -> Network:
        return ThreeStageNet(classes, self.width)
