"""The picture in a DICOM file. Only the elements that describe its pixels are read, so nothing can quote a patient."""

import io
import warnings
import zlib

import cv2
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, pixel_array

from daseg.core.errors import DasegError
from daseg.images.files import format_of
from daseg.images.formats.codestreams import read_codestream
from daseg.images.formats.raster import MAX_BYTES, SEVERAL_PICTURES, TOO_LARGE, Raster, check_size

_PIXEL_TAGS = [
    tag for tag in pydicom.datadict.DicomDictionary if 0x0028_0002 <= tag <= 0x0028_1223 or tag >> 16 == 0x7FE0
]
_LUMA_AND_CHROMA = ("YBR_FULL", "YBR_FULL_422")
_COLOURS = ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR", "RGB", "YBR_ICT", "YBR_RCT", *_LUMA_AND_CHROMA)

# Cameras bend the standard in ways that pydicom mends. Set once, since `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydicom\.")


def read_dicom(data: bytes) -> Raster:
    dataset = _open(data)
    colours = dataset.PhotometricInterpretation
    if colours not in _COLOURS:
        raise DasegError(f"its colours are none of {', '.join(_COLOURS)}")
    raster, is_rgb = _stored(dataset)
    if colours == "PALETTE COLOR":
        return Raster(apply_color_lut(raster.values, dataset))
    if dataset.get("PixelRepresentation") == 1:
        raster = _unsigned(raster.values, dataset.BitsStored)
    if colours in _LUMA_AND_CHROMA and not is_rgb:
        return Raster(cv2.cvtColor(raster.to_8_bits()[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB))
    return raster.inverted() if colours == "MONOCHROME1" else raster


def _open(data: bytes) -> pydicom.Dataset:
    _refuse_to_inflate(data)
    dataset = pydicom.dcmread(io.BytesIO(data), force=True, specific_tags=[*_PIXEL_TAGS])
    if "PixelData" not in dataset or "Columns" not in dataset:
        raise DasegError("it is a DICOM file that holds no picture, or is truncated")
    check_size(dataset.Columns, dataset.Rows)
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise DasegError(SEVERAL_PICTURES)
    if "TransferSyntaxUID" not in dataset.file_meta:  # an old file, with no header
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return dataset


def _refuse_to_inflate(data: bytes) -> None:
    """pydicom inflates a deflated file whole, whatever its size."""
    file = io.BytesIO(data)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    deflated = meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    if deflated and len(zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(), MAX_BYTES)) == MAX_BYTES:
        raise DasegError(TOO_LARGE)


def _stored(dataset: pydicom.Dataset) -> tuple[Raster, bool]:
    """The values, and whether a codec has already made them RGB."""
    syntax, white = dataset.file_meta.TransferSyntaxUID, 2**dataset.BitsStored - 1
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        return Raster(pixel_array(dataset, raw=True, index=0), white), False
    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if format_of(frame) not in ("JPEG", "JPEG2000", "JPEGXL"):
        raise DasegError(f"daseg does not read its compression, {syntax.name}")
    raster, is_rgb = read_codestream(frame, stored_as_rgb=dataset.PhotometricInterpretation == "RGB")
    return Raster(raster.values, min(white, raster.white or white)), is_rgb


def _unsigned(values: np.ndarray, bits: int) -> Raster:
    """Signed values either span their bits' range, or begin near zero."""
    half = 2 ** (bits - 1)
    shifted = (values.astype(np.int64) + half) % (2 * half)  # JPEG codecs return the bare bits, with no sign
    if shifted.min() < half / 2:
        return Raster(shifted, 2 * half - 1)
    return Raster(shifted - min(half, shifted.min()))
