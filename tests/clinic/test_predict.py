import csv
import shutil

import numpy as np
import pytest
import skimage.data
import torch
from PIL import ExifTags, Image

import daseg
from daseg.clinic.segment import Segmentation
from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.photo import resize
from daseg.measures.confusion import Confusion
from daseg.testing.miniature import phantom_model
from tests.support.commands import unless_given
from tests.support.files import PATIENT, write_dicom
from tests.support.layouts import save

PHANTOM = make_phantom(7, Camera(size=160, calibre=6))
PIXELS = PHANTOM.pixels[:144]


@pytest.fixture
def photos(tmp_path):
    save(tmp_path / "photos/a.png", PIXELS)
    return tmp_path / "photos"


@pytest.fixture
def masks(tmp_path):
    return tmp_path / "masks"


@pytest.fixture
def predict(cli, photos, masks, model_file):
    return lambda *words, **expect: cli(
        "predict", photos, "-o", masks, *unless_given(words, "--model", model_file), *words, **expect
    )


def read(path):
    return np.asarray(Image.open(path))


def table(masks, name="results.csv"):
    return {row["file"]: row for row in csv.DictReader((masks / name).read_text("utf-8-sig").splitlines())}


def test_masks_mirror_the_folder_and_never_collide(predict, photos, masks):
    for name in ("a.JPG", "left/a.TIFF", "right/a.ppm.gz", "é 眼.v2.Jpeg", "a.png.probability.bmp", "a.png.gif"):
        save(photos / name, PIXELS, quality=100)
    for clutter in (".DS_Store", "Thumbs.db", "._a.jpg", "README.md", "__MACOSX/a.jpg"):
        (photos / clutter).parent.mkdir(exist_ok=True)
        (photos / clutter).write_bytes(b"junk")
    predict("--probabilities", "--overlays")
    rows = table(masks)
    assert len(rows) == len({row["mask"] for row in rows.values()}) == 7 and rows["left/a.TIFF"]["mask"] == "left/a.png"
    for row in rows.values():
        mask = read(masks / row["mask"])
        assert mask.dtype == np.uint8 and set(np.unique(mask)) == {0, 255}
        assert Confusion.of(mask > 0, PHANTOM.vessels[:144]).dice > 0.7
    assert ((read(masks / "left/a.probability.png") > 32767) != (read(masks / "left/a.png") > 0)).sum() < 3
    assert read(masks / "left/a.overlay.jpg").shape == PIXELS.shape


def test_files_as_cameras_save_them_give_the_same_mask(predict, photos, masks):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save(photos / "turned.png", np.rot90(PIXELS).copy(), exif=exif)
    write_dicom(photos / "scan.dcm", PIXELS, "RGB")
    save(photos / "grey.png", PIXELS[..., 1])
    save(photos / "grey as RGB.png", PIXELS[..., [1, 1, 1]].copy())
    result = predict()
    assert all(np.array_equal(read(masks / name), read(masks / "a.png")) for name in ("turned.png", "scan.png"))
    assert np.array_equal(read(masks / "grey.png"), read(masks / "grey as RGB.png"))
    assert Confusion.of(read(masks / "grey.png") > 0, PHANTOM.vessels[:144]).dice > 0.5
    written = b"".join(path.read_bytes() for path in masks.rglob("*") if path.is_file())
    assert PATIENT.encode() not in written + (result.out + result.err).encode()


@pytest.mark.parametrize("shape", [(584, 565), (47, 33), (3168, 4752), (200, 3000), (1, 1), (900, 2)])
def test_the_mask_has_the_inputs_size(predict, photos, masks, shape):
    save(photos / "a.png", resize(PIXELS, shape), compress_level=1)
    predict()
    assert read(masks / "a.png").shape == shape


def test_a_broken_file_fails_alone(predict, photos, masks):
    (photos / "empty.jpg").touch()
    (photos / "cut.png").write_bytes((photos / "a.png").read_bytes()[:900])
    assert "1 segmented, 0 flagged as no retina, 2 failed" in predict(status=1).out
    rows = table(masks)
    assert "the file is empty" in rows["empty.jpg"]["note"] and "truncated" in rows["cut.png"]["note"]
    assert (masks / "a.png").exists()


def test_a_failure_names_no_folder_outside_the_outputs(predict, photos, masks, tmp_path):
    (photos / "empty.jpg").touch()
    masks.mkdir()
    (masks / "a.png").write_text("mine")
    predict(status=1)
    assert {row["status"] for row in table(masks).values()} == {"failed"}
    assert not any(tmp_path.name.encode() in path.read_bytes() for path in masks.rglob("*") if path.is_file())


