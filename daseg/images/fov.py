"""The field of view of a photograph that came without a mask."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import ConvexHull

_SEARCH_SIZE = 512
_SMALLEST_SHARE = 0.1
_SHARP_EDGE = 0.2
"""The step across a FOV's edge, as a share of the brightness there. Vignetting is gentler."""
_STANDS_OUT = 3
"""How much further from the surround's colour the inside of a FOV's edge is than the rest of the frame."""


def derive_fov(pixels: np.ndarray) -> np.ndarray:
    """The region that a sharp edge parts from a plain surround, or else the whole frame."""
    height, width = pixels.shape[:2]
    small = np.asarray(Image.fromarray(pixels).reduce(max(1, round(max(height, width) / _SEARCH_SIZE))), np.float32)
    retina = _retina(small)
    if retina is None:
        return np.ones((height, width), bool)
    outline = Image.fromarray(retina.astype(np.uint8) * 255)
    return np.asarray(outline.resize((width, height), Image.Resampling.BILINEAR)) > 127


def _surround(small: np.ndarray) -> np.ndarray | None:
    """The corners' colour, if it is neutral or nearly black."""
    side = max(1, min(small.shape[:2]) // 25)
    ends = (slice(0, side), slice(-side, None))
    colour = np.median([np.median(small[rows, columns], (0, 1)) for rows in ends for columns in ends], 0)
    return colour if np.ptp(colour) < 25 else None


def _retina(small: np.ndarray) -> np.ndarray | None:
    surround = _surround(small)
    if surround is None:
        return None
    contrast = ndimage.uniform_filter(np.maximum.reduce([abs(small[..., c] - surround[c]) for c in range(3)]), 3)
    level = _edge_level(contrast)
    region = None if level is None else _largest_region(contrast > level, max(small.shape) // 60)
    if region is None or region.mean() < _SMALLEST_SHARE:
        return None
    # The hull restores parts too dark to pass. It is taken without the camera's notch, which would widen it.
    body = _largest_region(region, max(small.shape) // 20)
    retina = region if body is None else region | _hull(body)
    inner, outer = contrast[retina & ~ndimage.minimum_filter(retina, 9)], contrast[~retina]
    return retina if inner.size and np.median(inner) > _STANDS_OUT * np.median(outer) else None


def _edge_level(contrast: np.ndarray) -> float | None:
    """The brightness whose outline runs along the steepest edge, if that edge is sharp."""
    low, high = ndimage.minimum_filter(contrast, 3), ndimage.maximum_filter(contrast, 3)
    step = high - low
    best, best_step = None, 0.0
    for level in np.geomspace(2, max(3, np.percentile(contrast, 100 * (1 - _SMALLEST_SHARE))), 24):
        outline = step[(low <= level) & (high > level)]
        if outline.size > max(contrast.shape) / 4 and (typical := np.exp(np.log(outline).mean())) > best_step:
            best, best_step = level, typical
    return best if best is not None and best_step > max(2, _SHARP_EDGE * best) else None


def _largest_region(mask: np.ndarray, narrowest: int) -> np.ndarray | None:
    """Opening first parts the retina from burned-in text and specks."""
    side = max(3, narrowest) | 1
    regions, count = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(mask, side), side))
    return regions == 1 + np.bincount(regions.ravel())[1:].argmax() if count else None


def _hull(mask: np.ndarray) -> np.ndarray:
    points = np.argwhere(mask & ~ndimage.minimum_filter(mask, 3, mode="constant"))[:, ::-1]
    picture = Image.new("1", mask.shape[::-1])
    ImageDraw.Draw(picture).polygon(points[ConvexHull(points, qhull_options="QJ").vertices].ravel().tolist(), fill=1)
    return np.asarray(picture)
