"""How long to train, and at what rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

MakeOptimizer = Callable[..., torch.optim.Optimizer]


@dataclass(frozen=True)
class Schedule:
    """How long a phase lasts, and how its gradients are applied."""

    steps: int
    rate: Callable[[int], float]
    """The learning rate at each step."""
    muon: bool = False
    """Muon for the convolution kernels, in place of Adam."""
    weight_decay: float = 0.0
    """Muon's."""
    cycle: int | None = None
    """Steps between two judgements of the network."""
    optimizer: MakeOptimizer | None = None
    """In place of Adam and Muon. It is called with a list of parameters and `lr=`, as `torch.optim.SGD` is."""

    def ends_cycle(self, step: int) -> bool:
        return self.cycle is not None and ((step + 1) % self.cycle == 0 or step + 1 == self.steps)


def trapezoid(peak: float, steps: int) -> Callable[[int], float]:
    """Up over the first 3% of the steps, and down to zero over the last 70%."""
    return lambda step: peak * min((step + 1) / (0.03 * steps), 1, (1 - step / steps) / 0.7)


def cosine_restarts(peak: float, floor: float, cycle: int) -> Callable[[int], float]:
    return lambda step: floor + (peak - floor) * (1 + math.cos(math.pi * (step % cycle) / cycle)) / 2


def tenth_every(start: float, every: int) -> Callable[[int], float]:
    return lambda step: start / 10 ** (step // every)
