"""From probabilities (classes, H, W) to classes."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from daseg.core.tasks import ARTERY, BACKGROUND, UNCERTAIN, VEIN

if TYPE_CHECKING:
    from torch import Tensor  # scoring another tool's maps needs no torch

Maps = TypeVar("Maps", np.ndarray, "Tensor")


def vessel_map(maps: Maps) -> Maps:
    """(..., classes, H, W) to the probability (..., H, W) of any class but background."""
    return maps[..., 0, :, :] if maps.shape[-3] == 1 else 1 - maps[..., BACKGROUND, :, :]


def decide(maps: np.ndarray, threshold: float) -> np.ndarray:
    """0 or 1 by the threshold; or the likeliest of background, artery and vein, which share the uncertain."""
    if len(maps) == 1:
        return (maps[0] >= threshold).view(np.uint8)
    is_vessel = np.maximum(maps[ARTERY], maps[VEIN]) + maps[UNCERTAIN] / 2 > maps[BACKGROUND]
    return np.where(maps[ARTERY] > maps[VEIN], np.uint8(ARTERY), np.uint8(VEIN)) * is_vessel
