"""Probabilities from one resolution to another.

Bicubic, as in PyTorch and in the first paper's code, and without smoothing when it shrinks: labels are drawn at
pixel centres, not averaged over pixels. OpenCV computes it in a tenth of PyTorch's time.
"""

from collections.abc import Iterator

import cv2
import numpy as np

_STRIP_PIXELS = 2**20


def _bicubic(maps: np.ndarray, height: int, width: int) -> np.ndarray:
    result = np.empty((len(maps), height, width), np.float32)
    for channel, resized in zip(maps, result, strict=True):
        cv2.resize(channel, (width, height), resized, interpolation=cv2.INTER_CUBIC)
    return result


def resampled_strips(maps: np.ndarray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """(classes, h, w) resized to `shape`, a band of rows at a time, so that a huge picture needs little memory."""
    height, width = shape
    tall, rows = _bicubic(maps, height, maps.shape[2]), max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = _bicubic(tall[:, top : top + rows], min(rows, height - top), width)
        yield strip.clip(0, 1, out=strip)


def resample(maps: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return maps if maps.shape[1:] == shape else np.concatenate([*resampled_strips(maps, shape)], 1)
