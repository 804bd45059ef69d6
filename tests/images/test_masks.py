import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.morphology import skeletonize

from daseg.core.tasks import ARTERY, BACKGROUND, UNCERTAIN, VEIN
from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.decode import read_picture
from daseg.images.fov import derive_fov
from daseg.images.labels import to_artery_vein, to_fov, to_vessels
from daseg.images.vessels import local_width, mean_width, thin_vessels

PHANTOM = make_phantom(1, Camera(size=320, calibre=8))
VESSELS, FOV, PIXELS = PHANTOM.vessels, PHANTOM.fov, PHANTOM.pixels


def with_palette(indices, colours):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(colours)
    return picture


def antialiased():
    soft = ndimage.gaussian_filter(VESSELS * 255.0, 0.7)
    return Image.fromarray(np.where(VESSELS, soft.clip(128), soft.clip(0, 127)).round().astype(np.uint8))


LABELS = {
    "zero-one.png": Image.fromarray(VESSELS.astype(np.uint8)),
    "one-bit.png": Image.fromarray(VESSELS),
    "sixteen.png": Image.fromarray(VESSELS * np.uint16(65535)),
    "sixteen-zero-one.tif": Image.fromarray(VESSELS.astype(np.uint16)),
    "rgb.png": Image.fromarray(VESSELS).convert("RGB"),
    "red.png": with_palette(VESSELS, [0, 0, 0, 128, 0, 0]),
    "reversed.gif": with_palette(~VESSELS, [255, 255, 255, 0, 0, 0]),
    "near-black.gif": with_palette(VESSELS, [4, 2, 4, 252, 254, 252]),
    "soft.png": antialiased(),
    "lossy.jpg": Image.fromarray(VESSELS).convert("L"),
    "dark-on-white.png": Image.fromarray(~VESSELS),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_however_saved(tmp_path, name):
    LABELS[name].save(tmp_path / name, quality=90)
    mask, inverted = to_vessels(read_picture(tmp_path / name), FOV)
    assert np.array_equal(mask, VESSELS)
    assert inverted == (name == "dark-on-white.png")


def test_an_empty_label_on_a_near_black_palette_stays_empty():
    assert not to_vessels(np.full((9, 9, 3), (4, 2, 4), np.uint8), np.ones((9, 9), bool))[0].any()


def test_a_fov_drawn_dark_on_white():
    assert np.array_equal(to_fov(np.dstack([~FOV * np.uint8(255)] * 3)), FOV)


def test_crossings_and_white_are_uncertain():
    colours = np.array([[[0, 0, 0], [255, 0, 0], [0, 0, 255], [0, 255, 0], [255, 255, 255]]], np.uint8)
    classes, _ = to_artery_vein(colours, np.ones((1, 5), bool))
    assert classes.argmax(0).tolist() == [[BACKGROUND, ARTERY, VEIN, UNCERTAIN, UNCERTAIN]]


def surrounded(values):
    return np.where(FOV[..., None], PIXELS, values).astype(np.uint8)


def with_text():
    picture = Image.fromarray(PIXELS)
    ImageDraw.Draw(picture).text((2, 2), "OD 12:04\nID 7", "white")
    return np.asarray(picture)


PICTURES = {
    "plain": (PIXELS, FOV),
    "cut off": (PIXELS[50:-50], FOV[50:-50]),
    "dark": (PIXELS // 8, FOV),
    "all red": (PIXELS * np.uint8([1, 0, 0]), FOV),
    "grey surround": (surrounded(90), FOV),
    "white surround": (surrounded(255), FOV),
    "noisy surround": (surrounded(np.random.default_rng(0).integers(0, 40, PIXELS.shape)), FOV),
    "text": (with_text(), FOV),
    "no border": (PIXELS[70:-70, 70:-70], FOV[70:-70, 70:-70]),
    "grey with no border": (PIXELS[70:-70, 70:-70, [1, 1, 1]], FOV[70:-70, 70:-70]),
    "blank": (PIXELS * 0, FOV | True),
    "one pixel": (PIXELS[:1, :1], np.ones((1, 1), bool)),
}


@pytest.mark.parametrize("name", PICTURES)
def test_derived_fov(name):
    pixels, expected = PICTURES[name]
    found = derive_fov(np.ascontiguousarray(pixels))
    assert (found & expected).sum() / (found | expected).sum() > 0.97


def test_width_is_read_on_the_centreline():
    mask = np.zeros((40, 200), bool)
    mask[5:12], mask[30] = True, True
    assert thin_vessels(mask)[:, 20:-20].sum() == thin_vessels(mask)[30, 20:-20].sum() == 160
    assert mean_width(mask) == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("blur", [1, 3, 12])
def test_widths_are_exactly_those_of_scipys_transforms(blur):
    mask = ndimage.gaussian_filter(np.random.default_rng(blur).normal(size=(150, 211)), blur)[:, ::-1] > 0
    nearest = ndimage.distance_transform_edt(~skeletonize(mask), return_distances=False, return_indices=True)
    expected = 2 * ndimage.distance_transform_edt(mask)[tuple(nearest)] * mask
    assert np.array_equal(local_width(mask), expected.astype(np.float32))
