import numpy as np
import pytest
from PIL import Image, ImageDraw

from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.decode import decode
from daseg.images.fov import derive_fov
from tests.support.encodings import pillow

PHANTOM = make_phantom(1, Camera(size=320, calibre=8))
PHOTOGRAPHS = {
    "round": (PHANTOM.pixels, PHANTOM.fov),
    "cut off": (PHANTOM.pixels[40:-40], PHANTOM.fov[40:-40]),
    "grey": (PHANTOM.pixels[..., [1, 1, 1]], PHANTOM.fov),
    "no border": (PHANTOM.pixels[60:-60, 60:-60], PHANTOM.fov[60:-60, 60:-60]),
}


def window(size, colour, panel):
    page = Image.new("RGB", size, colour)
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 110, size[1]), panel)
    pen.rectangle((0, 0, size[0], 24), (0, 90, 200))
    for top in range(40, size[1], 24):
        pen.text((8, top), "OD 45 deg 12:04", (128, 128, 128))
    return page


PAGES = {
    "white margin": (Image.new("RGB", (400, 420), "white"), (40, 50)),
    "a caption's room below": (Image.new("RGB", (320, 420), "white"), (0, 0)),
    "light window": (window((820, 460), (240, 240, 240), (220, 220, 220)), (300, 60)),
    "grey window": (window((820, 460), (128, 128, 128), "white"), (300, 60)),
    "dark window": (window((820, 460), (30, 30, 30), (60, 60, 60)), (300, 60)),
    "large black screen": (window((1600, 900), "black", "white"), (700, 300)),
}


@pytest.mark.parametrize("photograph", PHOTOGRAPHS)
@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("kind", ["BMP", "JPEG"])
def test_the_photograph_inside_is_found(page, photograph, kind):
    (pixels, fov), (sheet, (left, top)) = PHOTOGRAPHS[photograph], PAGES[page]
    framed = np.array(sheet)
    expected, box = np.zeros(framed.shape[:2], bool), np.s_[top : top + fov.shape[0], left : left + fov.shape[1]]
    framed[box], expected[box] = pixels, fov
    found = derive_fov(decode(pillow(framed, kind, quality=90), page))
    assert (found & expected).sum() / (found | expected).sum() > 0.93
