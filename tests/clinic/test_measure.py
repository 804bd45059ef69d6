"""`daseg measure`, which is `predict` with more columns."""

import base64
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image, ImageDraw

import daseg
from daseg.clinic import measure as measuring
from daseg.clinic import review, rows
from daseg.clinic.doubts import Doubts
from daseg.disc import Disc, NoDisc
from daseg.images.decode import decode
from daseg.images.photo import resize
from tests.support.layouts import save

DISC = Disc(200.0, 150.0, 50.0)
ARTERY_WIDTH, VEIN_WIDTH = 5, 7


def wheel():
    """Seven arteries and seven veins that run straight out from `DISC`, in a FOV that is off the frame's corner."""
    drawing = Image.new("RGB", (360 * 4, 300 * 4))
    for spoke, heading in enumerate(np.exp(2j * np.pi * np.arange(14) / 14)):
        ends = [4 * (complex(DISC.x, DISC.y) + 0.5 + 0.5j + radius * heading) for radius in (30, 120)]
        colour, width = (("red", ARTERY_WIDTH), ("blue", VEIN_WIDTH))[spoke % 2]
        ImageDraw.Draw(drawing).line([(end.real, end.imag) for end in ends], colour, 4 * width)
    mask = (np.asarray(drawing.reduce(4)) > 127) * np.uint8(255)
    rows, columns = np.indices(mask.shape[:2])
    light = (np.hypot(columns - DISC.x, rows - DISC.y) < 135) * (1 - 0.3 * mask.any(2))
    return np.uint8(light[..., None] * (200, 110, 50)), mask


PICTURE, MASK = wheel()


@pytest.fixture
def measure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(measuring, "find_disc", lambda photo: DISC)
    save(Path("photos/a.png"), PICTURE)
    save(Path("given/a.png"), MASK)
    return lambda **options: daseg.measure("photos", "study", **options).set_index("file")


@pytest.fixture
def measured(monkeypatch):
    calls, measure = [], measuring.measure
    monkeypatch.setattr(measuring, "measure", lambda *args: calls.append(1) or measure(*args))
    return calls


def assert_explained(row):
    """Each empty measure is named after a reason, and nothing else is."""
    named = {name for part in filter(None, row.why_empty.split("; ")) for name in part.split(": ")[1].split(", ")}
    assert named == {*row.index[row.isna()]}


def test_a_photograph_is_measured_with_the_defaults_and_another_picture_is_not(cli, tmp_path):
    save(tmp_path / "in/eye.png", resize(skimage.data.retina(), (706, 706)))
    save(tmp_path / "in/cat.png", skimage.data.chelsea()[::2, ::2])
    (tmp_path / "in/empty.jpg").touch()
    assert "measurements.csv" in cli("measure", tmp_path / "in", "-o", tmp_path / "study", status=1).out
    cat, empty, eye = (row for _, row in pd.read_csv(tmp_path / "study/measurements.csv").iterrows())
    assert (cat.status, empty.status, eye.status) == ("not-retina", "failed", "ok")
    assert cat["disc_x":"avr"].isna().all() and "no retina" in cat.why_empty and empty["disc_x":"avr"].isna().all()
    assert np.hypot(eye.disc_x - 112, eye.disc_y - 320) < 25 and 1.2 < eye.fractal_dimension < 1.8
    assert eye.density_artery + eye.density_vein == pytest.approx(eye.density, rel=0.05)
    predicted = pd.read_csv(tmp_path / "study/results.csv").iloc[2]
    assert (eye.estimated_dice, eye.density) == pytest.approx(
        (predicted.estimated_dice, predicted.vessel_density), 0.01
    )


