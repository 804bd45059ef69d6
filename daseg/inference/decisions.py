"""From probabilities (classes, H, W) to classes."""

import numpy as np

from daseg.tasks import ARTERY, BACKGROUND, UNCERTAIN, VEIN


def vessel_map(maps: np.ndarray) -> np.ndarray:
    """The probability of any class but background."""
    return maps[0] if len(maps) == 1 else 1 - maps[BACKGROUND]


def decide(maps: np.ndarray, threshold: float) -> np.ndarray:
    """0 or 1 by the threshold; or the likeliest of background, artery and vein, which share the uncertain."""
    if len(maps) == 1:
        return (maps[0] >= threshold).view(np.uint8)
    is_vessel = np.maximum(maps[ARTERY], maps[VEIN]) + maps[UNCERTAIN] / 2 > maps[BACKGROUND]
    return np.where(maps[ARTERY] > maps[VEIN], np.uint8(ARTERY), np.uint8(VEIN)) * is_vessel
