"""Run narrow layers as wide ones.

CPU kernels vectorise over channels, so a layer of 8 leaves most of each register empty. In
channels-last memory, four neighbouring pixels of 8 channels *are* one pixel of 32. The functions
here take that view, which copies nothing, and rearrange the weights to give the same result.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

LANES = 32
WORTHWHILE_PIXELS = 2**16
"""Below this, as in a batch of training patches, the extra Python calls cost what folding saves."""


def fold(x: Tensor, factor: int) -> Tensor:
    n, c, h, w = x.shape
    return x.permute(0, 2, 3, 1).reshape(n, h, w // factor, c * factor).permute(0, 3, 1, 2)


def unfold(x: Tensor, factor: int) -> Tensor:
    n, c, h, w = x.shape
    return x.permute(0, 2, 3, 1).reshape(n, h, w * factor, c // factor).permute(0, 3, 1, 2)


def _factor(channels: int, width: int) -> int:
    return next(f for f in (4, 2, 1) if f == 1 or (f * channels <= LANES and width % f == 0))


@cache
def _banded_index(outputs: int, inputs: int, side: int, factor: int) -> Tensor:
    """For each folded weight, its place in the flat kernel; one past the end stands for zero."""
    with torch.inference_mode(False):
        axes = [torch.arange(n) for n in (factor, outputs, side, side, factor, inputs)]
        out_pixel, output, row, block, in_pixel, source = torch.meshgrid(*axes, indexing="ij")
        column = (block - side // 2) * factor + in_pixel - out_pixel + side // 2
        index = ((output * side + row) * side + column) * inputs + source
        return torch.where((column >= 0) & (column < side), index, outputs * inputs * side * side).flatten()


def fold_kernel(weight: Tensor, factor: int) -> Tensor:
    outputs, inputs, side, _ = weight.shape
    flat = F.pad(weight.permute(0, 2, 3, 1).flatten(), (0, 1))
    banded = flat.index_select(0, _banded_index(outputs, inputs, side, factor))
    return banded.view(outputs * factor, side, side, inputs * factor).permute(0, 3, 1, 2)


def _tile(values: Tensor, factor: int) -> Tensor:
    return torch.cat([values] * factor, -1)


def _conv2d(x: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor | None:
    outputs, inputs, side, columns = weight.shape
    factor = _factor(max(outputs, inputs), x.shape[3])
    same_size = ((1, 1), (side // 2, side // 2), (1, 1), 1)
    if factor == 1 or side != columns or side not in (1, 3) or geometry != same_size:
        return None
    bias = None if bias is None else _tile(bias, factor)
    return unfold(F.conv2d(fold(x, factor), fold_kernel(weight, factor), bias, padding=side // 2), factor)


def is_doubling(weight: Tensor, geometry: tuple[Any, ...]) -> bool:
    return weight.shape[2:] == (2, 2) and geometry == ((2, 2), (0, 0), (0, 0), 1, (1, 1))


def as_pointwise(weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """A doubling transposed convolution as a 1×1 one, whose outputs are those of four pixels."""
    return weight.permute(2, 3, 1, 0).reshape(-1, len(weight), 1, 1), None if bias is None else _tile(bias, 4)


def _conv_transpose2d(x: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor | None:
    if not is_doubling(weight, geometry):
        return None
    n, _, h, w = x.shape
    rows = F.conv2d(x, *as_pointwise(weight, bias)).permute(0, 2, 3, 1).reshape(n, h, w, 2, -1).transpose(2, 3)
    return rows.reshape(n, 2 * h, 2 * w, -1).permute(0, 3, 1, 2)


class _BatchStatisticsNorm(torch.autograd.Function):
    """Batch norm of a folded input in training mode, with the statistics of its columns pooled again.

    It returns no view, which autograd would forbid an in-place ReLU to change.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, eps: float, factor: int) -> tuple[Tensor, ...]:
        # Given float32 running buffers, the statistics come back in float32 too.
        unused = weight.new_zeros(2, x.shape[1])
        means, variances = (s.view(factor, -1) for s in torch.batch_norm_update_stats(x, unused[0], unused[1], 0.0))
        mean = means.mean(0)
        variance = (variances + (means - mean).square()).mean(0)
        wide_mean, wide_variance, weight, bias = _tile(torch.stack([mean, variance, weight, bias]), factor)
        ctx.save_for_backward(x, weight, wide_mean, wide_variance)
        ctx.factor, ctx.eps = factor, eps
        ctx.mark_non_differentiable(mean, variance)
        y = torch.native_batch_norm(x, weight, bias, wide_mean, wide_variance, False, 0.0, eps)[0]
        return y, mean, variance

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, mean, variance = ctx.saved_tensors
        inverse_std = (variance + ctx.eps).rsqrt()
        factor, grad = ctx.factor, grads[0].contiguous(memory_format=torch.channels_last)
        _, *sums = torch.ops.aten.native_batch_norm_backward(
            grad, x, weight, None, None, mean, inverse_std, True, 0.0, [False, True, True]
        )
        totals = torch.stack(sums).view(2, factor, -1).sum(1)
        gain = weight * inverse_std
        slope, offset = _tile(totals, factor) * gain / (-x.numel() / totals.shape[1])
        through_statistics = torch.native_batch_norm(x, slope, offset, mean, variance, False, 0.0, ctx.eps)[0]
        result = through_statistics.addcmul_(grad, gain.to(x.dtype).view(1, -1, 1, 1))
        return result, totals[0], totals[1], None, None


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
    factor = _factor(x.shape[1], x.shape[3])
    if factor == 1 or weight is None or bias is None or running_mean is None or running_var is None:
        return None
    if not training:
        mean, variance, weight, bias = (_tile(v, factor) for v in (running_mean, running_var, weight, bias))
        return unfold(F.batch_norm(fold(x, factor), mean, variance, weight, bias, eps=eps), factor)
    y, mean, variance = _BatchStatisticsNorm.apply(fold(x, factor), weight, bias, eps, factor)
    count = x.numel() // x.shape[1]
    running_mean.lerp_(mean, momentum)
    running_var.lerp_(variance * (count / (count - 1)), momentum)
    return unfold(y, factor)


_Routes = dict[object, Callable[..., Tensor | None]]
_NORM_ROUTES: _Routes = {F.batch_norm: _batch_norm}
_ALL_ROUTES: _Routes = {**_NORM_ROUTES, F.conv2d: _conv2d, F.conv_transpose2d: _conv_transpose2d}


class FoldNarrowLayers(TorchFunctionMode):
    """Reroutes the layers of whichever network is called inside it; the rest run as they are.

    A folded convolution multiplies by many zeros, which pays only on bfloat16 matrix units.
    """

    def __init__(self, convolutions: bool) -> None:
        super().__init__()
        self.routes = _ALL_ROUTES if convolutions else _NORM_ROUTES

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        route = self.routes.get(func)
        # nn.Conv2d passes everything by position; other spellings are left alone.
        usual_call = route is _batch_norm or (len(args) >= 7 and not kwargs)
        if route and usual_call and args[0].dim() == 4 and (result := route(*args, **kwargs)) is not None:
            return result
        return func(*args, **kwargs)
