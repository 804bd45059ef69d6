"""The field of view of a photograph that came without a mask."""

import cv2
import numpy as np

from daseg.images.inset import find_inset
from daseg.images.regions import SMALLEST_SHARE, box_of, hull, largest_region, square

_SEARCH_SIZE = 512
_SHARP_EDGE = 0.2
"""The step across a FOV's edge, as a share of the brightness there. Vignetting is gentler."""
_STANDS_OUT = 3
"""How much further from the surround's colour the inside of a FOV's edge is than the rest of the frame."""


def derive_fov(pixels: np.ndarray) -> np.ndarray:
    """The region that a sharp edge parts from a plain surround, or else the whole frame.

    In a screenshot or on a page, it is that of the photograph inside.
    """
    small, factor = _shrunk(pixels)
    retina = _retina(small)
    if retina is None or _has_a_corner(retina):
        inset = _fov_of_inset(pixels, small, factor)
        if inset is not None:
            return inset
    return np.ones(pixels.shape[:2], bool) if retina is None else _enlarged(retina, factor, pixels.shape)


def _shrunk(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    height, width = pixels.shape[:2]
    factor = min(height, width, max(1, round(max(height, width) / _SEARCH_SIZE)))
    # Whole blocks are averaged three times as fast as fractions of pixels.
    rows, columns = height // factor, width // factor
    whole_blocks = pixels[: rows * factor, : columns * factor]
    return cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA), factor


def _enlarged(mask: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    outline = np.pad(mask.view(np.uint8) * np.uint8(255), (0, 1), "edge")
    return cv2.resize(outline, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)[: shape[0], : shape[1]] > 127


def _has_a_corner(region: np.ndarray) -> bool:
    """A camera's FOV is round. A window, a panel or a whole photograph is not."""
    boxed = region[box_of(region)]
    inward = min(boxed.shape) // 40
    return bool(boxed[np.ix_([inward, -1 - inward], [inward, -1 - inward])].any())


def _fov_of_inset(pixels: np.ndarray, small: np.ndarray, factor: int) -> np.ndarray | None:
    inset = find_inset(small)
    if inset is None:
        return None
    rows, columns = (slice(side.start * factor, side.stop * factor) for side in inset.box)
    photograph, fov = pixels[rows, columns], np.zeros(pixels.shape[:2], bool)
    inner, inner_factor = _shrunk(photograph)
    retina = _retina(inner)
    if retina is None and not inset.is_rectangle:
        return None
    fov[rows, columns] = True if retina is None else _enlarged(retina, inner_factor, photograph.shape)
    return fov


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
    region = None if level is None else largest_region(contrast > level, max(small.shape) // 60)
    if region is None or region.mean() < SMALLEST_SHARE:
        return None
    # The hull restores parts too dark to pass. It is taken without the camera's notch, which would widen it.
    body = largest_region(region, max(small.shape) // 20)
    retina = region if body is None else region | hull(body)
    inner, outer = contrast[retina & (cv2.erode(retina.view(np.uint8), square(9)) == 0)], contrast[~retina]
    return retina if inner.size and np.median(inner) > _STANDS_OUT * np.median(outer) else None


def _edge_level(contrast: np.ndarray) -> float | None:
    """The brightness whose outline runs along the steepest edge, if that edge is sharp."""
    low, high = cv2.erode(contrast, square(3)), cv2.dilate(contrast, square(3))
    brightest = max(3, np.percentile(contrast[::2, ::2], 100 * (1 - SMALLEST_SHARE)))
    log_step = np.log(np.maximum(high - low, 1e-9)).ravel()
    best, best_step = None, 0.0
    for level in np.geomspace(2, brightest, 24).tolist():
        outline = log_step[np.flatnonzero((low <= level) & (high > level))]
        if outline.size > max(contrast.shape) / 4 and (typical := np.exp(outline.mean())) > best_step:
            best, best_step = level, typical
    return best if best is not None and best_step > max(2, _SHARP_EDGE * best) else None
