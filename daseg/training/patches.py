"""Random patches, cut a batch at a time from images that were decoded and resized once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from daseg.architectures.base import Batch


@dataclass(frozen=True, eq=False)
class Canvas:
    """An encoded image, its FOV and its labels, on the training device."""

    layers: Tensor
    """(3 + 1 + label channels, H, W), float16 to halve the memory."""
    zoom: float = 1.0
    """Working pixels per stored pixel. A small image is stored as it is, to be interpolated only once."""


def split_layers(layers: Tensor) -> Batch:
    return Batch(images=layers[:, :3], labels=layers[:, 4:], weights=layers[:, 3:4])


def uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count).uniform_(low, high)


def log_uniform(count: int, low: float, high: float) -> Tensor:
    return uniform(count, math.log(low), math.log(high)).exp()


class Patches:
    """Square patches centred inside the FOV, at any rotation, mirrored or not, and zoomed."""

    def __init__(self, canvases: Sequence[Canvas], side: int, zoom: tuple[float, float] = (0.85, 1.15)) -> None:
        self.canvases, self.side, self.zoom = canvases, side, zoom
        self._centres = [self._fov_grid(canvas) for canvas in canvases]

    @staticmethod
    def _fov_grid(canvas: Canvas) -> Tensor:
        inside = (canvas.layers[3, ::4, ::4] > 0).nonzero().cpu().int() * 4
        return inside if len(inside) else torch.zeros(1, 2, dtype=torch.int)

    def draw(self, count: int) -> Batch:
        picks = torch.randint(len(self.canvases), (count,)).tolist()
        zooms = log_uniform(count, *self.zoom) * torch.tensor([self.canvases[pick].zoom for pick in picks])
        radius = math.ceil(self.side / float(zooms.min()) / math.sqrt(2)) + 2
        first = self.canvases[0].layers
        windows = torch.zeros(count, len(first), 2 * radius, 2 * radius, device=first.device)
        for window, pick in zip(windows, picks, strict=True):
            centres = self._centres[pick]
            row, column = centres[int(torch.randint(len(centres), ()))].tolist()
            top, left = max(0, row - radius), max(0, column - radius)
            cut = self.canvases[pick].layers[:, top : row + radius, left : column + radius]
            window[:, top - row + radius :, left - column + radius :][:, : cut.shape[1], : cut.shape[2]] = cut
        grid = F.affine_grid(
            self._placements(zooms, radius).to(first.device), [count, 1, self.side, self.side], align_corners=False
        )
        return split_layers(F.grid_sample(windows, grid, align_corners=False))

    def _placements(self, zooms: Tensor, radius: int) -> Tensor:
        count = len(zooms)
        angle, mirror = uniform(count, 0, 2 * math.pi), torch.randint(2, (count,)) * 2 - 1
        extent = self.side / (2 * radius * zooms)
        cos, sin = extent * angle.cos(), extent * angle.sin()
        across, down = (uniform(count, -1, 1) / radius for _ in range(2))
        return torch.stack([cos * mirror, -sin, across, sin * mirror, cos, down], 1).view(count, 2, 3)
