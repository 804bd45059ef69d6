"""Probabilities from the working scale to native resolution."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

_STRIP_PIXELS = 2**22


def resample(maps: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Bicubic resizing of probabilities (classes, h, w), all at once."""
    return maps if maps.shape[1:] == shape else F.interpolate(maps[None], shape, mode="bicubic")[0].clamp_(0, 1)


def native_strips(maps: np.ndarray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """(classes, h, w) resized bicubically to `shape`, a band of rows at a time."""
    height, width = shape
    if maps.shape[2] > width:
        # Pillow would blur when shrinking, and labels are drawn at pixel centres, not averaged over pixels.
        yield resample(torch.from_numpy(maps), shape).numpy()
        return
    pictures, rows, zoom = (
        [Image.fromarray(each) for each in maps],
        max(1, _STRIP_PIXELS // width),
        maps.shape[1] / height,
    )
    for top in range(0, height, rows):
        bottom = min(height, top + rows)
        box = (0, top * zoom, maps.shape[2], min(maps.shape[1], bottom * zoom))
        strip = np.stack(
            [np.asarray(each.resize((width, bottom - top), Image.Resampling.BICUBIC, box)) for each in pictures]
        )
        yield strip.clip(0, 1, out=strip)


def to_native(maps: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    result, top = np.empty((len(maps), *shape), np.float32), 0
    for strip in native_strips(maps, shape):
        result[:, top : top + strip.shape[1]] = strip
        top += strip.shape[1]
    return result
