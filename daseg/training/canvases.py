"""Photographs made ready for training: resized and encoded once, and kept on the device."""

import numpy as np
import torch

from daseg.images.photo import Example, Photo, resize
from daseg.inference.edges import widened
from daseg.inference.encoding import encode, light_of, to_tensors
from daseg.inference.model import Model
from daseg.inference.predictor import working_photo
from daseg.training.patches import LIGHT_STEP, Canvas


def make_canvas(
    model: Model, photo: Photo, size: int, domain: int, labels: np.ndarray | None = None, margin: float = 0
) -> Canvas:
    """`labels` (channels, h, w) span the photo's box at any resolution, and widen by `margin` working pixels."""
    prediction, device = model.prediction, model.network.device
    stored = size if prediction.square else min(size, photo.size)
    small = working_photo(photo, stored, prediction)
    pixels, fov = to_tensors(small.pixels[None], small.fov[None], device)
    layers = [encode(pixels, fov, prediction.encoding)[0], fov[0]]
    if labels is not None:
        resized = np.stack([resize(channel.astype(np.float32), small.fov.shape) for channel in labels])
        layers.append(widened(torch.from_numpy(resized).to(device), margin * stored / size) * fov[0])
    has_light = prediction.encoding == "contrast"
    light = light_of(pixels, fov)[0, :, ::LIGHT_STEP, ::LIGHT_STEP].clone() if has_light else None
    return Canvas(torch.cat(layers).half(), size / stored, model.task, domain, light)


def labelled_canvas(model: Model, example: Example, size: int, domain: int) -> Canvas:
    """For true labels. A model that trims its edges must learn them wider, or it would trim twice."""
    margin = model.settings.trim_at(size / example.photo.size)
    return make_canvas(model, example.photo, size, domain, example.labels, margin)
