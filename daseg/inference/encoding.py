"""How pixels are presented to a network."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

Encoding = Literal["rgb", "contrast"]

NEIGHBOURHOOD = 20
"""The σ, in working pixels, of the Gaussian that local contrast is measured against."""
CONTRAST_LIMIT = 4.0
_BLOCK = 8
_TAPS = 7
_DARK = 0.04
_SPREAD = 0.3
_FLAT = 0.005


def to_tensors(pixels: np.ndarray, fov: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    """uint8 (N, H, W, 3) and bool (N, H, W) as `encode` takes them."""
    images = torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2).contiguous()
    return images / 255, torch.from_numpy(fov).to(device)[:, None].float()


def encode(images: Tensor, fov: Tensor, encoding: Encoding) -> Tensor:
    """An image or crops of one, (N, 3, H, W) in 0..1, with their FOV (N, 1, H, W), to the network's input."""
    return local_contrast(images, fov) if encoding == "contrast" else images


def local_contrast(images: Tensor, fov: Tensor) -> Tensor:
    """Each pixel against its neighbourhood, scaled by the green channel's typical contrast.

    This removes what a camera and its flash add (tint, vignetting, exposure, haze) and keeps what
    a vessel is: a relative darkening. It is zero outside the FOV.
    """
    contrast = _relative(images, local_mean(images, fov), fov)
    return _scaled(contrast, _typical(contrast, fov))


def _relative(images: Tensor, background: Tensor, fov: Tensor) -> Tensor:
    # All channels are measured against green: blue is often nearly black, and its own ratio would be noise.
    return (images - background) * (fov / (background[:, 1:2] + _DARK))


def _typical(contrast: Tensor, fov: Tensor) -> Tensor:
    return contrast[:, 1].abs().sum() / fov.sum().clamp_min(1)


def _scaled(contrast: Tensor, typical: Tensor) -> Tensor:
    return (contrast * (_SPREAD / (typical + _FLAT))).clamp(-CONTRAST_LIMIT, CONTRAST_LIMIT)


def light_of(images: Tensor, fov: Tensor) -> Tensor:
    """What `local_contrast` removes, as (N, 4, H, W): the neighbourhood's colour, and the typical contrast."""
    background = local_mean(images, fov)
    return torch.cat([background, _typical(_relative(images, background, fov), fov).expand_as(fov)], 1)


def changed_in_rgb(
    encoded: Tensor, fov: Tensor, light: Tensor, change: Callable[[Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """Patches of local contrast, and their light, as if each one's whole photograph had been changed alike."""
    background, typical, fov = light[:, :3], light[:, 3:], (fov > 0).float()
    contrast = encoded * ((typical + _FLAT) / _SPREAD)
    before = (background + contrast * (background[:, 1:2] + _DARK)).clamp(0, 1) * fov
    after = change(before.clone())
    # A patch is too small to measure either afresh, but it tells by how much they change.
    slope = _slope(before, after, fov)
    background = slope * background + local_mean(after - slope * before, fov)
    changed = _relative(after, background, fov)
    old, new = (each[:, 1:2].abs().mean((2, 3), keepdim=True) + 1e-6 for each in (contrast, changed))
    typical = typical * (new / old)
    return _scaled(changed, typical), torch.cat([background, typical], 1)


def _slope(x: Tensor, y: Tensor, fov: Tensor) -> Tensor:
    """Of the line that best gives `y` from `x` inside the FOV, for each patch and channel. 1 where `x` is flat."""
    area = fov.sum((2, 3), keepdim=True).clamp_min(1)
    centred = (x - (x * fov).sum((2, 3), keepdim=True) / area) * fov
    covariance, variance = ((centred * each).sum((2, 3), keepdim=True) / area + 1e-7 for each in (y, centred))
    return covariance / variance


def local_mean(images: Tensor, fov: Tensor) -> Tensor:
    """A Gaussian mean over the FOV's pixels alone, computed on a coarse grid."""
    masked = F.pad(torch.cat([images * fov, fov], 1), (0, _BLOCK - 1, 0, _BLOCK - 1))
    coarse = F.avg_pool2d(masked, _BLOCK)
    coarse = _gaussian(coarse.shape[2], images.device) @ coarse @ _gaussian(coarse.shape[3], images.device)
    mean = coarse[:, :3] / coarse[:, 3:].clamp_min(1e-6)
    enlarged = F.interpolate(mean.contiguous(), scale_factor=float(_BLOCK), mode="bilinear")
    return enlarged.narrow(2, 0, images.shape[2]).narrow(3, 0, images.shape[3])


def _gaussian(blocks: int, device: torch.device) -> Tensor:
    """The filter as a matrix. A convolution would be compiled anew for each size of picture."""
    places = torch.arange(blocks, device=device)
    apart = (places - places[:, None]).abs()
    return torch.exp(-0.5 * (apart * _BLOCK / NEIGHBOURHOOD) ** 2) * (apart <= _TAPS)
