"""Measures that need the maps themselves: connectivity, centrelines and vessel widths."""

import numpy as np
from scipy import ndimage
from skimage.morphology import disk, skeletonize, thin

from daseg.images.vessels import local_width, thin_vessels
from daseg.measures.confusion import Confusion, ratio

WIDTH_BANDS = (0, 3, 5, 7, 10, 15, np.inf)
"""Edges, in native pixels."""


def cal(predicted: np.ndarray, truth: np.ndarray) -> float:
    """Connectivity × area × length (Gegúndez-Arias et al. 2012), with discs of radius 2."""
    pieces = [ndimage.label(mask, np.ones((3, 3)))[1] for mask in (predicted, truth)]
    connectivity = 1 - min(1, ratio(abs(pieces[0] - pieces[1]), truth.sum()))
    near_predicted, near_truth = (ndimage.binary_dilation(mask, disk(2)) for mask in (predicted, truth))

    def agreement(ours: np.ndarray, theirs: np.ndarray) -> float:
        return ratio(((ours & near_truth) | (theirs & near_predicted)).sum(), (ours | theirs).sum())

    return float(connectivity * agreement(predicted, truth) * agreement(thin(predicted), thin(truth)))


def cl_dice(predicted: np.ndarray, truth: np.ndarray) -> float:
    """Centreline Dice (Shit et al. 2021)."""
    if not truth.any():
        return float("nan")
    precision = truth[skeletonize(predicted)].mean() if predicted.any() else 0.0
    recall = predicted[skeletonize(truth)].mean()
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def thin_confusion(predicted: np.ndarray, truth: np.ndarray, fov: np.ndarray) -> Confusion:
    """Within three pixels of a thin vessel's centreline, leaving out thick vessels (after Yan et al. 2019)."""
    slender = thin_vessels(truth)
    band = ndimage.binary_dilation(skeletonize(truth) & slender, disk(3)) & fov & (slender | ~truth)
    return Confusion.of(predicted[band], truth[band])


def width_bands(truth: np.ndarray) -> np.ndarray:
    """For each vessel pixel, in the order of `array[truth]`, the index of its band."""
    return np.digitize(local_width(truth)[truth], WIDTH_BANDS) - 1


def found_by_width(predicted: np.ndarray, truth: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """(2, bands): vessel pixels found, and present."""
    return np.stack([np.bincount(each, minlength=len(WIDTH_BANDS) - 1) for each in (bands[predicted[truth]], bands)])


def tolerant_truth(predicted: np.ndarray, centrelines: np.ndarray) -> np.ndarray:
    """The truth under which a prediction within one pixel of a centreline, in a plus shape, is a hit."""
    return centrelines | (predicted & ndimage.binary_dilation(centrelines))
