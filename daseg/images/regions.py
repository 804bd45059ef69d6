"""The shapes of boolean masks."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

SMALLEST_SHARE = 0.1
"""Of its frame, for a region to be a field of view."""


def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def morphed(mask: np.ndarray, operation: int, side: int) -> np.ndarray:
    """One of OpenCV's `MORPH_` operations, with a square."""
    return cv2.morphologyEx(mask.view(np.uint8), operation, square(side | 1)).view(bool)


def largest_region(mask: np.ndarray, narrowest: int, counting: np.ndarray | None = None) -> np.ndarray | None:
    """By all its pixels, or by those in `counting`. Opening first parts it from burned-in text and specks."""
    opened = morphed(mask, cv2.MORPH_OPEN, max(3, narrowest))
    count, regions = cv2.connectedComponents(opened.view(np.uint8), connectivity=4)
    if count <= 2:  # the background, and at most one region
        return opened if count == 2 else None
    sizes = np.bincount(regions[opened if counting is None else counting], minlength=count)
    return regions == 1 + int(sizes[1:].argmax())


def hull(mask: np.ndarray) -> np.ndarray:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    picture = Image.new("L", mask.shape[::-1])  # OpenCV would also fill pixels just outside the hull
    ImageDraw.Draw(picture).polygon(cv2.convexHull(np.concatenate(outlines)).ravel().tolist(), fill=1)
    return np.asarray(picture) > 0


def box_of(mask: np.ndarray) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)
