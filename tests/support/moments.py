"""Methods that each use one part of the contract, named in tests as `tests.support.moments:Class`."""

import torch
from torch import nn

from daseg import Method


class StartsAlike(Method):
    """From the first step, with a loss of `factor` times the plain one."""

    factor: float = 1.0

    def change_training(self, model, phase, context):
        return phase.replace(loss=lambda batch: {"scaled": self.factor * phase.loss(batch)})


class _PerDomain(nn.Module):
    def __init__(self, norm):
        super().__init__()
        self.source, self.target = norm, nn.BatchNorm2d(norm.num_features)

    def forward(self, x):
        return self.target(x)


class AddsModules(Method):
    """An adapter, a norm for the target, and a hook that holds on to its module."""

    steps: int = 3

    def add_modules(self, network):
        channels = network.feature_channels()["deep"]
        network.attach("adapter", nn.Conv2d(channels, channels, 1), at="deep")
        unit = network.refine.up[0].bridge
        unit.norm = _PerDomain(unit.norm)
        network.tint = tint = nn.Conv2d(3, 3, 1)
        network.register_forward_pre_hook(lambda _, inputs: (inputs[0] + tint(inputs[0]), *inputs[1:]))

    def adapt(self, model, context):
        target = context.target_patches(model, pseudolabels=True)
        return context.fit(model, lambda: target.draw(2), steps=self.steps, rate=1e-2)


class SetsThreshold(Method):
    threshold: float = 0.3

    def adapt(self, model, context):
        return model.with_settings(threshold=self.threshold)


class SetsThresholdOnSource(Method):
    def train_source(self, model, context):
        return model.with_settings(threshold=0.3)


class Drifts(Method):
    """Online, each photograph raises the logits a little further."""

    episodic: bool = False
    threshold: float | None = None

    def adapt_online(self, model):
        def step(photograph):
            with torch.no_grad():
                model.network.refine.head.bias += 0.1 + 0.1 * torch.rand(())
            return model.with_settings(threshold=self.threshold) if self.threshold else model

        return step
