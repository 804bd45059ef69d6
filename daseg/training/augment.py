"""Augmentation, a batch at a time, on the device that holds the batch."""

import kornia.augmentation as K
import torch
import torch.nn.functional as F
from kornia.filters import gaussian_blur2d
from torch import Tensor

from daseg.architectures.base import Batch
from daseg.training.patches import log_uniform, split_layers, uniform


def vary_camera(batch: Batch, strength: float = 1.0) -> Batch:
    """Change colour, contrast, focus, shading and noise, in proportion to the batch's own contrast."""
    images, fov = batch.images, batch.weights
    count = len(images)

    def per_patch(values: Tensor) -> Tensor:
        return values.view(count, -1, 1, 1).to(images.device)

    mean = (images * fov).sum((2, 3), keepdim=True) / fov.sum((2, 3), keepdim=True).clamp_min(1)
    detail = (images - mean) * fov
    unit = detail[:, 1].abs().mean() * strength
    varied = detail.lerp(detail[:, 1:2], per_patch(uniform(count, -0.4, 1.4).clamp(0, 1) * (torch.rand(count) < 0.3)))
    varied = varied * per_patch((log_uniform(3 * count, 0.7, 1.4).view(count, 3) * log_uniform(count, 0.65, 1.5)[:, None]) ** strength)
    blurred = gaussian_blur2d(varied, 5, (1.1, 1.1), border_type="replicate")
    varied = varied.lerp(blurred, per_patch((uniform(count, -0.6, 0.8) * strength).clamp(max=1)))
    shading = F.interpolate(torch.randn(count, 3, 3, 3, device=images.device), images.shape[2:], mode="bilinear")
    noise = torch.randn_like(images) * per_patch(uniform(count, -0.3, 0.4).clamp_min(0))
    return batch._replace(images=images + (varied - detail + unit * (0.3 * shading + noise)) * fov)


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
