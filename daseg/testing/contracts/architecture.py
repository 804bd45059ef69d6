"""The contract of an architecture."""

from functools import cached_property

import torch

from daseg.core.registry import ARCHITECTURES
from daseg.core.seeds import seed_phase
from daseg.inference.model import Model
from daseg.testing.contracts.base import Contract, require, require_survives_saving, same_weights
from daseg.testing.miniature import FEW_STEPS, phantom_model


class ArchitectureContract(Contract):
    registry, hooks = ARCHITECTURES, ("build",)

    @cached_property
    def trained(self) -> Model:
        return phantom_model(self.name, FEW_STEPS)

    def check_returns_one_tensor_of_logits(self) -> None:
        for classes in (1, 4):
            network = ARCHITECTURES.load(self.name).configure(self.name, {}).build(classes).eval()
            height, width = (-(-side // network.multiple) * network.multiple for side in (33, 71))
            with torch.no_grad():
                logits = network(torch.rand(2, 3, height, width))
            expected, found = (2, classes, height, width), getattr(logits, "shape", type(logits).__name__)
            require(found == expected, f"forward gives {found}, not a tensor of {expected}. Is `multiple` right?")

    def check_trains(self) -> None:
        seed_phase(0, "initial weights")
        start = ARCHITECTURES.load(self.name).configure(self.name, {}).build(1)
        pairs = zip(start.parameters(), self.trained.network.parameters(), strict=True)
        require(not all(torch.equal(before, after) for before, after in pairs), "Training changed no weight.")

    def check_same_seed_gives_same_result(self) -> None:
        require(same_weights(phantom_model(self.name, FEW_STEPS), self.trained), "Two trainings with one seed differ.")

    def check_saves_and_loads(self) -> None:
        require_survives_saving(self.trained)
