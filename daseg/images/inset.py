"""Where the photograph lies in a screenshot or on a page."""

from typing import NamedTuple

import cv2
import numpy as np

from daseg.images.regions import box_of, largest_region, morphed, square

_SMALLEST_SHARE = 0.02
_RINGING = 10
"""How many pixels into a page JPEG may carry the photograph's edge."""


class Inset(NamedTuple):
    box: tuple[slice, slice]
    is_rectangle: bool


def find_inset(small: np.ndarray) -> Inset | None:
    """Pages and windows are flat, and their text is stark. The photograph is the area that varies gently."""
    red, green, blue = cv2.split(small)
    spread = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, square(5))
    flat = (spread <= 1) & (cv2.subtract(red, blue) < 25)
    if flat.mean() < _SMALLEST_SHARE:
        return None
    gentle = morphed(~flat & (spread < 60), cv2.MORPH_OPEN, 7)
    area = largest_region(~flat, max(15, max(small.shape) // 20), counting=gentle)
    if area is None:
        return None
    rows, columns = box_of(area)
    page = np.ones_like(flat)
    page[rows, columns] = False
    if not _SMALLEST_SHARE < page.mean() < 1 - _SMALLEST_SHARE or flat[page].mean() < 0.3:
        return None
    box = _less_the_page(small[:, columns], rows), _less_the_page(small[rows].swapaxes(0, 1), columns)
    return Inset(box, bool(area[box].mean() > 0.9))


def _less_the_page(lines: np.ndarray, span: slice) -> slice:
    """`span` cut at the photograph's own edges, and a line further in, which may blend into the page."""

    def overshoot(beyond: int, inward: int) -> int:
        if not 0 <= beyond < len(lines):
            return 0
        inner = lines[beyond::inward][: 1 + min(_RINGING, (span.stop - span.start) // 4)]
        straight_edge = (abs(np.diff(inner.astype(int), axis=0)).max(2) > 25).mean(1) > 0.25
        return int(straight_edge.argmax()) + 1 if straight_edge.any() else 2

    return slice(span.start + overshoot(span.start - 1, 1), span.stop - overshoot(span.stop, -1))
