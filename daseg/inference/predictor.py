"""From a photograph to probabilities."""

import threading
from collections.abc import Callable, Generator, Iterable, Sized
from contextlib import closing
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from daseg.architectures.losses import to_probabilities
from daseg.core.device import tuned
from daseg.core.errors import DasegError
from daseg.core.parallel import MOST_THREADS, in_threads
from daseg.images.colour import match_colours
from daseg.images.detail import size_of_detail
from daseg.images.photo import Photo
from daseg.inference.decisions import blend_of, vessel_map
from daseg.inference.edges import FURTHEST, Number, trimmed
from daseg.inference.encoding import encode, to_tensors
from daseg.inference.model import Model, Prediction
from daseg.inference.online import Stream
from daseg.inference.resampling import resample
from daseg.inference.scale import LARGEST, SMALLEST, doubt, doubt_of, search_scale
from daseg.inference.tiles import in_one_piece, in_tiles

T = TypeVar("T")
R = TypeVar("R")
Flips = tuple[tuple[int, ...], ...]

FLIPS: Flips = ((), (2,), (3,), (2, 3))


def recoloured(photo: Photo, prediction: Prediction) -> Photo:
    return match_colours(photo, prediction.colour_reference) if prediction.colour_reference else photo


def working_photo(photo: Photo, size: int, prediction: Prediction) -> Photo:
    """The photograph as the network is shown it, at the working scale `size`."""
    return recoloured(photo, prediction).resized((size, size) if prediction.square else photo.shape_at(size))


class WorkingMaps(NamedTuple):
    """A prediction at the working scale."""

    photo: Photo
    maps: np.ndarray
    """Probabilities (classes, h, w), of the size of `photo`."""

    @property
    def doubt(self) -> float:
        """Of the vessels inside the FOV."""
        return doubt(vessel_map(self.maps)[self.photo.fov])


