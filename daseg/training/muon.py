"""Muon (Jordan et al. 2024) for convolution kernels, beside AdamW for everything else.

`torch.optim.Muon` takes matrices only, and treats them one by one. These networks have forty tiny
kernels, so the calls would cost more than the arithmetic: here they go through as one batch.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of a batch of wide matrices toward 1, by Newton-Schulz iteration."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Steps are scaled to the size of Adam's, so that both can share a learning rate."""

    def __init__(self, kernels: Iterable[nn.Parameter], weight_decay: float, momentum: float = 0.9) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_rows = defaultdict(list)
        for kernel in group["params"]:
            if kernel.grad is not None:
                by_rows[len(kernel)].append(kernel)
        for rows, kernels in by_rows.items():
            # Zero columns, which pad the narrower kernels, stay zero and change nothing.
            columns = [kernel.grad.permute(0, 2, 3, 1).reshape(rows, -1).T for kernel in kernels]
            gradients = pad_sequence(columns, batch_first=True).mT
            velocity = self.state[kernels[0]].setdefault("velocity", torch.zeros_like(gradients))
            velocity.lerp_(gradients, 1 - group["momentum"])
            directions = orthogonalise(gradients.lerp(velocity, group["momentum"]))
            torch._foreach_mul_(kernels, 1 - group["lr"] * group["weight_decay"])
            for kernel, direction in zip(kernels, directions, strict=True):
                view, width = kernel.permute(0, 2, 3, 1), kernel.numel() // rows
                view.sub_(direction[:, :width].view(view.shape), alpha=0.2 * group["lr"] * max(rows, width) ** 0.5)
