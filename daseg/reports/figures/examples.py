"""One image: the photograph, the truth, and the errors before and after, each with an enlarged detail."""

from collections.abc import Mapping

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from daseg.evaluation.diagnosis import Diagnosis
from daseg.images.overlay import FALSE, HIT, MISSED, SWAPPED, error_overlay, label_colours
from daseg.reports.figures.chart import extent, wrapped

_TILE, _GAP = 384, 8
"""In pixels."""
_DPI = 150
_FRAME = "#F0E442"


def example_figure(diagnosis: Diagnosis, headings: Mapping[str, str], name: str) -> Figure:
    """`headings` stand over each method's errors."""
    photo, labels = diagnosis.example
    errors = [error_overlay(photo.pixels, diagnosis.predictions[method], labels, photo.fov) for method in headings]
    pictures, detail = [photo.pixels, label_colours(labels, photo.fov), *errors], diagnosis.detail()
    zoom = _TILE / photo.size
    sheet = _sheet(pictures, photo.shape_at(_TILE), detail)
    truth = "Truth" if len(labels) == 1 else "Truth\nred arteries, blue veins"
    titles = ["Photograph", truth, *("\n".join(wrapped(n, 32) for n in each.split("\n")) for each in headings.values())]

    footer = wrapped(name, 40 * len(titles) - 85)

    # It is laid out by hand, in pixels, so that the sheet is not resampled once more.
    (tall, wide), above, below = sheet.shape[:2], 12 + 23 * extent(titles)[1], 24 + 20 * extent([footer])[1]
    figure = Figure((wide / _DPI, (above + tall + below) / _DPI), _DPI)
    axes = figure.add_axes((0, below / (above + tall + below), 1, tall / (above + tall + below)))
    axes.imshow(cv2.cvtColor(sheet, cv2.COLOR_RGB2RGBA), interpolation="none", aspect="auto")
    axes.set_axis_off()
    rows, columns = detail
    inset = (_TILE - photo.shape_at(_TILE)[1]) // 2
    for place, title in enumerate(titles):
        left, side = place * (_TILE + _GAP), zoom * (rows.stop - rows.start)
        axes.text(left + _TILE / 2, -6, title, ha="center", va="bottom")
        corner = left + inset + zoom * columns.start - 0.5, zoom * rows.start - 0.5
        axes.add_patch(Rectangle(corner, side, side, fill=False, edgecolor=_FRAME, linewidth=0.9))
    colours = {"found": HIT, "false": FALSE, "missed": MISSED}
    colours |= {"artery and vein swapped": SWAPPED} if len(labels) > 1 else {}
    swatches = [Patch(facecolor=f"#{bytes(each).hex()}", edgecolor="black", linewidth=0.5) for each in colours.values()]
    figure.legend(swatches, colours, loc="lower right", ncols=len(colours), frameon=False, borderaxespad=0.2)
    figure.text(0.003, 0.5 * below / figure.bbox.height, footer, va="center", fontsize=8)
    return figure


def _sheet(pictures: list[np.ndarray], shape: tuple[int, int], detail: tuple[slice, slice]) -> np.ndarray:
    """Side by side, each at `shape` over its detail."""
    (height, width), inset = shape, (_TILE - shape[1]) // 2
    sheet = np.full((height + _GAP + _TILE, len(pictures) * (_TILE + _GAP) - _GAP, 3), 255, np.uint8)
    for place, picture in enumerate(pictures):
        column = sheet[:, place * (_TILE + _GAP) :][:, :_TILE]
        column[:height, inset : inset + width] = _resized(picture, height, width)
        column[-_TILE:] = _resized(picture[detail], _TILE, _TILE)
    return sheet


def _resized(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    """Enlarged pixels stay square, so that no colour appears that is not in the legend."""
    way = cv2.INTER_AREA if width < picture.shape[1] else cv2.INTER_NEAREST_EXACT
    return cv2.resize(picture, (width, height), interpolation=way)
