"""Random numbers, one for each image of a batch, shaped (N, 1, 1, 1) and made on the batch's own device."""

import math

import torch
from torch import Tensor


def uniform(batch: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(batch), 1, 1, 1, device=batch.device).uniform_(low, high)


def log_uniform(batch: Tensor, low: float, high: float) -> Tensor:
    return uniform(batch, math.log(low), math.log(high)).exp()


def chance(batch: Tensor, probability: float) -> Tensor:
    return uniform(batch, 0, 1) < probability


def signs(batch: Tensor) -> Tensor:
    return chance(batch, 0.5) * 2 - 1
