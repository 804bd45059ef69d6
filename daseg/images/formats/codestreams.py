"""The members of the JPEG family that Pillow cannot read in full, as files or inside DICOM."""

import re
from collections.abc import Callable

import imagecodecs
import numpy as np

from daseg.core.errors import DasegError
from daseg.images.files import format_of
from daseg.images.formats.raster import MAX_BYTES, TOO_LARGE, Raster, check_size

_JPEG_LS, _LOSSLESS = 0xF7, 0xC3
_FRAME_MARKERS = {*range(0xC0, 0xD0), _JPEG_LS} - {0xC4, 0xC8, 0xCC}
_NAMES_ITS_COLOURS = re.compile(rb"\xff\xe0..JFIF|\xff\xee..Adobe", re.DOTALL)


def read_codestream(data: bytes, stored_as_rgb: bool = False) -> tuple[Raster, bool]:
    """The picture, and whether the codec has made its colours RGB. Lossless ones return what they were given."""
    kind = format_of(data)
    if kind == "JPEG":
        return _jpeg(data, stored_as_rgb)
    if kind == "JPEG2000":
        return Raster(_bounded(imagecodecs.jpeg2k_decode, data), 2 ** jpeg2000_bits(data) - 1), False
    return Raster(_bounded(imagecodecs.jpegxl_decode, data)), True


def jpeg2000_bits(data: bytes) -> int:
    """Of the first component, from the SIZ segment."""
    return (data[data.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1


def _bounded(decode: Callable[..., np.ndarray], data: bytes) -> np.ndarray:
    """Decode into a buffer of the largest size allowed, which takes memory only as far as it is written."""
    try:
        values = decode(data, out=np.empty(MAX_BYTES, np.uint8).data)
    except ValueError as error:
        if "buffer is smaller" not in str(error):
            raise
        raise DasegError(TOO_LARGE) from error
    check_size(values.shape[1], values.shape[0])
    return values.copy()


def _jpeg(data: bytes, stored_as_rgb: bool) -> tuple[Raster, bool]:
    start = 2
    while data[start + 1] not in _FRAME_MARKERS:
        start += 1 if data[start + 1] == 0xFF else 2 + int.from_bytes(data[start + 2 : start + 4])
    process, white, in_colour = data[start + 1], 2 ** data[start + 4] - 1, data[start + 9] == 3
    check_size(int.from_bytes(data[start + 7 : start + 9]), int.from_bytes(data[start + 5 : start + 7]))
    if data.find(b"\xff\xd9", start) < 0:  # libjpeg would fill the rest with grey
        raise DasegError("its picture is truncated")
    if process == _JPEG_LS:
        return Raster(imagecodecs.jpegls_decode(data), white), False
    as_stored = process == _LOSSLESS or (stored_as_rgb and not _NAMES_ITS_COLOURS.search(data[:start]))
    space = "RGB" if as_stored and in_colour else None
    return Raster(imagecodecs.jpeg_decode(data, colorspace=space, outcolorspace=space), white), not as_stored
