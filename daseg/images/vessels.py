"""The geometry of a vessel mask."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

THIN_BELOW = 3
"""Pixels of inscribed diameter (Yan et al. 2019)."""


def mean_width(mask: np.ndarray) -> float:
    """Area over centreline length, in pixels."""
    return float(mask.sum() / max(1, skeletonize(mask).sum()))


def local_width(mask: np.ndarray) -> np.ndarray:
    """Each vessel pixel's diameter: read on the centreline, and spread to the pixels around."""
    skeleton = skeletonize(mask)
    if not skeleton.any():
        return np.zeros(mask.shape, np.float32)
    diameter = 2 * ndimage.distance_transform_edt(mask)
    nearest = ndimage.distance_transform_edt(~skeleton, return_distances=False, return_indices=True)
    return np.where(mask, diameter[tuple(nearest)], 0).astype(np.float32)


def thin_vessels(mask: np.ndarray) -> np.ndarray:
    return mask & (local_width(mask) < THIN_BELOW)
