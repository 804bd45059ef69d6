"""Choose a photograph's working scale without labels: the one at which the model doubts least."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from daseg.images.photo import Photo

SMALLEST, LARGEST = 160, 2600
_STEP = 2**0.5
_CENTRES = ((0.3, 0.3), (0.3, 0.7), (0.7, 0.3), (0.7, 0.7))
_SHARE = 0.25
"""Of the FOV's height and width, for each crop."""
_RIM = 16
"""Working pixels of context around a crop, which are predicted but not judged."""


def doubt(probabilities: Tensor | np.ndarray) -> float:
    """Σ p(1-p) / Σ p: the model's uncertainty per unit of predicted vessel."""
    total = float(probabilities.sum())
    return float((probabilities * (1 - probabilities)).sum()) / total if total > 0 else 1.0


def search_scale(photo: Photo, start: int, largest: int, predict: Callable[[Tensor, Tensor], Tensor]) -> int:
    """Walk downhill from `start`, then fit a parabola. Every scale is judged on the same parts of the retina."""
    picture, fov = Image.fromarray(photo.pixels), Image.fromarray(photo.fov.view(np.uint8))
    largest = max(SMALLEST, largest)

    @cache
    def doubt_at(rung: int) -> float:
        size = start * _STEP**rung
        if not SMALLEST / _STEP < size < largest * _STEP:
            return np.inf
        crops, masks = _crops(picture, fov, size / photo.size)
        judged = (predict(crops, masks) * masks[:, 0])[:, _RIM:-_RIM, _RIM:-_RIM]
        return doubt(judged if judged.numel() else torch.zeros(1))

    rung = min(0, int(np.floor(np.log(largest / start) / np.log(_STEP))))
    while (better := min((rung, rung + 1, rung - 1), key=doubt_at)) != rung:
        rung = better
    below, at, above = (doubt_at(rung + step) for step in (-1, 0, 1))
    curvature = below + above - 2 * at
    offset = (below - above) / (2 * curvature) if 0 < curvature < np.inf else 0
    return int(np.clip(round(start * _STEP ** (rung + offset)), SMALLEST, largest))


def _crops(picture: Image.Image, fov: Image.Image, zoom: float) -> tuple[Tensor, Tensor]:
    extent = np.array(picture.size)
    sides = np.minimum(extent, extent * _SHARE + 2 * _RIM / zoom)
    width, height = np.maximum(1, (sides * zoom).round().astype(int)).tolist()
    corners = [np.clip(extent * centre - sides / 2, 0, extent - sides) for centre in _CENTRES]
    boxes = [(x, y, min(x + sides[0], extent[0]), min(y + sides[1], extent[1])) for x, y in corners]
    crops = np.stack([np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR, box)) for box in boxes])
    masks = np.stack([np.asarray(fov.resize((width, height), Image.Resampling.NEAREST, box)) for box in boxes])
    return torch.from_numpy(crops).permute(0, 3, 1, 2).contiguous() / 255, torch.from_numpy(masks)[:, None].float()
