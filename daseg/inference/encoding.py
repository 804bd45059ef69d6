"""How pixels are presented to a network."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

Encoding = Literal["rgb", "contrast"]

_BLOCK = 8
_SIGMA_IN_BLOCKS = 2.5
_DARK = 0.04
_SPREAD = 0.3
_LIMIT = 4.0


def encode(images: Tensor, fov: Tensor, encoding: Encoding) -> Tensor:
    """An image or crops of one, (N, 3, H, W) in 0..1, with their FOV (N, 1, H, W), to the network's input."""
    return local_contrast(images, fov) if encoding == "contrast" else images


def local_contrast(images: Tensor, fov: Tensor) -> Tensor:
    """Each pixel against its neighbourhood, scaled by the green channel's typical contrast.

    This removes what a camera and its flash add (tint, vignetting, exposure, haze) and keeps what
    a vessel is: a relative darkening. It is zero outside the FOV.
    """
    background = local_mean(images, fov)
    # All channels are measured against green: blue is often nearly black, and its own ratio would be noise.
    contrast = (images - background) * (fov / (background[:, 1:2] + _DARK))
    typical = contrast[:, 1].abs().sum() / fov.sum().clamp_min(1)
    return (contrast * (_SPREAD / (typical + 0.005))).clamp(-_LIMIT, _LIMIT)


def local_mean(images: Tensor, fov: Tensor) -> Tensor:
    """A Gaussian mean over the FOV's pixels alone, computed on a coarse grid."""
    masked = F.pad(torch.cat([images * fov, fov], 1), (0, _BLOCK - 1, 0, _BLOCK - 1))
    coarse = F.avg_pool2d(masked, _BLOCK)
    taps = torch.exp(-0.5 * (torch.arange(-7, 8, device=images.device) / _SIGMA_IN_BLOCKS) ** 2).repeat(4, 1)
    coarse = F.conv2d(coarse, taps.view(4, 1, 1, -1), padding=(0, 7), groups=4)
    coarse = F.conv2d(coarse, taps.view(4, 1, -1, 1), padding=(7, 0), groups=4)
    mean = coarse[:, :3] / coarse[:, 3:].clamp_min(1e-6)
    return _from_blocks(mean, images, "bilinear")


def _from_blocks(blocks: Tensor, like: Tensor, mode: str) -> Tensor:
    pixels = F.interpolate(blocks, scale_factor=float(_BLOCK), mode=mode)
    return pixels.narrow(2, 0, like.shape[2]).narrow(3, 0, like.shape[3])


def without_blanks(maps: Tensor, images: Tensor, fov: Tensor, encoding: Encoding) -> Tensor:
    """Probabilities (N, classes, H, W), set to background in blocks where the picture is one exact colour.

    In local contrast, a burnt-out or blanked area looks like the outside of the FOV, where a network
    is not trained and may predict anything.
    """
    if encoding != "contrast":
        return maps
    coded = images[:, :1] + 256 * images[:, 1:2] + 7 * images[:, 2:]
    # Outside the FOV nothing equals its neighbour, so that the rim is left alone.
    coded = F.pad(torch.where(fov > 0, coded, torch.nan), (0, _BLOCK, 0, _BLOCK), mode="replicate")
    same = (coded[..., :-1, :-1] == coded[..., 1:, :-1]) & (coded[..., :-1, :-1] == coded[..., :-1, 1:])
    blank = _from_blocks((F.avg_pool2d(same.float(), _BLOCK) > 0.999).float(), images, "nearest")
    kept = maps * (1 - blank)
    return kept if maps.shape[1] == 1 else torch.cat([kept[:, :1] + blank, kept[:, 1:]], 1)
