import gzip
import tracemalloc
import warnings

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid

from daseg.core.errors import DasegError
from daseg.core.parallel import in_threads
from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.decode import decode
from tests.support.encodings import (
    COLOUR,
    GREY,
    GREY_OR_COLOUR,
    channels_first,
    deep,
    dicom,
    jpeg2000,
    lossless_jpeg,
    pillow,
    tiff,
    tiff_pages,
)

PHANTOM = make_phantom(0, Camera(size=96))
CLEAN = PHANTOM.pixels[:80]
OTHER = CLEAN[::-1].copy()
JPEG = pillow(CLEAN, "JPEG", quality=95)


def read(data):
    return decode(bytes(data), "the file")


def error_from_clean(data):
    return np.abs(read(data).astype(int) - CLEAN).mean()


@st.composite
def pictures(draw):
    """Noise of any shape, from dim to bright, in few enough colours for a palette."""
    height, width, peak = draw(st.integers(5, 40)), draw(st.integers(5, 40)), draw(st.integers(32, 255))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    pixels = rng.integers(0, peak + 1, (250, 3), np.uint8)[rng.integers(0, 250, (height, width))]
    pixels[0, :2] = [[0], [peak]]
    return pixels


@pytest.mark.parametrize("name", GREY_OR_COLOUR | COLOUR | GREY)
@settings(max_examples=5)
@given(pixels=pictures())
def test_any_picture_through_any_lossless_encoding_gives_the_same_pixels(name, pixels):
    encode, grey = (GREY_OR_COLOUR | COLOUR | GREY)[name], pixels[..., 1].copy()
    if name not in GREY:
        assert np.array_equal(read(encode(pixels)), pixels)
    if name not in COLOUR:
        assert np.array_equal(read(encode(grey)), np.dstack([grey] * 3))


def without_segment(jpeg, marker):
    start = jpeg.index(marker)
    return jpeg[:start] + jpeg[start + 2 + int.from_bytes(jpeg[start + 2 : start + 4]) :]


@pytest.mark.parametrize("stated", ["YBR_FULL_422", "RGB"])
@pytest.mark.parametrize("marker", [b"", b"\xff\xee\0\x0eAdobe\0d\0\0\0\0\x01"], ids=["JFIF", "Adobe"])
def test_a_jpeg_in_dicom_has_its_colours_converted_once(stated, marker):
    frame = JPEG[:20] + marker + JPEG[20:]
    assert np.array_equal(read(dicom(CLEAN, uid.JPEGBaseline8Bit, frame, PhotometricInterpretation=stated)), read(JPEG))


def test_dicom_says_what_a_jpeg_without_markers_holds():
    luma_and_chroma = np.asarray(Image.fromarray(CLEAN).convert("YCbCr"))
    unconverted = imagecodecs.jpeg8_encode(CLEAN, 98, colorspace="YCbCr", outcolorspace="YCbCr", subsampling="444")
    for syntax, frame, stated in (
        (uid.JPEGBaseline8Bit, without_segment(unconverted, b"\xff\xe0"), "RGB"),
        (uid.JPEGBaseline8Bit, without_segment(JPEG, b"\xff\xe0"), "YBR_FULL_422"),
        (uid.JPEGLosslessSV1, lossless_jpeg(luma_and_chroma), "YBR_FULL"),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode(luma_and_chroma), "YBR_FULL"),
    ):
        assert error_from_clean(dicom(CLEAN, syntax, frame, PhotometricInterpretation=stated)) < 4


LOSSY = {
    "12-bit JPEG": lambda: imagecodecs.jpeg8_encode(deep(CLEAN, 12), 95, bitspersample=12),
    "CMYK JPEG": lambda: pillow(CLEAN, "JPEG", "CMYK", quality=95),
    "JPEG with a preview": lambda: pillow(
        CLEAN, "MPO", quality=95, save_all=True, append_images=[Image.new("RGB", (8, 8))]
    ),
    "JPEG in TIFF": lambda: tiff(CLEAN, compression="jpeg"),
    "AVIF": lambda: pillow(CLEAN, "AVIF", quality=95, speed=10),
}


@pytest.mark.parametrize("name", LOSSY)
def test_lossy_encodings(name):
    assert error_from_clean(LOSSY[name]()) < 4