class Predictor:
    """Applies a model, as its `Prediction` settings say. Call it on a `Photo`.

    A model that adapts online does so at each call, and this object holds its state.
    With `plain`, the network sees each picture whole and in float32, as an exported one does.
    """

    def __init__(self, model: Model, plain: bool = False) -> None:
        self.model, self.prediction, self.task = model, model.prediction, model.task
        self.threshold = model.settings.threshold
        self._network, self._plain = model.network.eval(), plain
        self._flips = FLIPS if model.prediction.flips else FLIPS[:1]
        self.stream = Stream(model, model.settings.online) if model.settings.online else None

    def __call__(self, photo: Photo, size: int | None = None) -> np.ndarray:
        """Probabilities (classes, h, w) at native resolution, over the photo's box."""
        return resample(self.at_working_scale(photo, size).maps, photo.fov.shape)

    def map(self, work: Callable[["Predictor", T], R], items: Iterable[T]) -> Generator[R, None, None]:
        """`work(predictor, item)` for each item, in order, with several items in hand at once."""
        waiting, due = dict[int, R](), 0
        with closing(self.as_made(work, items)) as results:
            for place, result in results:
                waiting[place] = result
                while due in waiting:
                    yield waiting.pop(due)
                    due += 1

    def as_made(self, work: Callable[["Predictor", T], R], items: Iterable[T]) -> Generator[tuple[int, R], None, None]:
        """As `map`, but no result is held back: each comes with its item's place.

        One photograph for each core is faster than all cores on one photograph. Each thread has its own copy of
        the model, and the same number of cores however many items there are, so the overlap changes no result.
        A model that adapts online meets the items one by one instead, in its seeded order.
        """
        if self.stream:
            listed = [*items]
            yield from ((place, work(self, listed[place])) for place in self.stream.order(range(len(listed))))
            return
        cores, local = torch.get_num_threads(), threading.local()
        threads = min(cores, MOST_THREADS)
        needed = min(threads, len(items)) if isinstance(items, Sized) else threads
        copies = [self.model.copy() for _ in range(needed)]  # here, since copying may use the global generator

        def with_own_model(placed: tuple[int, T]) -> tuple[int, R]:
            if not hasattr(local, "predictor"):
                local.predictor = Predictor(copies.pop(), self._plain)
            return placed[0], work(local.predictor, placed[1])

        try:
            yield from in_threads(
                with_own_model, enumerate(items), threads, lambda: torch.set_num_threads(cores // threads)
            )
        finally:
            torch.set_num_threads(cores)  # a thread's setting is also the default of those that start later

    def size_for(self, photo: Photo) -> int:
        """The working scale, in pixels along the FOV's longer side: the mean of those that are blended."""
        prediction = self.prediction
        stretch = fmean(prediction.blend)
        if not prediction.search:
            return round(prediction.size * stretch)
        largest = round(min(LARGEST, self.model.settings.largest_size(size_of_detail(photo))) / stretch)
        shown, passes = recoloured(photo, prediction), len(self._flips)
        found, doubt = search_scale(shown, prediction.size, largest, self._on_crops, passes, prediction.pull)
        if prediction.boldness:
            found = max(SMALLEST, found * prediction.boldness.zoom(doubt))
        return round(stretch * found)

    def at_working_scale(self, photo: Photo, size: int | None = None) -> WorkingMaps:
        """The photograph and its probabilities, at the finest of the blended scales."""
        size, blend = size or self.size_for(photo), self.prediction.blend
        if self.stream:
            adapted = self.stream.adapted_to(working_photo(photo, size, self.prediction))
            small, maps = Predictor(adapted, self._plain).at_working_scale(photo, size)
            return WorkingMaps(small, self.stream.at_stored_threshold(maps))
        sizes = sorted((round(size * each / fmean(blend)) for each in blend), reverse=True)
        photos = [working_photo(photo, each, self.prediction) for each in sizes]
        flips = self._flips
        # The flips are dealt out among the scales, so that blending adds no passes.
        passes = (self._on_photo(each, flips[place :: len(sizes)] or flips[:1]) for place, each in enumerate(photos))
        blended = blend_of([resample(maps, photos[0].fov.shape) for maps in passes], sizes)
        if np.isnan(blended).any():
            raise DasegError("The model predicts NaN.")
        fov = torch.from_numpy(photos[0].fov)
        styled = self.styled(torch.from_numpy(blended), fov, size / photo.size, sizes[0] / size)
        return WorkingMaps(photos[0], styled.numpy())

    def styled(self, maps: Tensor, fov: Tensor, zoom: Number | None, pixels: float = 1.0) -> Tensor:
        """The network's probabilities in the model's strokes. `maps` has so many `pixels` for each working one."""
        distance: Any = self.prediction.margin if zoom is None else self.model.settings.trim_at(zoom)
        if not (boldness := self.prediction.boldness):
            return trimmed(maps, distance * pixels)
        outward, rise = boldness.at(doubt_of(vessel_map(maps) * fov))
        return trimmed(maps, (distance - outward).clamp_min(-FURTHEST) * pixels, rise)

    @torch.no_grad()
    def inner_maps(self, photo: Photo, size: int | None = None) -> dict[str, np.ndarray]:
        """The architecture's intermediate vessel maps, at native resolution."""
        if self.stream:
            return Predictor(self.stream.latest, self._plain).inner_maps(photo, size or self.size_for(photo))
        small = working_photo(photo, size or self.size_for(photo), self.prediction)
        images = encode(
            *to_tensors(small.pixels[None], small.fov[None], self._network.device), self.prediction.encoding
        )
        names: list[str] = []

        def forward(tile: Tensor) -> Tensor:
            maps = self._network.inner_maps(tile)
            names[:] = maps
            return torch.stack([vessel_map(to_probabilities(each)) for each in maps.values()] or [tile[:, 0]], 1)

        maps = resample(self._run(forward, images)[0].cpu().numpy(), photo.fov.shape)
        return dict(zip(names, maps, strict=False))

    def probabilities(self, pixels: Tensor, fov: Tensor, flips: Flips = FLIPS[:1]) -> Tensor:
        """(N, classes, H, W), from RGB (N, 3, H, W) in 0..1 and its FOV (N, 1, H, W), both at the working scale."""
        images = encode(pixels, fov, self.prediction.encoding)
        first, *rest = (
            to_probabilities(_flipped(self._run(self._network, _flipped(images, axes)), axes)) for axes in flips
        )
        return sum(rest, first) / len(flips) if rest else first

    @torch.no_grad()
    def _on_photo(self, photo: Photo, flips: Flips) -> np.ndarray:
        tensors = to_tensors(photo.pixels[None], photo.fov[None], self._network.device)
        return self.probabilities(*tensors, flips)[0].cpu().numpy()

    @torch.no_grad()
    def _on_crops(self, pixels: np.ndarray, fov: np.ndarray) -> np.ndarray:
        return vessel_map(self.probabilities(*to_tensors(pixels, fov, self._network.device))).cpu().numpy()

    def _run(self, forward: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        network = self._network
        if self._plain:
            return in_one_piece(forward, images, network.multiple)
        with torch.no_grad(), tuned(images.device):
            return in_tiles(forward, images, network.multiple, network.reach)


def _flipped(images: Tensor, axes: tuple[int, ...]) -> Tensor:
    return images.flip(axes) if axes else images
