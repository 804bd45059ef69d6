"""One photograph to its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from daseg.core.tasks import ARTERY, VEIN, Task
from daseg.images.overlay import class_colours, jpeg, png, prediction_overlay
from daseg.images.photo import Photo
from daseg.inference.decisions import decide, vessel_map
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.inference.resampling import resampled_strips
from daseg.inference.scale import doubt

_THUMBNAIL = 400


class Extras(NamedTuple):
    probabilities: bool = False
    overlays: bool = False
    stages: bool = False


@dataclass
class Segmentation:
    photo: Photo
    size: int
    working: Photo
    """The photograph at the working scale."""
    maps: np.ndarray
    """(classes, h, w) at the working scale."""
    threshold: float
    task: Task

    @classmethod
    def of(cls, photo: Photo, predictor: Predictor, size: int | None = None) -> "Segmentation":
        size = size or predictor.size_for(photo)
        return cls(photo, size, *predictor.at_working_scale(photo, size), predictor.threshold, predictor.task)

    @cached_property
    def classes(self) -> np.ndarray:
        """(h, w) at the working scale."""
        return decide(self.maps, self.threshold) * self.working.fov

    @cached_property
    def confidence(self) -> float:
        """Σ p² / Σ p: the precision that the model expects of itself."""
        return 1 - doubt(vessel_map(self.maps)[self.working.fov])

    @cached_property
    def native_classes(self) -> np.ndarray:
        """(h, w) over the photo's box, made in strips so that a huge picture needs little memory."""
        strips = resampled_strips(self.maps, self.photo.fov.shape)
        return np.concatenate([decide(strip, self.threshold) for strip in strips]) * self.photo.fov

    @cached_property
    def mask(self) -> np.ndarray:
        """As it is saved, over the whole frame."""
        return self.photo.uncrop(class_colours(self.native_classes, self.task.classes > 1))


def for_folders(model: Model, flips: bool = False) -> Model:
    """A folder may mix cameras, so each photograph gets its own scale."""
    prediction = model.prediction
    return model.with_prediction(search=True, square=False, flips=flips, blend=prediction.blend if flips else (1.0,))


def to_photo(picture: np.ndarray, task: Task) -> Photo:
    return Photo.crop(picture, np.ones(picture.shape[:2], bool) if task.whole_frame else None)


def thumbnail(photo: Photo, mask: np.ndarray) -> bytes:
    """The photograph beside its mask, which covers the whole frame and is grey or RGB."""
    height, width = photo.shape_at(_THUMBNAIL)

    def small(pixels: np.ndarray) -> np.ndarray:
        # Four samples for each pixel keep thin vessels, in a fraction of the time that averaging them all takes.
        pixels = cv2.resize(cv2.resize(pixels, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)
        return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)

    return jpeg(np.hstack([small(photo.pixels), small(mask[photo.box])]), 2 * _THUMBNAIL)


def output_files(result: Segmentation, extras: Extras, predictor: Predictor) -> dict[str, bytes]:
    """By the ending of each file's name, the mask first. All have the input's size."""
    photo = result.photo

    def grey(strips: Iterable[np.ndarray]) -> bytes:
        levels = np.concatenate([(strip * 65535).round().astype(np.uint16) for strip in strips])
        return png(photo.uncrop(levels * photo.fov))

    files = {".png": png(result.mask)}
    if extras.probabilities:
        files[".probability.png"] = grey(map(vessel_map, resampled_strips(result.maps, photo.fov.shape)))
    if extras.probabilities and result.task.classes > 1:
        for name, index in (("artery", ARTERY), ("vein", VEIN)):
            strips = resampled_strips(result.maps[index : index + 1], photo.fov.shape)
            files[f".{name}.png"] = grey(map(vessel_map, strips))
    if extras.overlays:
        overlay = prediction_overlay(photo.pixels, result.native_classes)
        files[".overlay.jpg"] = jpeg(photo.uncrop(overlay), max(photo.frame))
    if extras.stages:
        files |= {f".{name}.png": grey([values]) for name, values in predictor.inner_maps(photo, result.size).items()}
    return files
