"""Fourier domain adaptation: Yang and Soatto, CVPR 2020.

Departures: it fine-tunes the source model rather than training anew; each source image is restyled a
few times beforehand rather than at every step; and the paper's entropy term and its later rounds of
self-training are left to the chain (`fda+pseudolabel`).
"""

import numpy as np
from pydantic import Field
from scipy import fft

from daseg.images.photo import Example, resize
from daseg.inference.model import Model
from daseg.methods.base import Method
from daseg.methods.context import IMAGES, Context
from daseg.training.augment import vary_camera
from daseg.training.canvases import labelled_canvas


def swap_low_amplitudes(pixels: np.ndarray, style: np.ndarray, beta: float) -> np.ndarray:
    """`pixels` with the lowest frequencies' amplitudes of `style`. Both are (h, w, 3) uint8."""
    ours, theirs = (fft.rfft2(each.astype(np.float32), axes=(0, 1)) for each in (pixels, style))
    half = int(min(pixels.shape[:2]) * beta)
    low = np.ix_(np.arange(-half, half + 1), np.arange(half + 1))
    ours[low] = np.abs(theirs[low]) * np.exp(1j * np.angle(ours[low]))
    return fft.irfft2(ours, pixels.shape[:2], axes=(0, 1)).clip(0, 255).round().astype(np.uint8)


class Fda(Method):
    """Train on source images that wear the target's low-frequency amplitudes."""

    beta: float = Field(0.01, gt=0, lt=0.5)
    """The swapped band's half-width, as a share of the image's shorter side."""
    styles: int = Field(3, ge=1)
    """Target images that each source image is restyled after."""
    steps: int = Field(400, ge=1)
    """Steps of fine-tuning."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate."""

    source_sees_target = True

    def train_source(self, model: Model, context: Context) -> Model:
        # Only their lowest frequencies are read, so small copies do.
        styles = [resize(photo.pixels, (256, 256)) for photo in context.target.sample(IMAGES)]
        canvases = []
        for source in context.sources:
            for photo, labels in source.train.sample(IMAGES):
                for pick in np.random.permutation(len(styles))[: self.styles]:
                    restyled = swap_low_amplitudes(photo.pixels, resize(styles[pick], photo.fov.shape), self.beta)
                    canvases.append(labelled_canvas(model, Example(photo.with_pixels(restyled), labels), source.size))
        patches = context.patches(canvases)
        return context.fit(model, lambda: vary_camera(patches.draw(context.batch)), steps=self.steps, rate=self.rate)