def test_given_masks_give_lengths_in_disc_diameters_and_microns(measure):
    row = measure(masks="given", pixel_size=10).loc["a.png"]
    assert (row.status, row.disc_x, row.disc_y, row.disc_diameter, row.ring_in_view) == ("ok", 200, 150, 50, 1)
    assert (row.calibre_artery, row.calibre_vein_um) == pytest.approx((ARTERY_WIDTH / 50, VEIN_WIDTH * 10), rel=0.05)
    assert row.crae_um == pytest.approx(row.crae * 50 * 10, rel=1e-4) and row.avr < ARTERY_WIDTH / VEIN_WIDTH
    assert np.isnan(row.estimated_dice)
    assert_explained(row)


def test_the_page_draws_the_ring_and_its_vessels_and_draws_them_again(measure, measured):
    measure(masks="given")
    page = Path("study/review.html").read_bytes()
    ((_, text),) = review._THUMBNAIL_IN_PAGE.findall(page)
    red, green, blue = decode(base64.b64decode(text), "")[:, 560:].astype(int).transpose(2, 0, 1)
    radii = np.hypot(*(np.indices(red.shape) - 279.5)) * 269 / 560 / DISC.diameter
    white, yellow = np.minimum(red, blue) > 190, (np.minimum(red, green) > 170) & (blue < 110)
    assert {*np.round(radii[white], 1)} == {0.5, 1.0, 1.5}
    assert yellow.sum() > 200 and 0.95 < radii[yellow].min() < radii[yellow].max() < 1.55
    Path("study/review.html").unlink()
    measure(masks="given")
    assert Path("study/review.html").read_bytes() == page and len(measured) == 1


def test_an_overlay_shows_the_disc_and_the_ring(measure):
    measure(masks="given", overlays=True)
    pixels = np.asarray(Image.open("study/a.overlay.jpg"))
    rows, columns = np.nonzero(pixels.min(2) > 190)
    assert {*np.round(np.hypot(columns - DISC.x, rows - DISC.y) / DISC.diameter, 1)} == {0.5, 1.0, 1.5}


def test_what_cannot_be_measured_is_empty_with_its_reason(measure, model_file, monkeypatch):
    row = measure(model=model_file).loc["a.png"]
    assert (
        row.calibre > 0 and np.isnan(row.crae) and "arteries are not told from veins: density_artery" in row.why_empty
    )
    assert_explained(row)
    monkeypatch.setattr(measuring, "find_disc", lambda photo: NoDisc("it is hidden"))
    row = measure(masks="given", pixel_size=10).loc["a.png"]
    assert row.calibre_um > 0 and np.isnan([row.disc_x, row.calibre, row.crae_um]).all()
    assert row.why_empty.count(":") == 2 and "it is hidden: disc_x" in row.why_empty
    assert_explained(row)


def test_a_ring_that_leaves_the_picture_says_by_how_much(measure, monkeypatch):
    monkeypatch.setattr(measuring, "find_disc", lambda photo: Disc(DISC.x + 135, DISC.y, 10.0))
    assert measure(masks="given").ring_in_view["a.png"] == pytest.approx(0.5, abs=0.05)


def test_it_resumes_and_measures_a_corrected_mask_without_touching_it(measure, measured, model_file):
    first = measure(model=model_file)
    assert measure(model=model_file).equals(first) and len(measured) == 1
    save(Path("study/a.png"), MASK)
    corrected = Path("study/a.png").read_bytes()
    row = measure(model=model_file).loc["a.png"]
    assert row.crae > 0 and np.isnan(row.estimated_dice) and "describes the changed mask" in row.note
    assert measure(model=model_file).crae["a.png"] == row.crae and len(measured) == 2
    assert measure(model=model_file, pixel_size=3).crae_um["a.png"] == pytest.approx(row.crae * 150, rel=1e-4)
    assert measure(masks="given").status["a.png"] == "failed" and Path("study/a.png").read_bytes() == corrected
    Path("study/a.png").unlink()
    assert measure(model=model_file).equals(first)


