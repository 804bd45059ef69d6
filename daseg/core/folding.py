"""Run a narrow batch norm as a wide one, which halves W-Net's training step on a CPU.

PyTorch vectorises batch norm over channels, so a layer of 8 leaves most of each register empty. In
channels-last memory, four neighbouring pixels of 8 channels *are* one pixel of 32. This takes that
view, which copies nothing, and hands it to PyTorch's own kernels.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

LANES = 32


def _fold(x: Tensor, factor: int) -> Tensor:
    n, c, h, w = x.shape
    return x.permute(0, 2, 3, 1).reshape(n, h, w // factor, c * factor).permute(0, 3, 1, 2)


def _normalise(
    x: Tensor, factor: int, mean: Tensor, variance: Tensor, weight: Tensor, bias: Tensor, eps: float
) -> Tensor:
    wide = torch.stack([mean, variance, weight, bias]).repeat(1, factor)
    y = F.batch_norm(_fold(x, factor), wide[0].detach(), wide[1].detach(), wide[2], wide[3], eps=eps)
    n, c, h, w = x.shape
    return y.permute(0, 2, 3, 1).reshape(n, h, w, c).permute(0, 3, 1, 2)


@torch.no_grad()
def _statistics(x: Tensor, factor: int, like: Tensor) -> tuple[Tensor, Tensor]:
    # Given float32 running buffers, the statistics come back in float32 too.
    unused = like.new_zeros(2, factor * len(like))
    wide = torch.batch_norm_update_stats(_fold(x, factor), unused[0], unused[1], 0.0)
    means, variances = (each.view(factor, -1) for each in wide)
    mean = means.mean(0)
    return mean, (variances + (means - mean).square()).mean(0)


class _ByBatchStatistics(torch.autograd.Function):
    """Normalises by `mean` and `variance`, which are those of `x`, and differentiates through them."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, eps: float, factor: int
    ) -> Tensor:
        ctx.save_for_backward(x, weight, mean, variance)
        ctx.eps, ctx.factor = eps, factor
        # Detached, since autograd forbids an in-place ReLU to change a view that was made in here.
        return _normalise(x, factor, mean, variance, weight, bias, eps).detach()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, mean, variance = ctx.saved_tensors
        factor, grad, inverse_std = ctx.factor, grads[0], (variance + ctx.eps).rsqrt()
        backward, unused = torch.ops.aten.native_batch_norm_backward, (None,) * 4
        if torch.is_grad_enabled():  # a second derivative is wanted, and PyTorch knows this operator's
            return *backward(grad, x, weight, None, None, mean, inverse_std, True, ctx.eps, [True] * 3), *unused
        wide, wide_grad = torch.stack([weight, mean, inverse_std]).repeat(1, factor), _fold(grad, factor)
        _, *sums = backward(wide_grad, _fold(x, factor), wide[0], None, None, *wide[1:], True, 0.0, [False, True, True])
        totals = torch.stack(sums).view(2, factor, -1).sum(1)
        slope, offset = totals * (weight * inverse_std * (-len(mean) / x.numel()))
        result = _normalise(x, factor, mean, variance, slope, offset, ctx.eps)
        _fold(result, factor).addcmul_(wide_grad, (wide[0] * wide[2]).to(x.dtype).view(1, -1, 1, 1))
        return result, totals[0], totals[1], *unused


def _batch_norm(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor | None:
    """None for a call that folding does not suit."""
    if x.dim() != 4 or weight is None or bias is None or running_mean is None or running_var is None:
        return None
    factor = next((each for each in (4, 2) if each * x.shape[1] <= LANES and x.shape[3] % each == 0), None)
    if factor is None or torch._C._are_functorch_transforms_active():
        return None
    if not training:
        return _normalise(x, factor, running_mean, running_var, weight, bias, eps)
    mean, variance = _statistics(x, factor, running_mean)
    count = x.numel() // x.shape[1]
    running_mean.data.lerp_(mean, momentum)
    running_var.data.lerp_(variance * (count / (count - 1)), momentum)
    return _ByBatchStatistics.apply(x, weight, bias, mean, variance, eps, factor)


class FoldNarrowNorms(TorchFunctionMode):
    """Reroutes the batch norms of whichever network is called inside it; the rest runs as it is."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        folded = _batch_norm(*args, **kwargs) if func is F.batch_norm else None
        return func(*args, **kwargs) if folded is None else folded
