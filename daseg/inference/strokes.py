"""How wide to draw a camera's vessels, and how sure of them to be, judged without labels.

A model draws its source's strokes, which overshoot the vessels by the habit of whoever labelled them. That
overshoot can be measured against the photograph itself. What a labeller of this camera would add in its place
is predicted from two things: the size of a pixel, and how faint the vessels are. `docs/auto.md` has the evidence.
"""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
import torch
from scipy.special import expit, logit

from daseg.images.photo import Photo
from daseg.images.regions import square
from daseg.inference.decisions import vessel_map
from daseg.inference.edges import FURTHEST, Boldness, logits_of
from daseg.inference.encoding import local_contrast, to_tensors
from daseg.inference.predictor import WorkingMaps

_DISTANCES = np.arange(-1.5, 2.6, 0.25)
_NEAR = square(9)
_ZOOMS = (0.45, 1.15)
"""Where a pixel's size matters. A finer one limits no labeller, and most coarser pictures were shrunk afterwards."""


class Strokes(NamedTuple):
    """What a model's strokes are like on one photograph, or on a typical one of a set."""

    overshoot: float
    """Working pixels by which their edges lie beyond the steepest change of brightness. NaN if there are none."""
    zoom: float
    """Working pixels for each native one."""
    doubt: float

    @classmethod
    def of(cls, working: WorkingMaps, size: int, native: int, threshold: float) -> "Strokes":
        """From an untrimmed prediction at the working scale `size`, of a photograph whose own size is `native`."""
        overshoot = _overshoot(vessel_map(working.maps), working.photo, threshold) * size / working.photo.size
        return cls(overshoot, size / native, working.doubt)

    @classmethod
    def typical(cls, each: Iterable["Strokes"]) -> "Strokes":
        """The medians. If no photograph has a stroke, nothing overshoots."""
        overshoots, zooms, doubts = zip(*each, strict=True)
        return cls(median([*filter(np.isfinite, overshoots)] or [0.0]), median(zooms), median(doubts))


class Habits(NamedTuple):
    """How people label. `python -m benchmarks.strokes` checks the choice of these on targets left out."""

    overshoot: float = 0.05
    """Working pixels by which a fine camera's labels lie beyond the steepest change of brightness."""
    rounding: float = 0.95
    """Native pixels by which those of a coarser camera are rounded outward."""
    boldness: Boldness = Boldness()

    def margin(self, strokes: Strokes) -> float:
        """Working pixels to move each edge inward. Only faintness moves them outward."""
        allowed = self.overshoot + self.rounding * (np.clip(strokes.zoom, *_ZOOMS) - _ZOOMS[0])
        outward, _ = self.boldness.at(strokes.doubt)
        return float(np.clip(max(0.0, strokes.overshoot - allowed) - outward, -FURTHEST, FURTHEST))

    def threshold(self, strokes: Strokes, source: float) -> float:
        _, rise = self.boldness.at(strokes.doubt)
        return float(expit(logit(source) - rise)) if rise else source


def _overshoot(vessels: np.ndarray, photo: Photo, threshold: float) -> float:
    """The trim after which the edges of the surest vessels cross the steepest brightness, in `photo`'s pixels."""
    inside = cv2.erode(photo.fov.view(np.uint8), _NEAR, borderValue=[0]) > 0
    judged = inside & (cv2.dilate(vessels, _NEAR) > (1 + threshold) / 2)
    green = local_contrast(*to_tensors(photo.pixels[None], photo.fov[None], torch.device("cpu")))[0, 1].numpy()
    logits = logits_of(torch.from_numpy(vessels)).numpy()
    outward, brightening = (np.stack([along[judged] for along in np.gradient(each)]) for each in (logits, green))
    slope = np.hypot(*outward)
    moved = expit(logits[judged] - logit(threshold) - _DISTANCES[:, None].astype(np.float32) * slope)
    on_edge = moved * (1 - moved)
    length = on_edge @ slope
    if not length.all():
        return np.nan
    # Without its sign, since an angiogram's vessels are bright.
    steepness = np.abs(on_edge @ (outward * brightening).sum(0)) / length
    best = int(steepness.argmax())
    around = slice(max(0, best - 1), best + 2)
    weights = steepness[around] - steepness[around].min()
    return float(np.average(_DISTANCES[around], weights=weights)) if weights.any() else np.nan
