import shutil

import numpy as np
import pytest
from PIL import Image

from daseg.core.hashing import digest
from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.copies import Originals, fingerprints_of
from daseg.images.decode import decode
from daseg.images.fov import derive_fov
from daseg.images.photo import Photo, resize
from tests.support.encodings import pillow

EYES = [make_phantom(seed, Camera(size=160)).pixels for seed in range(12)]
COPIES = {
    "JPEG": lambda pixels: decode(pillow(pixels, "JPEG", quality=60), "a copy"),
    "smaller": lambda pixels: resize(pixels, (100, 100)),
    "squeezed": lambda pixels: resize(pixels, (256, 200)),
    "cropped to its FOV": lambda pixels: Photo.crop(pixels).pixels,
    "padded": lambda pixels: np.pad(pixels, ((0, 0), (40, 40), (0, 0))),
    "mirrored": lambda pixels: pixels[:, ::-1],
}


def fingerprints(pixels):
    pixels = np.ascontiguousarray(pixels)
    return fingerprints_of(pixels, derive_fov(pixels))


@pytest.fixture(scope="module")
def originals():
    originals = Originals()
    for number, pixels in enumerate(EYES[:6]):
        originals.add(fingerprints(pixels), number)
    return originals


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_recognised_and_another_eye_is_not(originals, name):
    assert [originals.find(fingerprints(COPIES[name](pixels))) for pixels in EYES] == [*range(6), *[None] * 6]


def test_blank_pictures_are_not_copies_of_each_other():
    originals = Originals()
    originals.add(fingerprints(EYES[0] * 0), "black")
    assert originals.find(fingerprints(EYES[0] * 0 + 200)) is None


def test_the_exact_fingerprints_of_older_models_still_match():
    originals = Originals()
    originals.add([digest(EYES[0][::4, ::4].tobytes())], "seen")
    assert [originals.find(fingerprints(pixels)) for pixels in EYES[:2]] == ["seen", None]


def test_copies_of_training_images_are_named_and_not_scored(cli, run, phantom_folders, tmp_path):
    mixed = shutil.copytree(phantom_folders["away"], tmp_path / "mixed")
    rows = [f"{phantom_folders['home']}/images/0{n}.png,{phantom_folders['home']}/labels/0{n}.png" for n in (1, 2, 3)]
    splits = ("train", "val", "test")
    (tmp_path / "home.csv").write_text("\n".join(["image,label,split", *map(",".join, zip(rows, splits, strict=True))]))
    for part, name in (("images", "copy.jpg"), ("labels", "copy.png"), ("masks", "copy.png")):
        Image.open(phantom_folders["home"] / part / "01.png").resize((128, 128)).save(mixed / part / name)
    cli("data", "add", "home", tmp_path / "home.csv")
    cli("data", "add", "away", mixed)
    assert "1 images left out" in run("--json").cell(target="away")["notes"]
    out = cli("data", "check", "home", "away").out
    assert out.count("same picture") == 1
    assert f"copy.jpg is the same picture as {phantom_folders['home']}/images/01.png" in out
