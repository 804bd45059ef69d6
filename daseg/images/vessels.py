"""The geometry of a vessel mask."""

import cv2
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
    skeleton, widths = skeletonize(mask), np.zeros(mask.shape, np.float32)
    if skeleton.any():
        radii = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        # OpenCV's search for the nearest pixel is only approximate, so that one stays with SciPy.
        rows, columns = ndimage.distance_transform_edt(~skeleton, return_distances=False, return_indices=True)
        widths[mask] = 2 * radii[rows[mask], columns[mask]]
    return widths


def thin_vessels(mask: np.ndarray) -> np.ndarray:
    return mask & (local_width(mask) < THIN_BELOW)