def test_it_resumes_and_notices_changes(predict, photos, masks, monkeypatch):
    save(photos / "b.png", PIXELS)
    save(photos / "c.png", PIXELS)
    assert "earlier run" not in predict().out
    first, done, segment = table(masks), [], Segmentation.of
    monkeypatch.setattr(Segmentation, "of", lambda *args: done.append(1) or segment(*args))
    predict()
    assert not done and table(masks) == first
    save(photos / "b.png", PIXELS[::-1].copy())
    (masks / "c.png").unlink()
    assert "had made already: 1 of 3" in predict().out
    assert len(done) == 2 and not np.array_equal(read(masks / "a.png"), read(masks / "b.png"))


def test_it_overwrites_nothing_that_it_did_not_write(predict, cli, photos, masks, model_file):
    masks.mkdir()
    for name in ("a.png", "results.csv"):
        (masks / name).write_text("mine")
    assert "not as daseg wrote it" in predict(status=1).err
    assert (masks / "a.png").read_text() == (masks / "results.csv").read_text() == "mine" and table(
        masks, "results-2.csv"
    )
    (masks / "a.png").unlink()
    predict()
    (masks / "a.png").write_text("corrected")
    predict()
    predict("--flips", status=1)
    assert (masks / "a.png").read_text() == "corrected"
    assert "folder of their own" in cli.refusal("predict", photos, "-o", photos, "--model", model_file)


def test_outputs_inside_the_folder_are_not_taken_for_photographs(photos, model_file):
    for name in ("first", "first", "second"):
        assert daseg.predict(photos, photos / name, model=model_file).file.tolist() == ["a.png"]


def test_names_stay_text(predict, photos, masks):
    for name in ("=1+1.png", "<b>.png"):
        shutil.copy(photos / "a.png", photos / name)
    predict()
    page = (masks / "review.html").read_text()
    assert "'=1+1.png" in table(masks) and "<b>" not in page and "&lt;b&gt;.png" in page


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["absent"], "does not exist"), (["."], "no pictures"), (["..", "--model", "wnet-fundis"], "'wnet-fundus'?")],
)
def test_a_wrong_path_or_name(cli, photos, masks, monkeypatch, words, cause):
    (photos / "empty").mkdir()
    monkeypatch.chdir(photos / "empty")
    assert cause in cli.refusal("predict", *words, "-o", masks)


def test_the_default_model_tells_a_retina_from_other_pictures(cli, tmp_path, masks):
    save(tmp_path / "in/retina.png", resize(skimage.data.retina(), (700, 700)))
    others = {
        name: getattr(skimage.data, name)() for name in ("astronaut", "chelsea", "coffee", "page", "brick", "moon")
    }
    for name, pixels in (others | {"blank": PIXELS * 0}).items():
        save(tmp_path / f"in/{name}.png", pixels)
    cli("predict", tmp_path / "in", "-o", masks)
    assert [name for name, row in table(masks).items() if row["status"] != "not-retina"] == ["retina.png"]
    page = (masks / "review.html").read_text()
    assert page.index("retina.png") > max(page.index(f"{name}.png") for name in others)


def test_the_angiogram_model_flags_a_colour_photograph(photos, masks):
    save(photos / "grey.jpg", 255 - PIXELS[..., 1])
    notes = daseg.predict(photos, masks, model="wnet-octa").set_index("file").note
    assert "in colour" in notes["a.png"] and "in colour" not in notes["grey.jpg"]


def test_arteries_are_red_and_veins_blue(cli, photos, masks, tmp_path):
    model = phantom_model(steps=1)
    model.network = type(model.network)(4, 3, 8)
    for name, favoured, colour in (("artery", 2, (255, 0, 0)), ("vein", 3, (0, 0, 255))):
        model.network.refine.head.bias.data = 100 * torch.eye(4)[favoured]
        model.with_settings(task="artery-vein").save(tmp_path / f"{name}.safetensors")
        cli("predict", photos, "-o", masks, "--model", tmp_path / f"{name}.safetensors", "--probabilities")
        assert tuple(read(masks / "a.png")[70, 80]) == colour
        assert [read(masks / f"a.{each}.png")[70, 80] / 65535 for each in ("artery", "vein")] == [
            colour[0] / 255,
            colour[2] / 255,
        ]


def test_a_three_stage_models_maps_can_be_saved(predict, masks, tmp_path):
    assert "--stages needs" in predict("--stages", status=1).err
    phantom_model("three-stage", 3).save(tmp_path / "m.safetensors")
    predict("--stages", "--model", tmp_path / "m.safetensors")
    assert len({read(masks / f"a.{stage}.png").tobytes() for stage in ("thick", "thin", "fusion")}) == 3
