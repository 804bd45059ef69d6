"""Layers that take the fastest path the machine has. Any architecture can be built from them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from daseg.core import kernel
from daseg.core.folding import as_pointwise, is_doubling


def convolve(
    x: Tensor, conv: nn.Conv2d, norm: nn.BatchNorm2d | None = None, relu: bool = False, residual: Tensor | None = None
) -> Tensor:
    """`norm(relu(conv(x))) + residual`, leaving out what is not given."""
    if (norm is not None or not relu) and kernel.accepts(x, conv, norm):
        return kernel.layer(x, conv.weight, conv.bias, norm, relu, residual)
    y = conv(x).relu_() if relu else conv(x)
    y = y if norm is None else norm(y)
    return y if residual is None else y + residual


def halve(x: Tensor) -> Tensor:
    """2×2 max-pooling."""
    return (
        kernel.Halve.apply(x) if kernel.is_active(x) and x.shape[2] % 2 == x.shape[3] % 2 == 0 else F.max_pool2d(x, 2)
    )


def enlarge_beside(x: Tensor, conv: nn.ConvTranspose2d, skip: Tensor) -> Tensor:
    """`conv(x)` and `skip`, concatenated."""
    geometry = (conv.stride, conv.padding, conv.output_padding, conv.groups, conv.dilation)
    fused = kernel.is_active(x) and kernel.is_plain(conv, nn.ConvTranspose2d) and is_doubling(conv.weight, geometry)
    if fused and skip.shape == (x.shape[0], conv.out_channels, 2 * x.shape[2], 2 * x.shape[3]):
        return kernel.Join.apply(kernel.layer(x, *as_pointwise(conv.weight, conv.bias)), skip)
    return torch.cat([conv(x), skip], 1)
