"""From logits to probabilities and to losses, for one class and for several alike."""

import torch
import torch.nn.functional as F
from torch import Tensor

from daseg.core.errors import DasegError


def to_probabilities(logits: Tensor) -> Tensor:
    """In float32: a sigmoid for one class, and a softmax for several."""
    return logits.float().sigmoid() if logits.shape[1] == 1 else logits.float().softmax(1)


def every_class(probabilities: Tensor) -> Tensor:
    """(N, 2 or more, H, W), with the background first: a single channel of vessels leaves it out."""
    return torch.cat([1 - probabilities, probabilities], 1) if probabilities.shape[1] == 1 else probabilities


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp_min(1)


def cross_entropy(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean over pixels: binary for one class, and categorical for several. Labels may be soft."""
    if not labels.shape[1]:
        raise DasegError("These patches have no labels. Draw them with pseudolabels=True, or give `fit` a loss.")
    if logits.shape[1] == 1:
        losses = F.binary_cross_entropy_with_logits(logits.float(), labels, reduction="none")
    else:
        losses = -(labels * logits.float().log_softmax(1)).sum(1, keepdim=True)
    return weighted_mean(losses, weights)


def entropy_terms(logits: Tensor) -> Tensor:
    """-p·log p for each class, background included: (N, 2 or more, H, W)."""
    p = every_class(to_probabilities(logits))
    return -p * p.clamp_min(1e-7).log()


def entropy(logits: Tensor, weights: Tensor) -> Tensor:
    """Of the predictions, in nats: the weighted mean over pixels."""
    return weighted_mean(entropy_terms(logits).sum(1, keepdim=True), weights)
