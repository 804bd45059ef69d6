"""Colour histograms inside the FOV."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from daseg.images.photo import Photo

_LEVELS = np.linspace(0, 1, 65)


def _histograms(photo: Photo) -> np.ndarray:
    return np.reshape(Image.fromarray(photo.pixels).histogram(Image.fromarray(photo.fov)), (3, 256))


def colour_quantiles(photos: Iterable[Photo]) -> tuple[tuple[float, ...], ...]:
    """Averaged over photographs, so that it describes a typical one, not the spread between them."""
    each = [
        [np.searchsorted(counts.cumsum() / counts.sum(), _LEVELS.clip(1e-4, 1 - 1e-4)) for counts in _histograms(photo)]
        for photo in photos
    ]
    return tuple(tuple(channel) for channel in np.mean(each, 0).round(2).tolist())


def match_colours(photo: Photo, quantiles: Sequence[Sequence[float]]) -> Photo:
    tables = [
        np.interp((counts.cumsum() - counts / 2) / counts.sum(), _LEVELS, wanted)
        for counts, wanted in zip(_histograms(photo), quantiles, strict=True)
    ]
    matched = np.asarray(Image.fromarray(photo.pixels).point(np.concatenate(tables).round().astype(int).tolist()))
    return photo.with_pixels(np.where(photo.fov[..., None], matched, photo.pixels))