def test_imagej_channels_in_another_order():
    tables = [np.outer(np.eye(3)[colour], np.arange(256)).astype(np.uint8) for colour in (2, 0, 1)]
    metadata = {"axes": "CYX", "LUTs": tables}
    data = tiff(channels_first(CLEAN[..., [2, 0, 1]]), photometric=None, imagej=True, metadata=metadata)
    assert np.array_equal(read(data), CLEAN)


@pytest.mark.parametrize("alpha", [PHANTOM.vessels * 255, ~PHANTOM.vessels * 255, PHANTOM.fov * 0, PHANTOM.fov * 99])
def test_alpha_does_not_change_the_retina(alpha):
    assert np.array_equal(read(pillow(np.dstack([PHANTOM.pixels, alpha.astype(np.uint8)]), "PNG")), PHANTOM.pixels)


def test_alpha_may_mark_the_outside():
    hidden = np.where(PHANTOM.fov[..., None], PHANTOM.pixels, np.uint8([200, 90, 40]))
    found = read(pillow(np.dstack([hidden, PHANTOM.fov * np.uint8(255)]), "PNG"))
    assert (found == PHANTOM.pixels).mean() > 0.99


SEVERAL = {
    **{
        kind: lambda kind=kind: pillow(CLEAN, kind, save_all=True, append_images=[Image.fromarray(OTHER)])
        for kind in ("GIF", "PNG", "WEBP", "TIFF")
    },
    "two sizes": lambda: tiff_pages((CLEAN, {}), (OTHER[:70], {})),
    "three grey pages": lambda: tiff(channels_first(CLEAN), photometric="minisblack"),
    "DICOM": lambda: dicom(CLEAN, NumberOfFrames=2, PixelData=CLEAN.tobytes() * 2),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_a_stack_is_refused_by_name(name):
    with pytest.raises(DasegError, match="the file: it holds several pictures"):
        read(SEVERAL[name]())


@pytest.mark.parametrize(
    "name", ["PNG", "TIFF", "lzw TIFF", "12-bit PPM", "12-bit JP2", "lossless JPEG", "12-bit DICOM"]
)
def test_half_a_file_is_refused(name):
    data = GREY_OR_COLOUR[name](CLEAN)
    with pytest.raises(DasegError, match="Cannot read the file"):
        read(data[: len(data) // 2])


def test_a_cut_jpeg_in_a_whole_dicom_is_refused():
    with pytest.raises(DasegError, match="truncated"):
        read(dicom(CLEAN, uid.JPEGBaseline8Bit, JPEG[: len(JPEG) // 2]))


def test_a_gzip_bomb_is_refused_without_being_held():
    bomb = gzip.compress(b"P6 30000 30000 255\n") + gzip.compress(bytes(10**7), 1) * 70
    tracemalloc.start()
    try:
        with pytest.raises(DasegError, match="limit of 100 megapixels"):
            read(bomb)
        assert tracemalloc.get_traced_memory()[1] < 10**8
    finally:
        tracemalloc.stop()


def test_sizes_inside_other_containers_are_limited(monkeypatch):
    frame = bytearray(JPEG)
    start = frame.index(b"\xff\xc0") + 5
    frame[start : start + 4] = (20_000).to_bytes(2) * 2
    monkeypatch.setattr("daseg.images.formats.dicom.MAX_BYTES", 1000)
    monkeypatch.setattr("daseg.images.formats.codestreams.MAX_BYTES", 1000)
    for data in (
        dicom(CLEAN, uid.JPEGBaseline8Bit, frame),
        dicom(CLEAN, Rows=20_000, Columns=20_000),
        dicom(CLEAN, uid.DeflatedExplicitVRLittleEndian),
        dicom(CLEAN, uid.JPEG2000Lossless, jpeg2000(CLEAN)),
        GREY_OR_COLOUR["JPEG XL"](CLEAN),
    ):
        with pytest.raises(DasegError, match="limit of 100 megapixels"):
            read(data)


def test_threads_neither_quote_a_patient_nor_touch_the_warning_filters(caplog):
    data = dicom(CLEAN, PatientID="Secret", StudyInstanceUID="1.2.3456", PixelData=CLEAN.tobytes() + bytes(8))
    data = data.replace(b"1.2.3456", b"Secret!!")
    read(data)
    with warnings.catch_warnings(record=True, action="always") as caught:
        filters = [*warnings.filters]
        assert all(np.array_equal(pixels, CLEAN) for pixels in in_threads(read, [data] * 40, 4))
        assert warnings.filters == filters
    assert "Secret" not in caplog.text + "".join(str(each.message) for each in caught)
