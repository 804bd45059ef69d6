"""The field of view of a photograph that came without a mask."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

_SEARCH_SIZE = 512
_SMALLEST_SHARE = 0.1
_SHARP_EDGE = 0.2
"""The step across a FOV's edge, as a share of the brightness there. Vignetting is gentler."""
_STANDS_OUT = 3
"""How much further from the surround's colour the inside of a FOV's edge is than the rest of the frame."""


def derive_fov(pixels: np.ndarray) -> np.ndarray:
    """The region that a sharp edge parts from a plain surround, or else the whole frame."""
    height, width = pixels.shape[:2]
    factor = min(height, width, max(1, round(max(height, width) / _SEARCH_SIZE)))
    # Whole blocks are averaged three times as fast as fractions of pixels.
    rows, columns = height // factor, width // factor
    small = cv2.resize(pixels[: rows * factor, : columns * factor], (columns, rows), interpolation=cv2.INTER_AREA)
    retina = _retina(small)
    if retina is None:
        return np.ones((height, width), bool)
    outline = np.pad(retina.view(np.uint8) * np.uint8(255), (0, 1), "edge")
    return cv2.resize(outline, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)[:height, :width] > 127


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _surround(small: np.ndarray) -> np.ndarray | None:
    """The corners' colour, if it is neutral or nearly black."""
    side = max(1, min(small.shape[:2]) // 25)
    ends = (slice(0, side), slice(-side, None))
    colour = np.median([np.median(small[rows, columns], (0, 1)) for rows in ends for columns in ends], 0)
    return colour.astype(np.float32) if np.ptp(colour) < 25 else None


def _retina(small: np.ndarray) -> np.ndarray | None:
    surround = _surround(small)
    if surround is None:
        return None
    contrast = cv2.blur(np.maximum.reduce([abs(small[..., c] - surround[c]) for c in range(3)]), (3, 3))
    level = _edge_level(contrast)
    region = None if level is None else _largest_region(contrast > level, max(small.shape) // 60)
    if region is None or region.mean() < _SMALLEST_SHARE:
        return None
    # The hull restores parts too dark to pass. It is taken without the camera's notch, which would widen it.
    body = _largest_region(region, max(small.shape) // 20)
    retina = region if body is None else region | _hull(body)
    inner, outer = contrast[retina & (cv2.erode(retina.view(np.uint8), _square(9)) == 0)], contrast[~retina]
    return retina if inner.size and np.median(inner) > _STANDS_OUT * np.median(outer) else None


def _edge_level(contrast: np.ndarray) -> float | None:
    """The brightness whose outline runs along the steepest edge, if that edge is sharp."""
    low, high = cv2.erode(contrast, _square(3)), cv2.dilate(contrast, _square(3))
    brightest = max(3, np.percentile(contrast[::2, ::2], 100 * (1 - _SMALLEST_SHARE)))
    log_step = np.log(np.maximum(high - low, 1e-9))
    best, best_step = None, 0.0
    for level in np.geomspace(2, brightest, 24).tolist():
        outline = log_step[(low <= level) & (high > level)]
        if outline.size > max(contrast.shape) / 4 and (typical := np.exp(outline.mean())) > best_step:
            best, best_step = level, typical
    return best if best is not None and best_step > max(2, _SHARP_EDGE * best) else None


def _largest_region(mask: np.ndarray, narrowest: int) -> np.ndarray | None:
    """Opening first parts the retina from burned-in text and specks."""
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _square(max(3, narrowest) | 1))
    count, regions, statistics, _ = cv2.connectedComponentsWithStats(opened, connectivity=4)
    return regions == 1 + int(statistics[1:, cv2.CC_STAT_AREA].argmax()) if count > 1 else None


def _hull(mask: np.ndarray) -> np.ndarray:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    picture = Image.new("1", mask.shape[::-1])  # OpenCV would also fill pixels just outside the hull
    ImageDraw.Draw(picture).polygon(cv2.convexHull(np.concatenate(outlines)).ravel().tolist(), fill=1)
    return np.asarray(picture)
