"""Any picture file as 8-bit RGB, turned as a viewer shows it."""

import gzip
import io
import threading
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from daseg.core.errors import DasegError, describe
from daseg.images.files import read_bytes

MAX_MEGAPIXELS = 100

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # the limit above takes its place
_WARNING_FILTERS = threading.Lock()
"""They belong to the process, so one thread's `catch_warnings` would end another's."""


def size_text(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}×{shape[0]}"


def read_picture(path: Path) -> np.ndarray:
    return decode(read_bytes(path), str(path))


def read_probabilities(path: Path) -> np.ndarray | None:
    """A grey map as float32 in 0..1, at its full depth. None for a two-valued picture, which is a mask."""
    pixels = np.atleast_3d(_stored_pixels(read_bytes(path), str(path)))
    pixels = pixels[..., :3].max(2) if pixels.shape[2] > 2 else pixels[..., 0]
    if pixels.dtype.kind == "f" and not 0 <= pixels.min() <= pixels.max() <= 1:
        raise DasegError(f"{path} holds values outside 0..1. Save probabilities, not logits.")
    if pixels.dtype.kind != "f" and ((pixels == pixels.min()) | (pixels == pixels.max())).all():
        return None
    return pixels.astype(np.float32) / (1 if pixels.dtype.kind == "f" else 255 if pixels.dtype == np.uint8 else 65535)


def decode(data: bytes, name: str) -> np.ndarray:
    """Returns (H, W, 3) uint8. `name` is for error messages only."""
    return _to_rgb8(_stored_pixels(data, name))


def _stored_pixels(data: bytes, name: str) -> np.ndarray:
    try:
        if not data:
            raise DasegError("the file is empty")
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        if data[128:132] == b"DICM":
            return _dicom_pixels(data)
        return _pixels(data)
    except Image.DecompressionBombError as error:
        raise DasegError(f"Cannot read {name}: it is over the limit of {MAX_MEGAPIXELS} megapixels.") from error
    except UnidentifiedImageError as error:
        raise DasegError(f"Cannot read {name}: it is not a picture in a known format.") from error
    except Exception as error:  # each codec has exceptions of its own
        raise DasegError(f"Cannot read {name}: {describe(error).rstrip('.')}.") from error


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise DasegError(f"{width}×{height} is over the limit of {MAX_MEGAPIXELS} megapixels")


def _pixels(data: bytes) -> np.ndarray:
    image = Image.open(io.BytesIO(data))
    _check_size(*image.size)
    if (deep := _deep_colour(image, data)) is not None:
        return _turned(deep, image.getexif().get(ExifTags.Base.Orientation, 1))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F" or image.mode.startswith("I"):
        return np.asarray(image)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _deep_colour(image: Image.Image, data: bytes) -> np.ndarray | None:
    """Colour of more than 8 bits, which Pillow would cut to its high byte."""
    if image.mode not in ("RGB", "RGBA"):
        return None
    if image.format == "PNG" and data[24] == 16:  # the header's bit depth
        return imagecodecs.png_decode(data)
    if image.format == "TIFF" and np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8:
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            page = tiff.pages.first
            return np.moveaxis(page.asarray(), page.axes.index("S"), -1)
    return None


def _turned(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def _dicom_pixels(data: bytes) -> np.ndarray:
    try:
        import pydicom
    except ImportError as error:
        raise DasegError("DICOM needs daseg's extra: pip install '.[dicom]'") from error
    # pydicom's warnings quote the values of faulty fields, which may be the patient's.
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
        dataset = pydicom.dcmread(io.BytesIO(data))
        _check_size(dataset.Columns, dataset.Rows)
        if int(dataset.get("NumberOfFrames") or 1) > 1:
            raise DasegError("it has several frames; save each as a file of its own")
        pixels = pydicom.pixels.pixel_array(dataset)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            return pydicom.pixels.apply_color_lut(pixels, dataset)
        inverted = dataset.PhotometricInterpretation == "MONOCHROME1"
        return (2**dataset.BitsStored - 1) - pixels if inverted else pixels


def _to_rgb8(pixels: np.ndarray) -> np.ndarray:
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] in (2, 4):
        colour, alpha = _to_8_bits(pixels[..., :-1]), _to_8_bits(pixels[..., -1:])
        pixels = ((colour.astype(np.uint16) * alpha + 127) // 255).astype(np.uint8)
    pixels = _to_8_bits(pixels)
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else np.ascontiguousarray(pixels)


def _to_8_bits(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    pixels = np.nan_to_num(pixels.astype(np.float32), copy=False).clip(0)
    peak = float(pixels.max())
    # Cameras store 10, 12 or 14 bits in 16, and few files say so.
    white = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if peak < 2**bits), peak)
    return (pixels * (255 / white)).clip(0, 255).round().astype(np.uint8)
