import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from daseg.core.errors import DasegError
from daseg.core.tasks import ARTERY, VEIN
from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.decode import decode_drawing
from daseg.images.labels import refuse_mistaken_label, to_artery_vein, to_fov, to_vessels
from tests.support.encodings import pillow

PHANTOM = make_phantom(1, Camera(size=320, calibre=8))
VESSELS, FOV = PHANTOM.vessels, PHANTOM.fov
CLASSES = PHANTOM.arteries + 2 * PHANTOM.veins
"""1 for arteries, 2 for veins and 3 where they cross."""
BLACK, WHITE, RED, GREEN, BLUE = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)
DISC = np.hypot(*(np.indices(FOV.shape) - 160)) < 25


def saved(pixels, kind="PNG", **options):
    return decode_drawing(pillow(pixels.astype(np.uint8), kind, **options), "the label")


def painted(*values, outside=None):
    """The background's value, then those of arteries, veins and crossings."""
    pixels = np.array([*values, *values[-1:] * 2], np.uint8)[CLASSES]
    if outside is not None:
        pixels[~FOV] = outside
    return saved(pixels)


SAME_VESSELS = {
    "0, 1, 2": painted(0, 1, 2),
    "0, 1, 2, 3": painted(0, 1, 2, 3),
    "0, 128, 255": painted(0, 128, 255),
    "0, 127, 255": painted(0, 127, 255),
    "lwnet's greys": painted(0, 170, 255, 85),
    "colours as grey": painted(0, 76, 29, 150),
    "255 outside": painted(0, 1, outside=255),
    "grey outside": painted(0, 255, outside=128),
    "red on white": painted(WHITE, RED),
    "red, white outside": painted(BLACK, RED, outside=WHITE),
    "colours on white": painted(WHITE, RED, BLUE, GREEN),
    "dark colours": painted(BLACK, (128, 0, 0), (0, 128, 0), WHITE),
    "black on white, black outside": painted(255, 0, outside=0),
    "a colour map": painted((68, 1, 84), (253, 231, 37)),
    "black on a clear layer": painted((0, 0, 0, 0), (0, 0, 0, 255)),
    "alpha alone": painted((*WHITE, 0), (*WHITE, 255)),
}


@pytest.mark.parametrize("name", SAME_VESSELS)
def test_every_class_of_vessel_counts(name):
    assert np.array_equal(to_vessels(SAME_VESSELS[name], FOV)[0], VESSELS)


@pytest.mark.parametrize(
    "pixels",
    [
        saved(np.asarray(Image.fromarray(VESSELS * np.uint8(255)).reduce(2))),
        saved(np.asarray(Image.fromarray(VESSELS * np.uint8(255)).resize((1280, 1280), Image.Resampling.BICUBIC))),
        saved(ndimage.gaussian_filter(VESSELS * 255.0, 1)),
        saved(VESSELS * 255, "JPEG", quality=40),
    ],
    ids=["halved", "enlarged", "blurred", "poor JPEG"],
)
def test_soft_edges_are_cut_at_half(pixels):
    assert np.array_equal(to_vessels(pixels, np.ones(pixels.shape[:2], bool))[0], pixels[..., 0] > 127)


@pytest.mark.parametrize(
    ("pixels", "values"),
    [
        (painted(0, 1, 255), "0, 1, 255"),
        (saved(np.where(DISC, 2, VESSELS)), "0, 1, 2"),
        (saved(painted(0, 128, 255), "JPEG", quality=90), r"0, .* and \d+ more"),
        (PHANTOM.pixels, r"\(0, 0, 0\), .* more"),
    ],
    ids=["vessels or void", "with the disc", "classes as JPEG", "a photograph"],
)
def test_an_unclear_label_is_refused_with_its_values(pixels, values):
    with pytest.raises(DasegError, match=f"has the values {values}, and"):
        to_vessels(pixels, FOV)


@pytest.mark.parametrize(
    "values", [(0, 170, 255, 85), (0, 76, 29, 150), (WHITE, RED, BLUE, GREEN), (BLACK, (1, 0, 0), (0, 0, 1), (0, 1, 0))]
)
def test_arteries_and_veins_however_saved(values):
    classes, _ = to_artery_vein(painted(*values), FOV)
    assert np.array_equal(classes[ARTERY], CLASSES == 1) and np.array_equal(classes[VEIN], CLASSES == 2)


@pytest.mark.parametrize("values", [(0, 255), (0, 1, 2), (0, 128, 255), (BLACK, RED, GREEN), (BLACK, RED)])
def test_arteries_and_veins_are_not_guessed(values):
    pixels = painted(*values)
    with pytest.raises(DasegError, match=r"has the values .* arteries red"):
        refuse_mistaken_label(pixels, *to_artery_vein(pixels, FOV), FOV)


@pytest.mark.parametrize("values", [(0, 255), (0, 1), (255, 0), (WHITE, RED), (BLACK, RED, BLUE)])
def test_a_label_is_no_fov(values):
    with pytest.raises(DasegError, match="these look like labels"):
        to_fov(painted(*values))


@pytest.mark.parametrize("fov", [FOV, FOV[60:-60], FOV & ~DISC, FOV | True])
def test_fovs_of_any_shape_are_accepted(fov):
    assert np.array_equal(to_fov(saved(fov * 255)), fov)


def test_a_fov_is_no_label():
    pixels = saved(ndimage.binary_erosion(FOV) * 255)
    vessels, inverted = to_vessels(pixels, FOV)
    with pytest.raises(DasegError, match="looks like a FOV mask"):
        refuse_mistaken_label(pixels, vessels[None], inverted, FOV)
