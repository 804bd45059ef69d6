"""Choose a photograph's working scale without labels."""

from collections.abc import Callable

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from daseg.images.photo import Photo

STEP = 2 ** (1 / 3)
SMALLEST, LARGEST = 256, 2600
CROP, RIM, CROPS = 128, 8, 6


def doubt(probabilities: Tensor) -> float:
    """Σ p(1-p) / Σ p: the model's uncertainty per unit of predicted vessel."""
    return float((probabilities * (1 - probabilities)).sum() / probabilities.sum().clamp_min(1e-6))


def search_scale(photo: Photo, start: int, predict: Callable[[Tensor, Tensor], Tensor]) -> int:
    raise NotImplementedError
