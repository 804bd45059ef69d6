"""Lossless ways to save a picture. Each takes (H, W, 3) or (H, W) uint8 and gives the file's bytes."""

import gzip
import io
from functools import partial

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from tests.support.files import PATIENT


def deep(pixels, bits):
    return (pixels * ((2**bits - 1) / 255)).round().astype(np.uint16)


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def pillow(pixels, kind, mode=None, **options):
    picture = Image.fromarray(pixels)
    return written(lambda file: picture.convert(mode or picture.mode).save(file, kind, **options))


def tiff(pixels, **options):
    options.setdefault("photometric", "rgb" if pixels.ndim == 3 else "minisblack")
    return written(lambda file: tifffile.imwrite(file, pixels, **options))


def tiff_pages(*pages):
    """Each page is its pixels and tifffile's options."""
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        for pixels, options in pages:
            writer.write(pixels, photometric="rgb" if pixels.ndim == 3 else "minisblack", metadata=None, **options)
    return buffer.getvalue()


def netpbm(pixels, bits):
    header = f"P{6 if pixels.ndim == 3 else 5}\n# a comment\n{pixels.shape[1]} {pixels.shape[0]}\n{2**bits - 1}\n"
    return header.encode() + deep(pixels, bits).astype(">u2").tobytes()


def dicom(pixels, syntax=uid.ExplicitVRLittleEndian, frame=None, bits=8, header=True, **elements):
    """`frame` is the compressed picture, and `elements` overrule those that describe `pixels`."""
    dataset = Dataset()
    dataset.PatientName, dataset.SOPClassUID = PATIENT, uid.OphthalmicPhotography8BitImageStorage
    dataset.set_pixel_data(np.ascontiguousarray(pixels), "RGB" if pixels.ndim == 3 else "MONOCHROME2", bits)
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    dataset.file_meta.TransferSyntaxUID = syntax
    if frame is not None:
        dataset.PixelData = encapsulate([bytes(frame)], fragments_per_frame=2)
    dataset.update(elements)
    if not header:
        del dataset.file_meta
        return written(partial(dataset.save_as, implicit_vr=syntax.is_implicit_VR))
    return written(partial(dataset.save_as, enforce_file_format=True))


def channels_first(pixels):
    return np.ascontiguousarray(np.moveaxis(pixels, -1, 0))


def palette(pixels):
    colours, indices = np.unique(pixels.reshape(-1, 3), axis=0, return_inverse=True)
    return indices.reshape(pixels.shape[:2]).astype(np.uint8), np.pad(colours, ((0, 256 - len(colours)), (0, 0)))


def with_palette(pixels, kind):
    indices, colours = palette(pixels)
    picture = Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    return written(lambda file: picture.save(file, kind))


def dicom_palette(pixels):
    indices, colours = palette(pixels)
    elements = {"PhotometricInterpretation": "PALETTE COLOR"}
    for name, table in zip(("Red", "Green", "Blue"), deep(colours, 16).T, strict=True):
        elements[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        elements[f"{name}PaletteColorLookupTableData"] = table.tobytes()
    return dicom(indices, **elements)


def heic(pixels):
    picture = pillow_heif.from_pillow(Image.fromarray(pixels))
    return written(partial(picture.save, quality=-1, chroma=444, matrix_coefficients=0))


def lossless_jpeg(pixels, bits=8):
    space = "RGB" if pixels.ndim == 3 else None
    return imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=bits, colorspace=space, outcolorspace=space)


def jpeg2000(pixels, bits=8, container="j2k"):
    return imagecodecs.jpeg2k_encode(pixels, level=0, codecformat=container, bitspersample=bits, reversible=True)


