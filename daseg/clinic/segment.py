"""One photograph to its files, and to how far they can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from daseg.core.tasks import ARTERY, VEIN, Task
from daseg.images.overlay import class_colours, jpeg, png, prediction_overlay
from daseg.images.photo import Photo, resize
from daseg.inference.decisions import decide, vessel_map
from daseg.inference.predictor import Predictor
from daseg.inference.resampling import resampled_strips
from daseg.inference.scale import doubt
from daseg.measures.alarms import PLAUSIBLE_FRACTION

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
    working: Photo
    """The photograph at the working scale, from which every smaller picture is made."""
    maps: np.ndarray
    """(classes, h, w) at the working scale."""
    threshold: float
    task: Task

    @classmethod
    def of(cls, photo: Photo, predictor: Predictor) -> "Segmentation":
        size = predictor.size_for(photo)
        return cls(photo, size, *predictor.at_working_scale(photo, size), predictor.threshold, predictor.task)

    @cached_property
    def _small(self) -> Photo:
        return self.working.resized(self.photo.shape_at(_THUMBNAIL))

    @cached_property
    def _classes(self) -> np.ndarray:
        return decide(self.maps, self.threshold) * self.working.fov

    @cached_property
    def confidence(self) -> float:
        """Σ p² / Σ p: the precision that the model expects of itself."""
        return 1 - doubt(vessel_map(self.maps)[self.working.fov])

    @cached_property
    def connected(self) -> float:
        """The share of vessel pixels that belong to long pieces."""
        pieces = cv2.connectedComponentsWithStats(self._classes, connectivity=8)[2][1:]
        spans, sizes = pieces[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1), pieces[:, cv2.CC_STAT_AREA]
        return float(sizes[spans > _TREE_SPAN * self.working.size].sum() / max(1, sizes.sum()))

    @cached_property
    def busyness(self) -> float:
        """The mean local contrast of green, at a fixed small size. A retina is smooth but for its vessels."""
        small = self.working.resized(self.photo.shape_at(256))
        green = small.pixels[..., 1].astype(np.float32)
        background = cv2.GaussianBlur(green, (0, 0), 4, borderType=cv2.BORDER_REFLECT)
        inner = cv2.erode(np.pad(small.fov, 1).view(np.uint8), np.ones((7, 7), np.uint8))[1:-1, 1:-1] > 0
        return float((np.abs(green - background) / (background + 10))[inner].mean()) if inner.any() else 0.0

    @cached_property
    def colourfulness(self) -> float:
        """The mean spread among red, green and blue, in levels."""
        return float(np.ptp(resize(self._small.pixels, self.photo.shape_at(64)), axis=2).mean())

    def doubts(self) -> list[str]:
        """Why this does not look like a retina's vessel tree, if it does not."""
        density, (low, high) = (
            np.count_nonzero(self._classes) / max(1, np.count_nonzero(self.working.fov)),
            PLAUSIBLE_FRACTION,
        )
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
        strips = resampled_strips(self.maps, self.photo.fov.shape)
        return np.concatenate([decide(strip, self.threshold) for strip in strips]) * self.photo.fov

    def thumbnail(self) -> bytes:
        """The photograph, beside its vessels."""
        vessels = resize(class_colours(self._classes, self.task.classes > 1), self._small.frame)
        return jpeg(np.hstack([self._small.pixels, np.atleast_3d(vessels) * np.ones(3, np.uint8)]), 2 * _THUMBNAIL)


def output_files(result: Segmentation, classes: np.ndarray, extras: Extras, predictor: Predictor) -> dict[str, bytes]:
    """By the ending of each file's name. All have the input's size."""
    photo = result.photo

    def grey(strips: Iterable[np.ndarray]) -> bytes:
        levels = np.concatenate([(strip * 65535).round().astype(np.uint16) for strip in strips])
        return png(photo.uncrop(levels * photo.fov))

    files = {".png": png(photo.uncrop(class_colours(classes, result.task.classes > 1)))}
    if extras.probabilities:
        files[".probability.png"] = grey(map(vessel_map, resampled_strips(result.maps, photo.fov.shape)))
    if extras.probabilities and result.task.classes > 1:
        for name, index in (("artery", ARTERY), ("vein", VEIN)):
            strips = resampled_strips(result.maps[index : index + 1], photo.fov.shape)
            files[f".{name}.png"] = grey(map(vessel_map, strips))
    if extras.overlays:
        files[".overlay.jpg"] = jpeg(photo.uncrop(prediction_overlay(photo.pixels, classes)), max(photo.frame))
    if extras.stages:
        files |= {f".{name}.png": grey([values]) for name, values in predictor.inner_maps(photo, result.size).items()}
    return files
