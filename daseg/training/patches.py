"""Random patches, cut a batch at a time from images that were decoded and resized once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from daseg.architectures.batch import Batch, Light
from daseg.core.tasks import BACKGROUND, VESSELS, Task
from daseg.inference.encoding import Encoding
from daseg.training.augment import with_flat_area
from daseg.training.draws import log_uniform, signs, uniform

_ZOOM = (0.85, 1.15)
_FLAT_SHARE = 1 / 16
LIGHT_STEP = 8


@dataclass(frozen=True, eq=False)
class Canvas:
    """An encoded image, its FOV and its labels, on the training device."""

    layers: Tensor
    """(3 + 1 + label channels, H, W), float16 to halve the memory. The labels are zero outside the FOV."""
    zoom: float = 1.0
    """Working pixels per stored pixel. A small image is stored as it is, to be interpolated only once."""
    task: Task = VESSELS
    domain: int = 0
    light: Tensor | None = None
    """What the encoding removed, if anything, at every `LIGHT_STEP`th pixel."""


def to_batch(layers: Tensor, canvases: Sequence[Canvas], light: Light | None = None) -> Batch:
    """From what was cut out of each canvas's layers, with zeros for what lies beyond them.

    Whatever is outside the FOV is known to be background, so every pixel of a labelled image counts.
    """
    images, fov, labels = layers[:, :3], layers[:, 3:4], layers[:, 4:]
    task, domains = canvases[0].task, torch.cat([torch.full((1,), c.domain, device=layers.device) for c in canvases])
    if not labels.numel():
        return Batch(images, labels, fov, fov, task, domains, light)
    if task.classes > 1:
        labels = labels.clone()
        labels[:, BACKGROUND] += 1 - fov[:, 0]
    return Batch(images, labels, torch.ones_like(fov), fov, task, domains, light)


class Patches:
    """Square patches centred inside the FOV, at any rotation, mirrored or not, and zoomed.

    Given the canvases' encoding as `flat_areas`, it paints one onto a few of the labelled patches.
    """

    def __init__(self, canvases: Sequence[Canvas], side: int, flat_areas: Encoding | None = None) -> None:
        self.canvases, self.side, self._flat_areas = canvases, side, flat_areas
        self._centres = [self._fov_grid(canvas) for canvas in canvases]
        self._device = canvases[0].layers.device
        self._zooms = torch.tensor([canvas.zoom for canvas in canvases]).to(self._device).unbind()
        self._offsets = torch.arange(side, device=self._device) - (side - 1) / 2

    @staticmethod
    def _fov_grid(canvas: Canvas) -> Tensor:
        inside = (canvas.layers[3, ::4, ::4] > 0).nonzero().cpu().int() * 4
        return inside if len(inside) else torch.zeros(1, 2, dtype=torch.int)

    def draw(self, count: int) -> Batch:
        """A batch of `count` patches."""
        # Where to cut is drawn on the host, as slices are plain numbers; all else on the device.
        picks = torch.randint(len(self.canvases), (count,)).tolist()
        least_zoom = _ZOOM[0] * min(self.canvases[pick].zoom for pick in picks)
        radius = math.ceil(self.side / least_zoom / math.sqrt(2)) + 2
        first = self.canvases[0]
        windows = torch.zeros(count, len(first.layers), 2 * radius, 2 * radius, device=self._device)
        places = [self._centres[pick][int(torch.randint(len(self._centres[pick]), ()))].tolist() for pick in picks]
        for window, pick, (row, column) in zip(windows, picks, places, strict=True):
            top, left = max(0, row - radius), max(0, column - radius)
            cut = self.canvases[pick].layers[:, top : row + radius, left : column + radius]
            window[:, top - row + radius :, left - column + radius :][:, : cut.shape[1], : cut.shape[2]] = cut
        zooms = torch.stack([self._zooms[pick] for pick in picks]).view(count, 1, 1, 1)
        grid, picked = self._grid(zooms, radius), [self.canvases[pick] for pick in picks]
        # Bilinear reading would blur the finest vessels, and their labels.
        layers = F.grid_sample(windows, grid, "bicubic", align_corners=False)
        layers[:, 3:].clamp_(0, 1)
        light = None if first.light is None else partial(_light_under, picked, places, grid, radius)
        batch = to_batch(layers, picked, light)
        if self._flat_areas and batch.labels.numel() and float(torch.rand(())) < count * _FLAT_SHARE:
            return with_flat_area(batch, self._flat_areas)
        return batch

    def _grid(self, zooms: Tensor, radius: int) -> Tensor:
        """Where each pixel is read from, in -1..1 of its window. `affine_grid` takes several times as long."""
        pitch = 1 / (radius * zooms * log_uniform(zooms, *_ZOOM))
        angle = uniform(zooms, 0, 2 * math.pi)
        cos, sin = pitch * angle.cos(), pitch * angle.sin()
        along_row, along_column = torch.cat([cos, sin], 3) * signs(zooms), torch.cat([-sin, cos], 3)
        centre = torch.cat([uniform(zooms, -1 / radius, 1 / radius) for _ in range(2)], 3)
        return (centre + along_row * self._offsets.view(-1, 1)) + along_column * self._offsets.view(-1, 1, 1)


def _light_under(canvases: Sequence[Canvas], centres: Sequence[Sequence[int]], grids: Tensor, radius: int) -> Tensor:
    lights = []
    for canvas, (row, column), grid in zip(canvases, centres, grids * radius, strict=True):
        assert canvas.light is not None
        # From pixels around the centre to -1..1 of the coarse map.
        height, width = (LIGHT_STEP * max(1, side - 1) / 2 for side in canvas.light.shape[1:])
        places = torch.stack([(grid[..., 0] + column) / width - 1, (grid[..., 1] + row) / height - 1], 2)
        lights.append(F.grid_sample(canvas.light[None], places[None], padding_mode="border", align_corners=True))
    return torch.cat(lights)
