"""One photograph to its files, and to how far they can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from daseg.core.tasks import ARTERY, VEIN, Task
from daseg.images.overlay import class_colours, jpeg, png, prediction_overlay
from daseg.images.photo import Photo, resize, resize_mask
from daseg.inference.decisions import decide, vessel_map
from daseg.inference.predictor import Predictor
from daseg.inference.resampling import native_strips
from daseg.inference.scale import doubt
from daseg.workspace.records import PLAUSIBLE_FRACTION

_THUMBNAIL = 400
_LEAST_CONFIDENCE = 0.5
_BUSY_CONTRAST, _BUSY_CONFIDENCE = 0.07, 0.68
"""Retinas measure under 0.055. A busier picture passes only if the model is very sure of it."""
_GREY_BELOW = 8
_LEAST_CONNECTED = 0.5
_TREE_SPAN = 0.25
"""Of the FOV's longer side: a piece of vessel that reaches this far counts as part of a tree."""


class Extras(NamedTuple):
    probabilities: bool = False
    overlays: bool = False
    stages: bool = False


@dataclass
class Segmentation:
    photo: Photo
    size: int
    maps: np.ndarray
    """(classes, h, w) at the working scale."""
    threshold: float
    task: Task

    @classmethod
    def of(cls, photo: Photo, predictor: Predictor) -> "Segmentation":
        size = predictor.size_for(photo)
        return cls(photo, size, predictor.working_maps(photo, size).cpu().numpy(), predictor.threshold, predictor.task)

    @cached_property
    def _fov(self) -> np.ndarray:
        return resize_mask(self.photo.fov, (self.maps.shape[1], self.maps.shape[2]))

    @cached_property
    def _classes(self) -> np.ndarray:
        return decide(self.maps, self.threshold) * self._fov

    @cached_property
    def confidence(self) -> float:
        """Σ p² / Σ p: the precision that the model expects of itself."""
        return 1 - doubt(vessel_map(self.maps)[self._fov])

    @cached_property
    def connected(self) -> float:
        """The share of vessel pixels that belong to long pieces."""
        pieces, _ = ndimage.label(self._classes, np.ones((3, 3)))
        spans = np.array([max(part.stop - part.start for part in box) for box in ndimage.find_objects(pieces)])
        sizes = np.bincount(pieces.ravel())[1:]
        return float(sizes[spans > _TREE_SPAN * max(pieces.shape)].sum() / max(1, sizes.sum()))

    @cached_property
    def busyness(self) -> float:
        """The mean local contrast of green, at a fixed small size. A retina is smooth but for its vessels."""
        shape = self.photo.shape_at(256)
        green = resize(self.photo.pixels[..., 1], shape).astype(np.float32)
        background = ndimage.gaussian_filter(green, 4)
        inner = ndimage.binary_erosion(resize_mask(self.photo.fov, shape), iterations=4)
        return float((np.abs(green - background) / (background + 10))[inner].mean()) if inner.any() else 0.0

    @cached_property
    def colourfulness(self) -> float:
        """The mean spread among red, green and blue, in levels."""
        return float(np.ptp(resize(self.photo.pixels, self.photo.shape_at(64)), axis=2).mean())

    def doubts(self) -> list[str]:
        """Why this does not look like a retina's vessel tree, if it does not."""
        density, (low, high) = np.count_nonzero(self._classes) / max(1, self._fov.sum()), PLAUSIBLE_FRACTION
        reasons = {
            "it is in colour, and this model reads grey angiograms": self.task.grey
            and self.colourfulness > _GREY_BELOW,
            f"vessels cover {density:.1%} of it": not 2 * low <= density <= high,
            "the model is unsure of nearly every vessel": self.confidence < _LEAST_CONFIDENCE,
            "it is too busy for a retina": self.confidence < _BUSY_CONFIDENCE and self.busyness > _BUSY_CONTRAST,
            "what it found forms no tree": self.connected < _LEAST_CONNECTED,
        }
        return [reason for reason, applies in reasons.items() if applies]

    def native_classes(self) -> np.ndarray:
        """(h, w) over the photo's box, made in strips so that a huge picture needs little memory."""
        strips = native_strips(self.maps, self.photo.fov.shape)
        return np.concatenate([decide(strip, self.threshold) for strip in strips]) * self.photo.fov

    def thumbnail(self) -> bytes:
        """The photograph, beside its vessels."""
        shape = self.photo.shape_at(_THUMBNAIL)
        vessels = class_colours(self._classes, self.task.classes > 1)
        vessels = np.atleast_3d(resize(vessels, shape)) * np.ones(3, np.uint8)
        return jpeg(np.hstack([resize(self.photo.pixels, shape), vessels]), 2 * _THUMBNAIL)


def output_files(result: Segmentation, classes: np.ndarray, extras: Extras, predictor: Predictor) -> dict[str, bytes]:
    """By the ending of each file's name. All have the input's size."""
    photo = result.photo

    def grey(strips: Iterable[np.ndarray]) -> bytes:
        levels = np.concatenate([(strip * 65535).round().astype(np.uint16) for strip in strips])
        return png(photo.uncrop(levels * photo.fov))

    files = {".png": png(photo.uncrop(class_colours(classes, result.task.classes > 1)))}
    if extras.probabilities:
        files[".probability.png"] = grey(map(vessel_map, native_strips(result.maps, photo.fov.shape)))
    if extras.probabilities and result.task.classes > 1:
        for name, index in (("artery", ARTERY), ("vein", VEIN)):
            strips = native_strips(result.maps[index : index + 1], photo.fov.shape)
            files[f".{name}.png"] = grey(map(vessel_map, strips))
    if extras.overlays:
        files[".overlay.jpg"] = jpeg(photo.uncrop(prediction_overlay(photo.pixels, classes)), max(photo.frame))
    if extras.stages:
        files |= {f".{name}.png": grey([values]) for name, values in predictor.inner_maps(photo, result.size).items()}
    return files
