"""The robust Hausdorff distance between two outlines."""

import math

import cv2
import numpy as np
from pydantic import Field

from daseg.measures.base import Measure, Scored


def outline(mask: np.ndarray) -> np.ndarray:
    """Its pixels that share a side with the background, or with the picture's border."""
    plus = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return mask & (cv2.erode(mask.view(np.uint8), plus, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)) == 0)


def distances(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Euclidean, from each pixel of `start` to the nearest of `end`."""
    return cv2.distanceTransform((~end).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[start]


class Hd95(Measure):
    """The 95th percentile of the distance between the outlines, in native pixels. Lower is better.

    It is taken from mask to label and from label to mask, and the larger counts. An empty mask gets the diagonal
    of the FOV's box, which no other mask reaches. An image whose label is empty is left out, for every method alike.
    """

    percentile: float = Field(95, gt=0, le=100)
    """100 gives the plain Hausdorff distance."""

    higher_is_better = False
    fraction = False

    def summarise(self, image: Scored) -> float:
        if not image.truth.any():
            return math.nan
        if not image.mask.any():
            return math.hypot(*image.fov.shape)
        ours, theirs = outline(image.mask), outline(image.truth)
        return max(float(np.percentile(distances(*pair), self.percentile)) for pair in ((ours, theirs), (theirs, ours)))
