"""One photograph to its files."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import cv2
import numpy as np

from daseg.core.tasks import ARTERY, VEIN, Task
from daseg.images.overlay import class_colours, draw_marks, jpeg, laid_over, png, prediction_overlay
from daseg.images.photo import Photo
from daseg.inference.decisions import decide, vessel_map
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor, WorkingMaps
from daseg.inference.resampling import resampled_strips
from daseg.morphometry.relabel import one_class_per_segment
from daseg.morphometry.tracing import Tracing, trace_probabilities

THUMBNAIL = 400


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
    predictor: Predictor | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, photo: Photo, predictor: Predictor, size: int | None = None) -> "Segmentation":
        size = size or predictor.size_for(photo)
        working, maps = predictor.at_working_scale(photo, size)
        return cls(photo, size, working, maps, predictor.threshold, predictor.task, predictor=predictor)

    @cached_property
    def classes(self) -> np.ndarray:
        """(h, w) at the working scale."""
        return decide(self.maps, self.threshold) * self.working.fov

    @cached_property
    def confidence(self) -> float:
        """Σ p² / Σ p: the precision that the model expects of itself."""
        return 1 - WorkingMaps(self.working, self.maps).doubt

    @cached_property
    def _decided(self) -> np.ndarray:
        """Made in strips, so that a huge picture needs little memory."""
        strips = resampled_strips(self.maps, self.photo.fov.shape)
        return np.concatenate([decide(strip, self.threshold) for strip in strips]) * self.photo.fov

    @cached_property
    def native_classes(self) -> np.ndarray:
        """(h, w) over the photo's box."""
        return one_class_per_segment(self._decided, self.tracing) if self.task.classes > 1 else self._decided

    @cached_property
    def tracing(self) -> Tracing:
        return trace_probabilities(self.maps, self._decided, self.photo.fov, self.threshold)

    @property
    def density(self) -> float:
        return int(np.count_nonzero(self.native_classes)) / int(np.count_nonzero(self.photo.fov))

    def native_maps(self) -> dict[str, Iterator[np.ndarray]]:
        """The probabilities over the photo's box, in strips, by the word in their files' names."""
        kinds = {"artery": self.maps[ARTERY, None], "vein": self.maps[VEIN, None]} if self.task.classes > 1 else {}
        return {
            name: map(vessel_map, resampled_strips(maps, self.photo.fov.shape))
            for name, maps in {"probability": self.maps, **kinds}.items()
        }

    @cached_property
    def mask(self) -> np.ndarray:
        """As it is saved, over the whole frame."""
        return self.photo.uncrop(class_colours(self.native_classes, self.task.classes > 1))


def for_folders(model: Model, flips: bool = False) -> Model:
    """A folder may mix cameras, so each photograph gets its own scale."""
    prediction = model.prediction
    flips = flips or prediction.always_flips
    blend = prediction.blend if flips else (fmean(prediction.blend),)
    return model.with_prediction(search=True, square=False, flips=flips, blend=blend)


def to_photo(picture: np.ndarray, task: Task) -> Photo:
    return Photo.crop(picture, np.ones(picture.shape[:2], bool) if task.whole_frame else None)


def thumbnail(photo: Photo, mask: np.ndarray, marks: Mapping[str, Any] | None = None, side: int = THUMBNAIL) -> bytes:
    """The photograph, and beside it the same under its mask, which covers the whole frame and is grey or RGB."""
    height, width = photo.shape_at(side)

    def small(pixels: np.ndarray) -> np.ndarray:
        # Four samples for each pixel keep thin vessels, in a fraction of the time that averaging them all takes.
        return cv2.resize(cv2.resize(pixels, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)

    plain = small(photo.pixels)
    covered = laid_over(plain, small(mask[photo.box]))
    draw_marks(covered, side / photo.size, **marks or {})
    return jpeg(np.hstack([plain, covered]), 2 * side)


def output_files(result: Segmentation, extras: Extras, marks: Mapping[str, Any] | None) -> dict[str, bytes]:
    """By the ending of each file's name, the mask first. All have the input's size."""
    photo = result.photo

    def grey(strips: Iterable[np.ndarray]) -> bytes:
        levels = np.concatenate([(strip * 65535).round().astype(np.uint16) for strip in strips])
        return png(photo.uncrop(levels * photo.fov))

    files = {".png": png(result.mask)}
    if extras.probabilities:
        files |= {f".{name}.png": grey(strips) for name, strips in result.native_maps().items()}
    if extras.overlays:
        overlay = prediction_overlay(photo.pixels, result.native_classes)
        draw_marks(overlay, 1, **marks or {})
        files[".overlay.jpg"] = jpeg(photo.uncrop(overlay), max(photo.frame))
    if extras.stages and result.predictor:
        stages = result.predictor.inner_maps(photo, result.size)
        files |= {f".{name}.png": grey([values]) for name, values in stages.items()}
    return files