GREY_OR_COLOUR = {
    **{kind: partial(pillow, kind=kind) for kind in ("PNG", "BMP", "PPM", "TIFF", "JPEG2000")},
    "WebP": partial(pillow, kind="WEBP", lossless=True),
    "opaque PNG": partial(pillow, kind="PNG", mode="RGBA"),
    "CMYK TIFF": partial(pillow, kind="TIFF", mode="CMYK"),
    "gzipped PPM": lambda p: gzip.compress(pillow(p, "PPM")),
    "lossless JPEG": lossless_jpeg,
    "12-bit lossless JPEG": lambda p: lossless_jpeg(deep(p, 12), 12),
    "JPEG-LS": imagecodecs.jpegls_encode,
    "JPEG XL": partial(imagecodecs.jpegxl_encode, lossless=True, effort=1),
    "16-bit PNG": lambda p: imagecodecs.png_encode(deep(p, 16)),
    "shifted PNG": lambda p: imagecodecs.png_encode(p.astype(np.uint16) << 8),
    **{f"{n}-bit PPM": partial(netpbm, bits=n) for n in (10, 12, 16)},
    **{f"{n}-bit JP2": lambda p, n=n: jpeg2000(deep(p, n), n, "jp2") for n in (10, 12, 16)},
    **{f"{name} TIFF": partial(tiff, compression=name) for name in ("lzw", "zlib", "packbits", "zstd")},
    "tiled BigTIFF": partial(tiff, tile=(16, 16), bigtiff=True),
    "big-endian TIFF": lambda p: tiff(deep(p, 16), byteorder=">"),
    "float TIFF": lambda p: tiff(p / np.float32(255)),
    "thumbnail first": lambda p: tiff_pages((p[::2, ::2], {"subfiletype": 1}), (p, {})),
    "unmarked thumbnail": lambda p: tiff_pages((p[::4, ::4], {}), (p, {})),
    "pyramid": lambda p: tiff_pages((p, {"subifds": 1}), (p[::2, ::2], {"subfiletype": 1})),
    **{
        syntax.name: partial(dicom, syntax=syntax)
        for syntax in (
            uid.ImplicitVRLittleEndian,
            uid.ExplicitVRLittleEndian,
            uid.DeflatedExplicitVRLittleEndian,
            uid.RLELossless,
        )
    },
    "DICOM with no header": partial(dicom, syntax=uid.ImplicitVRLittleEndian, header=False),
    "12-bit DICOM": lambda p: dicom(deep(p, 12), bits=12),
    "DICOM lossless JPEG": lambda p: dicom(p, uid.JPEGLosslessSV1, lossless_jpeg(p)),
    "DICOM 12-bit lossless JPEG": lambda p: dicom(deep(p, 12), uid.JPEGLossless, lossless_jpeg(deep(p, 12), 12), 12),
    "DICOM JPEG-LS": lambda p: dicom(p, uid.JPEGLSLossless, imagecodecs.jpegls_encode(p)),
    "DICOM 12-bit JPEG-LS": lambda p: dicom(
        deep(p, 12), uid.JPEGLSLossless, imagecodecs.jpegls_encode(deep(p, 12)), 12
    ),
    "DICOM 12-bit JPEG 2000": lambda p: dicom(deep(p, 12), uid.JPEG2000Lossless, jpeg2000(deep(p, 12), 12), 12),
}
COLOUR = {
    "HEIC": heic,
    "planar TIFF": lambda p: tiff(channels_first(p), planarconfig="separate"),
    "ImageJ channels": lambda p: tiff(channels_first(p), photometric=None, imagej=True, metadata={"axes": "CYX"}),
    "OME channels": lambda p: tiff(channels_first(p), photometric="minisblack", ome=True, metadata={"axes": "CYX"}),
    **{f"palette {kind}": partial(with_palette, kind=kind) for kind in ("PNG", "GIF", "TIFF", "BMP")},
    "planar DICOM": lambda p: dicom(p, PlanarConfiguration=1, PixelData=channels_first(p).tobytes()),
    "palette DICOM": dicom_palette,
    "DICOM YBR_RCT": lambda p: dicom(p, uid.JPEG2000Lossless, jpeg2000(p), PhotometricInterpretation="YBR_RCT"),
}
GREY = {
    "grey and alpha": partial(pillow, kind="PNG", mode="LA"),
    "white-is-zero TIFF": lambda p: tiff(255 - p, photometric="miniswhite"),
    "MONOCHROME1": lambda p: dicom(deep(255 - p, 12), bits=12, PhotometricInterpretation="MONOCHROME1"),
    "signed DICOM": lambda p: dicom(deep(p, 12).astype(np.int16) - 2048, bits=12),
}
