"""The formats that Pillow opens. It cuts deep colour to 8 bits, so it reads only the header of those."""

import io
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from daseg.core.errors import DasegError
from daseg.images.formats.raster import SEVERAL_PICTURES, Raster, check_size

# `check_size` is the limit. Set once, since `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_common(data: bytes, kind: str) -> Raster:
    if kind == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener()
    try:
        image = Image.open(io.BytesIO(data), formats=[kind])
    except UnidentifiedImageError as error:
        if kind == "JPEG":  # of 12 or 16 bits, or JPEG-LS
            return read_without_pillow(data)
        raise DasegError(f"its {kind} header is damaged") from error
    check_size(*image.size)
    # A JPEG's further pictures are its previews and depth maps.
    if kind != "JPEG" and getattr(image, "is_animated", False):
        raise DasegError(SEVERAL_PICTURES)
    return _deep(image, data) or raster_of(image)


def read_without_pillow(data: bytes) -> Raster:
    from daseg.images.formats.codestreams import read_codestream

    return read_codestream(data)[0]


def raster_of(image: Image.Image) -> Raster:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F" or image.mode.startswith("I"):
        return Raster(np.asarray(image, np.float32 if image.mode == "F" else np.uint16))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return Raster(np.asarray(image if image.mode == mode else image.convert(mode)))


def _deep(image: ImageFile.ImageFile, data: bytes) -> Raster | None:
    if image.format == "PNG" and data[24] == 16:  # the header's bit depth
        import imagecodecs

        return Raster(imagecodecs.png_decode(data)).turned(image.getexif().get(ExifTags.Base.Orientation, 1))
    if image.format == "JPEG2000":
        from daseg.images.formats.codestreams import jpeg2000_bits

        return read_without_pillow(data) if jpeg2000_bits(data) != 8 else None
    if image.format == "PPM":
        codec, _, offset, arguments = image.tile[0]
        if codec == "ppm" and isinstance(arguments, tuple):  # binary, with a white other than 255
            white, shape = arguments[-1], (image.height, image.width, len(image.getbands()))
            values = np.frombuffer(data, ">u2" if white > 255 else "u1", int(np.prod(shape)), offset)
            return Raster(values.reshape(shape).astype(np.uint16), white)
    return None
