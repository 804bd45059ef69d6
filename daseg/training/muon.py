"""Muon (Jordan et al. 2024) for convolution kernels, beside AdamW for everything else.

`torch.optim.Muon` takes matrices only, and treats them one by one. These networks have forty tiny
kernels, so the calls would cost more than the arithmetic: here they go through as one batch.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from daseg.core.device import PRECISIONS, precision_of


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of a batch of wide matrices toward 1, by Newton-Schulz iteration."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.to(PRECISIONS[precision_of(x.device)])  # the iteration is rough by design, so bfloat16 will do
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x


class _Stack:
    """Kernels with equally many outputs, as one batch of matrices. Zero columns pad the narrower ones."""

    def __init__(self, kernels: list[Tensor]) -> None:
        rows, widths = len(kernels[0]), [kernel[0].numel() for kernel in kernels]
        self.kernels = kernels
        self.matrices = kernels[0].new_zeros(len(kernels), rows, max(widths))
        self.views = [
            matrix[:, :width].view(kernel.permute(0, 2, 3, 1).shape).permute(0, 3, 1, 2)
            for matrix, width, kernel in zip(self.matrices, widths, kernels, strict=True)
        ]
        # The size of Adam's steps, so that both can share a learning rate.
        self.scales = self.matrices.new_tensor([0.2 * max(rows, width) ** 0.5 for width in widths]).view(-1, 1, 1)


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[nn.Parameter], weight_decay: float, momentum: float = 0.9) -> None:
        super().__init__(kernels, {"lr": 1.0, "weight_decay": weight_decay, "momentum": momentum})
        by_rows = defaultdict(list)
        for kernel in self.param_groups[0]["params"]:
            by_rows[len(kernel)].append(kernel)
        self._stacks = [_Stack(kernels) for kernels in by_rows.values()]

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for stack in self._stacks:
            gradients = [torch.zeros_like(kernel) if kernel.grad is None else kernel.grad for kernel in stack.kernels]
            torch._foreach_copy_(stack.views, gradients)
            velocity = self.state[stack.kernels[0]].setdefault("velocity", torch.zeros_like(stack.matrices))
            velocity.lerp_(stack.matrices, 1 - group["momentum"])
            torch.mul(orthogonalise(stack.matrices.lerp(velocity, group["momentum"])), stack.scales, out=stack.matrices)
            torch._foreach_add_(stack.views, stack.kernels, alpha=group["weight_decay"])
            torch._foreach_add_(stack.kernels, stack.views, alpha=-group["lr"])
