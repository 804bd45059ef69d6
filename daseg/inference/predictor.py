"""From a photograph to probabilities."""

from collections.abc import Callable
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from daseg.architectures.base import to_probabilities
from daseg.core.device import tuned
from daseg.core.errors import DasegError
from daseg.images.colour import match_colours
from daseg.images.photo import Photo, resize, resize_mask
from daseg.inference.decisions import vessel_map
from daseg.inference.edges import trimmed
from daseg.inference.encoding import encode, without_blanks
from daseg.inference.model import Model, Prediction
from daseg.inference.resampling import resample, to_native
from daseg.inference.scale import LARGEST, search_scale
from daseg.inference.tiles import in_tiles

FLIPS: tuple[tuple[int, ...], ...] = ((), (2,), (3,), (2, 3))


def working_shape(photo: Photo, size: int, prediction: Prediction) -> tuple[int, int]:
    return (size, size) if prediction.square else photo.shape_at(size)


def recoloured(photo: Photo, prediction: Prediction) -> Photo:
    return match_colours(photo, prediction.colour_reference) if prediction.colour_reference else photo


def _resized(photo: Photo, shape: tuple[int, int], device: torch.device) -> tuple[Tensor, Tensor]:
    pixels = torch.from_numpy(resize(photo.pixels, shape)).to(device).permute(2, 0, 1)[None].contiguous()
    return pixels / 255, torch.from_numpy(resize_mask(photo.fov, shape)).to(device)[None, None].float()


def present(
    photo: Photo, shape: tuple[int, int], prediction: Prediction, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The network's input (1, 3, *shape), and the FOV (1, 1, *shape)."""
    pixels, fov = _resized(photo, shape, device)
    return encode(pixels, fov, prediction.encoding), fov


class Predictor:
    """Applies a model, as its `Prediction` settings say."""

    def __init__(self, model: Model) -> None:
        self.prediction, self.task = model.prediction, model.task
        self.threshold = model.settings.threshold
        self._settings = model.settings
        self._network = model.network.eval()

    def __call__(self, photo: Photo, size: int | None = None) -> np.ndarray:
        """Probabilities (classes, h, w) at native resolution, over the photo's box."""
        maps = self.working_maps(photo, size).cpu()
        # The paper's figures were made with a sharper bicubic than Pillow's, which matters from 512 pixels to HRF's.
        if self.prediction.square:
            return resample(maps, photo.fov.shape).numpy()
        return to_native(maps.numpy(), photo.fov.shape)

    def size_for(self, photo: Photo) -> int:
        """The working scale: the mean of those that are blended."""
        prediction = self.prediction
        stretch = fmean(prediction.blend)
        if not prediction.search:
            return round(prediction.size * stretch)
        largest = round(min(LARGEST, self._settings.largest_size(photo.size)) / stretch)
        return round(stretch * search_scale(recoloured(photo, prediction), prediction.size, largest, self._on_crops))

    def working_maps(self, photo: Photo, size: int | None = None) -> Tensor:
        """Probabilities (classes, h, w) at the finest of the blended scales."""
        size, blend = size or self.size_for(photo), self.prediction.blend
        photo = recoloured(photo, self.prediction)
        sizes = sorted((round(size * each / fmean(blend)) for each in blend), reverse=True)
        flips = FLIPS if self.prediction.flips else FLIPS[:1]
        # The flips are dealt out among the scales, so that blending adds no passes.
        maps = [self._at(photo, each, flips[place :: len(sizes)] or flips[:1]) for place, each in enumerate(sizes)]
        blended = torch.stack([resample(each, maps[0].shape[1:]) for each in maps]).mean(0)
        if not blended.isfinite().all():
            raise DasegError("The model predicts NaN.")
        return trimmed(blended, self._settings.trim_at(size / photo.size) * sizes[0] / size)

    def inner_maps(self, photo: Photo, size: int | None = None) -> dict[str, np.ndarray]:
        """The architecture's intermediate vessel maps, at native resolution."""
        shape = working_shape(photo, size or self.size_for(photo), self.prediction)
        images, _ = present(recoloured(photo, self.prediction), shape, self.prediction, self._network.device)
        names: list[str] = []

        def forward(tile: Tensor) -> Tensor:
            maps = self._network.inner_maps(tile)
            names[:] = maps
            return torch.stack([vessel_map(to_probabilities(each)) for each in maps.values()] or [tile[:, 0]], 1)

        maps = to_native(self._logits(images, forward)[0].contiguous().cpu().numpy(), photo.fov.shape)
        return dict(zip(names, maps, strict=False))

    def _at(self, photo: Photo, size: int, flips: tuple[tuple[int, ...], ...]) -> Tensor:
        shape = working_shape(photo, size, self.prediction)
        return self._probabilities(*_resized(photo, shape, self._network.device), flips)[0]

    def _on_crops(self, crops: Tensor, fov: Tensor) -> Tensor:
        device = self._network.device
        return vessel_map(self._probabilities(crops.to(device), fov.to(device), FLIPS[:1])).cpu()

    def _probabilities(self, pixels: Tensor, fov: Tensor, flips: tuple[tuple[int, ...], ...]) -> Tensor:
        images = encode(pixels, fov, self.prediction.encoding)
        maps = torch.stack([to_probabilities(self._logits(images.flip(axes))).flip(axes) for axes in flips]).mean(0)
        return without_blanks(maps, pixels, fov, self.prediction.encoding)

    def _logits(self, images: Tensor, forward: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        with torch.no_grad(), tuned(images):
            return in_tiles(forward or self._network, images, self._network.multiple, self._network.reach)