@pytest.mark.parametrize("corrected", [False, True])
def test_an_eye_has_one_row_when_another_folder_changes_its_name(measure, model_file, corrected):
    measure(model=model_file)
    if corrected:
        save(Path("study/a.png"), MASK)
    before = measure(model=model_file).density["a.png"]
    save(Path("more/b.png"), PICTURE[::-1])
    daseg.measure(["photos", "more"], "study", model=model_file)
    table = pd.read_csv("study/measurements.csv", index_col="file")
    assert sorted(table.index) == ["more/b.png", "photos/a.png"]
    assert [Path("study", each).exists() for each in ("a.png", "photos/a.png")] == [corrected, not corrected]
    assert table.density["photos/a.png"] == pytest.approx(before, rel=1e-3)


def test_an_edited_given_mask_is_measured_again(measure, measured):
    whole = measure(masks="given").density["a.png"]
    assert measure(masks="given").density["a.png"] == whole and len(measured) == 1
    save(Path("given/a.png"), MASK[..., 0])
    assert measure(masks="given").density["a.png"] == pytest.approx(whole * 5 / 12, rel=0.05)


def test_predicts_folder_is_measured_where_it_is_or_given_as_masks(measure, cli, model_file):
    words = ("photos", "-o", "study", "--model", model_file, "--overlays", "--probabilities")
    cli("predict", *words)
    assert "no photograph" not in cli("measure", "photos", "-o", "other", "--masks", "study").out
    cli("measure", *words)
    own, given = (pd.read_csv(f"{folder}/measurements.csv") for folder in ("study", "other"))
    assert own.density[0] == given.density[0]
    assert "not brought up to date: 1 file (measurements.csv)" in cli("predict", *words).out
    assert pd.read_csv("study/measurements.csv").equals(own)


def test_a_flagged_mask_stays_flagged_as_a_given_one_until_it_is_corrected(measure, model_file, monkeypatch):
    monkeypatch.setattr(rows, "all_doubts", lambda *_: Doubts([], []))
    monkeypatch.setattr(rows, "POOR_BELOW", 2)
    assert measure(model=model_file).status["a.png"] == "poorly-seen"
    assert daseg.measure("photos", "other", masks="study").status[0] == "poorly-seen"
    save(Path("study/a.png"), MASK)
    assert daseg.measure("photos", "other", masks="study").status[0] == "ok"


def test_a_wrong_or_absent_mask_fails_alone(measure, cli, tmp_path):
    for name, mask in {"small": MASK[::2, ::2], "fov": PICTURE.any(2), "none": None, "large": MASK}.items():
        save(Path(f"photos/{name}.png"), PICTURE)
        if mask is not None:
            save(Path(f"given/{name}.png"), mask)
    for folder, pixels in {"photos": PICTURE, "given": MASK}.items():
        save(Path(folder, "large.png"), np.pad(pixels, ((0, 9), (0, 0), (0, 0))))
    save(Path("given/stray.png"), MASK)
    out = cli("measure", "photos", "-o", "study", "--masks", tmp_path / "given", "--pixel-size", 5, status=1).out
    assert "Masks of no photograph: 1 file (stray.png)" in out and "photographs of 2 sizes" in out
    notes = pd.read_csv("study/measurements.csv", index_col="file").note.dropna()
    causes = {"fov.png": "looks like a FOV mask", "none.png": "None of the given", "small.png": "is 180×150"}
    assert [*notes.index] == [*causes] and all(cause in notes[file] for file, cause in causes.items())
    assert tmp_path.name not in "".join(notes)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--pixel-size", "0"], "microns of retina"),
        (["--pixel-size", "nan"], "microns of retina"),
        (["--pixel-size", "0.006"], "microns of retina"),
        (["--masks", "absent"], "there is none named absent"),
        (["--masks", "photos"], "Give the masks a folder of their own"),
        (["--masks", "study"], "leave out --masks"),
        (["--masks", "given", "--model", "wnet-av", "--flips"], "leave out --model and --flips"),
    ],
)
def test_bad_options_are_refused_before_any_work(measure, cli, words, cause):
    assert cause in cli.refusal("measure", "photos", "-o", "study", *words) and not Path("study").exists()
