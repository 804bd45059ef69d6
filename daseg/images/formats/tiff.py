"""The one photograph in a TIFF file, among its thumbnails, pyramid levels and channel pages."""

import io

import numpy as np
import tifffile
from PIL import Image
from tifffile import PHOTOMETRIC

from daseg.core.errors import DasegError
from daseg.images.formats.common import raster_of
from daseg.images.formats.raster import SEVERAL_PICTURES, Raster, check_size

_THUMBNAIL_AREA = 1 / 4
"""Of the photograph's, at most, for a page that is not marked as a thumbnail."""


def read_tiff(data: bytes) -> Raster:
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        series = _photograph(tiff)
        page = series.keyframe
        check_size(page.imagewidth, page.imagelength)
        if page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW) or data[8:10] == b"CR":
            raise DasegError("it is a camera's raw file; export it as TIFF or JPEG")
        if any(start + count > len(data) for start, count in zip(page.dataoffsets, page.databytecounts, strict=True)):
            raise DasegError("the file is truncated")
        channels = _channel_axis(series)
        if page.photometric not in (
            PHOTOMETRIC.MINISBLACK,
            PHOTOMETRIC.MINISWHITE,
            PHOTOMETRIC.RGB,
            PHOTOMETRIC.PALETTE,
        ):
            image = Image.open(io.BytesIO(data), formats=["TIFF"])  # Pillow converts CMYK, YCbCr and Lab
            image.seek(page.index)
            return raster_of(image)
        values = np.moveaxis(series.asarray(), [series.axes.index(axis) for axis in "YX"], (0, 1))
        values = values.reshape(page.imagelength, page.imagewidth, -1)
        if channels == "C":
            values = values[..., _channel_order(tiff)]
        return _in_colour(values, page).turned(page.tags.valueof("Orientation", 1))


def _photograph(tiff: tifffile.TiffFile) -> tifffile.TiffPageSeries:
    def area(series: tifffile.TiffPageSeries) -> int:
        return series.keyframe.imagewidth * series.keyframe.imagelength

    if not tiff.series:
        raise DasegError("the file is truncated, or holds no picture")
    largest, *others = sorted((each for each in tiff.series if not each.keyframe.is_mask), key=area, reverse=True)
    if any(not each.keyframe.is_reduced and area(each) > _THUMBNAIL_AREA * area(largest) for each in others):
        raise DasegError(SEVERAL_PICTURES)
    return largest


def _channel_axis(series: tifffile.TiffPageSeries) -> str | None:
    """`S` for the samples of a pixel, or `C` for a page per channel, as ImageJ and OME write."""
    axes = [(axis, size) for axis, size in zip(series.axes, series.shape, strict=True) if axis not in "YX" and size > 1]
    if axes not in ([], [("S", 2)], [("S", 3)], [("S", 4)], [("C", 3)]):
        raise DasegError(SEVERAL_PICTURES)
    return axes[0][0] if axes else None


def _channel_order(tiff: tifffile.TiffFile) -> list[int]:
    """ImageJ may show its channels in other colours than red, green, blue."""
    colours = [int(table[:, -1].argmax()) for table in (tiff.imagej_metadata or {}).get("LUTs", [])]
    return np.argsort(colours).tolist() if sorted(colours) == [0, 1, 2] else [0, 1, 2]


def _in_colour(values: np.ndarray, page: tifffile.TiffPage) -> Raster:
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return Raster(palette.astype(np.uint8)[values[..., 0].astype(np.uint16)])
    white = 2**page.bitspersample - 1 if values.dtype.kind in "ub" and isinstance(page.bitspersample, int) else None
    raster = Raster(values, white)
    return raster.inverted() if page.photometric == PHOTOMETRIC.MINISWHITE else raster
