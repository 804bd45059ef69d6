"""Label and mask files as arrays, however they were saved."""

import numpy as np

from daseg.core.tasks import ARTERY, BACKGROUND, UNCERTAIN, VEIN

_EMPTY_BELOW = 32


def any_vessel(labels: np.ndarray) -> np.ndarray:
    """Boolean labels (classes, H, W) to the mask of every class but background."""
    return labels[0] if len(labels) == 1 else ~labels[BACKGROUND]


def to_mask(pixels: np.ndarray) -> np.ndarray:
    """True where the picture is more than halfway from its background to its brightest value."""
    level = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    low, high = int(level.min()), int(level.max())
    if low == high:
        # Uniform: a palette's near-black background is nothing; 1, or anything bright, is everything.
        return np.full(level.shape, high == 1 or high >= _EMPTY_BELOW)
    return level > (low + high) // 2


def to_fov(pixels: np.ndarray) -> np.ndarray:
    mask = to_mask(pixels)
    corners = mask[[0, 0, -1, -1], [0, -1, 0, -1]]
    drawn_dark = corners.all() and not mask[mask.shape[0] // 2, mask.shape[1] // 2]
    return ~mask if drawn_dark else mask


def to_vessels(pixels: np.ndarray, fov: np.ndarray) -> tuple[np.ndarray, bool]:
    """The vessel mask, and whether it was drawn dark on white: vessels are never most of the FOV."""
    mask = to_mask(pixels)
    inverted = np.count_nonzero(mask & fov) > np.count_nonzero(fov) / 2
    return (~mask & fov if inverted else mask), bool(inverted)


def to_artery_vein(pixels: np.ndarray, fov: np.ndarray) -> tuple[np.ndarray, bool]:
    """One-hot classes from red arteries and blue veins, and whether they were drawn on white.

    Green crossings, and white on black, are uncertain.
    """
    red, green, blue = np.moveaxis(pixels > int(pixels.max()) // 2, -1, 0) & (pixels.max() >= _EMPTY_BELOW)
    white = red & green & blue
    on_white = np.count_nonzero(white & fov) > np.count_nonzero(fov) / 2
    classes = np.empty((4, *fov.shape), bool)
    classes[BACKGROUND] = ~(red | green | blue) | (white & on_white)
    classes[ARTERY] = red & ~green & ~blue
    classes[VEIN] = blue & ~green & ~red
    classes[UNCERTAIN] = ~(classes[BACKGROUND] | classes[ARTERY] | classes[VEIN])
    return classes, bool(on_white)
