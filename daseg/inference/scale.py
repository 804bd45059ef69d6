"""Choose a photograph's working scale without labels: the one at which the model doubts least."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from daseg.images.photo import Photo, resize, resize_mask

SMALLEST, LARGEST = 160, 2600
_STEP = 2**0.5
_CENTRES = [(0.5 + 0.28 * np.sin(angle), 0.5 + 0.28 * np.cos(angle)) for angle in np.pi / 8 * np.arange(1, 16, 2)]
"""A ring, so that turning the photograph changes little."""
_SHARE = 1 / 12
"""Of the FOV's height and width, for each crop."""
_RIM = 8
"""Working pixels of context around a crop, which are predicted but not judged."""


def doubt(probabilities: np.ndarray) -> float:
    """Σ p(1-p) / Σ p: the model's uncertainty per unit of predicted vessel."""
    return float(doubt_of(torch.from_numpy(probabilities)))


def doubt_of(probabilities: Tensor) -> Tensor:
    return 1 - probabilities.square().sum() / probabilities.sum().clamp_min(1e-20)


def search_scale(
    photo: Photo,
    start: int,
    largest: int,
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
    passes: int = 1,
    pull: float = 0.0,
) -> tuple[float, float]:
    """The scale, and the doubt there. Walk downhill from `start`, then fit a parabola.

    Every scale is judged on the same parts of the retina. Their area grows with the `passes` that the prediction
    will take, so that the search stays a fraction of it.
    A scale costs its doubt, and `pull` times the square of its distance from `start`, as a natural logarithm.
    """
    largest, share, rim = max(SMALLEST, largest), _SHARE * passes**0.5, round(_RIM * passes**0.5)

    @cache
    def doubt_at(rung: int) -> float:
        size = start * _STEP**rung
        if not SMALLEST / _STEP < size < largest * _STEP:
            return np.inf
        crops, masks = _crops(photo, size / photo.size, share, rim)
        return doubt((predict(crops, masks) * masks)[:, rim:-rim, rim:-rim])

    def cost_at(rung: int) -> float:
        return doubt_at(rung) + pull * (rung * np.log(_STEP)) ** 2

    lowest, highest = (int(np.floor(np.log(limit / start) / np.log(_STEP))) for limit in (SMALLEST, largest))
    rung = min(max(0, lowest), highest)
    # Finer first: at coarse scales a crop holds little but a wide vessel, whose low doubt says nothing of the rest.
    for step in (1, -1):
        while cost_at(rung + step) < cost_at(rung):
            rung += step
    below, at, above = (cost_at(rung + step) for step in (-1, 0, 1))
    curvature = below + above - 2 * at
    offset = (below - above) / (2 * curvature) if 0 < curvature < np.inf else 0
    return float(np.clip(start * _STEP ** (rung + offset), SMALLEST, largest)), doubt_at(rung)


def _crops(photo: Photo, zoom: float, share: float, rim: int) -> tuple[np.ndarray, np.ndarray]:
    extent = np.array(photo.fov.shape)
    sides = np.minimum(extent, np.ceil(extent * share + 2 * rim / zoom).astype(int))
    height, width = np.maximum(1, (sides * zoom).round().astype(int)).tolist()
    corners = [np.clip((extent * centre - sides / 2).astype(int), 0, extent - sides) for centre in _CENTRES]
    boxes = [np.s_[top : top + sides[0], left : left + sides[1]] for top, left in corners]
    return (
        np.stack([resize(photo.pixels[box], (height, width)) for box in boxes]),
        np.stack([resize_mask(photo.fov[box], (height, width)) for box in boxes]),
    )
