"""Pictures of predictions and their errors, in colours that colour-blind readers can tell apart."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from daseg.core.tasks import ARTERY, UNCERTAIN, VEIN
from daseg.images.labels import any_vessel

HIT, FALSE, MISSED, SWAPPED = (255, 255, 255), (230, 159, 0), (86, 180, 233), (204, 121, 167)
"""White, and Okabe and Ito's orange, sky blue and purple."""
_RED, _BLUE = (230, 70, 20), (0, 130, 255)
_CYAN, _YELLOW = (0, 255, 255), (240, 228, 66)
_FINE = 4
"""Bits of a pixel, in the places that OpenCV draws at."""


def class_colours(classes: np.ndarray, multiclass: bool) -> np.ndarray:
    """A mask as 0/255, or red arteries and blue veins, with the uncertain green."""
    if not multiclass:
        return classes * np.uint8(255)
    palette = np.zeros((256, 3), np.uint8)
    palette[ARTERY, 0] = palette[UNCERTAIN, 1] = palette[VEIN, 2] = 255
    return cv2.applyColorMap(classes, palette[:, None])  # NumPy's indexing takes several times as long


def label_colours(labels: np.ndarray, fov: np.ndarray) -> np.ndarray:
    """RGB from (classes, H, W): white vessels on black; or red arteries and blue veins, with the uncertain white."""
    picture = np.zeros((*fov.shape, 3), np.uint8)
    colours = {0: HIT} if len(labels) == 1 else {UNCERTAIN: HIT, ARTERY: _RED, VEIN: _BLUE}
    for channel, colour in colours.items():
        picture[labels[channel] & fov] = colour
    return picture


def prediction_overlay(pixels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    picture = pixels.copy()
    for value, colour in ((1, _CYAN), (ARTERY, (255, 0, 0)), (VEIN, (0, 60, 255))):
        picture[classes == value] = colour
    return picture


def laid_over(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A mask of `class_colours`, which shrinking has given soft edges, over its photograph."""
    if mask.ndim == 2:
        shares, colours = mask[..., None], [_CYAN]
    else:
        shares, colours = mask, [_RED, _CYAN, _BLUE]
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)  # or red is lost on red
    cover = cv2.transform(shares, np.ones((3, len(colours))))
    paint = cv2.transform(shares, np.transpose(colours) / 255)
    return cv2.add(cv2.multiply(pixels, 255 - cover, scale=1 / 255), paint)


def draw_marks(
    pixels: np.ndarray, zoom: float, circles: Sequence[Sequence[float]] = (), lines: Sequence[Sequence] = ()
) -> None:
    """White circles (x, y, radius) and yellow lines of points (x, y), given at 1 / `zoom` times the picture's size."""

    def fine(values: Sequence, corner: float = 0.5) -> np.ndarray:
        return (((np.array(values) + corner) * zoom - corner) * 2**_FINE).round().astype(np.int32)

    pen = (1 + max(pixels.shape) // 1000, cv2.LINE_AA, _FINE)
    for *centre, radius in circles:
        cv2.circle(pixels, fine(centre).tolist(), int(fine([radius], 0)[0]), HIT, *pen)
    cv2.polylines(pixels, [fine(line) for line in lines], False, _YELLOW, *pen)


def error_overlay(pixels: np.ndarray, predicted: np.ndarray, labels: np.ndarray, fov: np.ndarray) -> np.ndarray:
    """On the darkened green channel. `predicted` holds classes; `labels` is (classes, H, W)."""
    picture = np.repeat(pixels[..., 1:2] // 2, 3, axis=2)
    found, truth = (predicted > 0) & fov, any_vessel(labels) & fov
    picture[found & truth], picture[found & ~truth], picture[truth & ~found] = HIT, FALSE, MISSED
    if len(labels) > 1:
        picture[((predicted == ARTERY) & labels[VEIN]) | ((predicted == VEIN) & labels[ARTERY])] = SWAPPED
    return picture


def shrunk(pixels: np.ndarray, side: int) -> Image.Image:
    picture = Image.fromarray(pixels)
    picture.thumbnail((side, side), Image.Resampling.BILINEAR)
    return picture


def png(picture: np.ndarray | Image.Image) -> bytes:
    """Grey of 8 or 16 bits, or RGB. OpenCV writes a mask in a third of the time that Pillow's quickest level takes."""
    pixels = np.asarray(picture)
    pixels = pixels * np.uint8(255) if pixels.dtype == bool else pixels
    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels)[1].tobytes()


def jpeg(pixels: np.ndarray, side: int) -> bytes:
    buffer = io.BytesIO()
    shrunk(pixels, side).save(buffer, "JPEG", quality=85, subsampling=0)
    return buffer.getvalue()
