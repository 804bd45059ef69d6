"""Photographs made ready for training: resized and encoded once, and kept on the device."""

import numpy as np
import torch

from daseg.images.photo import Example, Photo, resize
from daseg.inference.edges import widened
from daseg.inference.model import Model
from daseg.inference.predictor import present, recoloured, working_shape
from daseg.training.patches import Canvas


def make_canvas(model: Model, photo: Photo, size: int, labels: np.ndarray | None = None) -> Canvas:
    """`labels` (channels, h, w) span the photo's box, at any resolution."""
    prediction, device = model.prediction, model.network.device
    stored = size if prediction.square else min(size, photo.size)
    shape = working_shape(photo, stored, prediction)
    images, fov = present(recoloured(photo, prediction), shape, prediction, device)
    layers = [images[0], fov[0]]
    if labels is not None:
        layers.append(torch.from_numpy(np.stack([resize(c.astype(np.float32), shape) for c in labels])).to(device))
    return Canvas(torch.cat(layers).half(), size / stored)


def labelled_canvas(model: Model, example: Example, size: int) -> Canvas:
    """For true labels. A model that trims its edges must learn them wider, or it would trim twice."""
    canvas = make_canvas(model, example.photo, size, example.labels)
    distance = model.settings.trim_at(size / example.photo.size) / canvas.zoom
    canvas.layers[4:] = widened(canvas.layers[4:].float(), distance)
    return canvas
