"""Augmentation, a batch at a time, on the device that holds the batch."""

import kornia.augmentation as K
import torch
import torch.nn.functional as F
from torch import Tensor

from daseg.architectures.base import Batch
from daseg.core.tasks import ARTERY_VEIN
from daseg.training.patches import log_uniform, split_layers, uniform


def _blurred(images: Tensor) -> Tensor:
    """A 3×3 mean. By slices, since a grouped convolution takes ten times as long on patches."""
    padded = F.pad(images, (1, 1, 1, 1), mode="replicate")
    rows = (padded[:, :, :-2] + padded[:, :, 2:]).add_(padded[:, :, 1:-1])
    return (rows[..., :-2] + rows[..., 2:]).add_(rows[..., 1:-1]).div_(9)


def with_central_reflex(detail: Tensor, vessels: Tensor) -> Tensor:
    """Brighten the middle of wide vessels, as light does in young eyes and on sharp cameras.

    A model that has not seen it takes one such vessel for two thin ones.
    """
    count = len(detail)
    middle = _blurred(_blurred(_blurred(_blurred(vessels)))).square_().square_().square_()
    amount = uniform(count, 0, 1.8) * (torch.rand(count) < 0.6)
    return detail.addcmul(_blurred(detail).clamp_(max=0), middle.mul_(-amount.view(count, 1, 1, 1).to(detail.device)))


def vary_camera(batch: Batch, strength: float = 0.7) -> Batch:
    """Change colour, contrast, focus, reflex, shading and noise, in proportion to the batch's own contrast."""
    images, fov = batch.images, batch.weights
    count, device = len(images), images.device

    def per_patch(values: Tensor) -> Tensor:
        return values.view(count, -1, 1, 1).to(device)

    mean = (images * fov).sum((2, 3), keepdim=True) / fov.sum((2, 3), keepdim=True).clamp_min(1)
    detail = (images - mean).mul_(fov)
    unit = detail[:, 1].abs().mean() * strength
    greyness = uniform(count, 0, 2).clamp(max=1) * (torch.rand(count) < 0.2)
    # Cameras agree on green. Red saturates in some, and blue can be absent or reversed.
    colour = torch.stack([uniform(count, -1, 0.5), torch.zeros(count), uniform(count, -1.5, 1)], 1)
    gains = (1 + colour * strength) * log_uniform(count, 0.65, 1.5)[:, None] ** strength
    # The reflex is how arteries are told from veins, so that task keeps the real one.
    paints_reflex = 0 < batch.labels.shape[1] < ARTERY_VEIN.classes
    varied = with_central_reflex(detail, batch.labels[:, :1]) if paints_reflex else detail
    varied = varied.lerp(varied[:, 1:2], per_patch(greyness)).mul_(per_patch(gains))
    varied.lerp_(_blurred(varied), per_patch((uniform(count, -0.6, 0.8) * strength).clamp(max=1)))
    varied += F.interpolate(torch.randn(count, 3, 3, 3, device=device) * 0.3 * unit, images.shape[2:], mode="bilinear")
    varied.addcmul_(torch.randn_like(images), per_patch(uniform(count, -0.3, 0.4).clamp_min(0)) * unit)
    return batch._replace(images=images.addcmul(varied.sub_(detail), fov))


def vary_contrast(batch: Batch) -> Batch:
    return batch._replace(images=K.RandomContrast((0.8, 1.25), p=1)(batch.images))


def paper_augmentation(batch: Batch) -> Batch:
    """One of zoom, sideways shift and rotation; then colour jitter and both flips."""
    layers = torch.cat([batch.images, batch.weights, batch.labels], 1)
    count = len(layers)
    kind = torch.randint(3, (count,))
    zoom = torch.where(kind == 0, uniform(count, 0.95, 1.2), 1)
    shift = torch.where(kind == 1, uniform(count, -0.05, 0.05), 0)
    angle = torch.where(kind == 2, uniform(count, -45, 45), 0).deg2rad()
    across, down = torch.randint(2, (2, count)) * 2 - 1
    cos, sin = angle.cos() / zoom, angle.sin() / zoom
    placements = torch.stack([cos * across, -sin * down, 2 * shift, sin * across, cos * down, 0 * shift], 1)
    grid = F.affine_grid(placements.view(count, 2, 3).to(layers.device), list(layers.shape), align_corners=False)
    moved = split_layers(F.grid_sample(layers, grid, align_corners=False))
    jitter = K.ColorJitter(brightness=0.25, contrast=0.25, saturation=0.25, hue=0.01)
    return moved._replace(images=jitter(moved.images))
