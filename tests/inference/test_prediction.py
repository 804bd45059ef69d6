import json
import os

import numpy as np
import pytest
import safetensors.torch
import torch

from daseg.core.errors import DasegError
from daseg.core.registry import ARCHITECTURES
from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.photo import Photo, resize
from daseg.inference.decisions import blend_of, vessel_map
from daseg.inference.edges import Boldness, trimmed, widened
from daseg.inference.encoding import local_contrast
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.inference.resampling import resample
from daseg.inference.scale import search_scale
from daseg.inference.tiles import in_one_piece, in_tiles
from daseg.inference.weights import bundled_models, open_model
from daseg.measures.histogram import Histogram
from daseg.testing.miniature import phantom_examples


@pytest.mark.parametrize("name", ["unet", "wnet", "big-wnet", "three-stage", "swift"])
def test_tiles_leave_no_seam(name):
    torch.manual_seed(0)
    network, images = ARCHITECTURES.load(name)().build(1).eval(), torch.rand(1, 3, 37, 701)
    with torch.no_grad():
        whole = in_one_piece(network, images, network.multiple)
        torch.testing.assert_close(
            in_tiles(network, images, network.multiple, network.reach, tile=300), whole, atol=1e-3, rtol=1e-4
        )


def test_strips_leave_no_seam(monkeypatch):
    maps = np.random.default_rng(0).random((2, 30, 40), np.float32)
    whole = resample(maps, (101, 133))
    monkeypatch.setattr("daseg.inference.resampling._STRIP_PIXELS", 1000)
    np.testing.assert_allclose(resample(maps, (101, 133)), whole, atol=1e-5)


def test_the_phantom_model_finds_vessels(model):
    example = phantom_examples(range(50, 51))[0]
    assert Histogram.of(Predictor(model)(example.photo)[0], example.vessels, example.photo.fov).at(0.5).dice > 0.75


def test_flips_make_prediction_symmetric(model, monkeypatch):
    monkeypatch.setenv("DASEG_PRECISION", "float32")
    pixels = phantom_examples(range(1))[0].photo.pixels[:88, :88]
    predict = Predictor(model.with_prediction(flips=True, size=88, blend=(1.0,)))
    ours, mirrored = (predict(Photo.crop(each, np.ones((88, 88), bool))) for each in (pixels, pixels[:, ::-1].copy()))
    np.testing.assert_allclose(ours, mirrored[..., ::-1], atol=1e-3)


@pytest.mark.parametrize("name", bundled_models())
@pytest.mark.parametrize("level", [0, 255])
def test_a_burnt_out_area_is_no_vessel(name, level):
    phantom = make_phantom(0, Camera(size=400, calibre=8))
    model, pixels = open_model(name).with_prediction(flips=False, search=False, blend=(1.0,)), phantom.pixels.copy()
    pixels[110:290, 110:290] = level
    predict, photo = Predictor(model), Photo.crop(pixels, phantom.fov)
    maps = predict(photo)
    assert photo.uncrop(vessel_map(maps))[125:275, 125:275].max() < predict.threshold / 2
    assert vessel_map(maps)[:20, :20].max() < predict.threshold / 2  # a corner, outside the FOV


def test_local_contrast_forgets_exposure_and_vignetting():
    photo = phantom_examples(range(1), Camera(size=256))[0].photo
    image, fov = (
        torch.from_numpy(photo.pixels).permute(2, 0, 1)[None] / 255,
        torch.from_numpy(photo.fov)[None, None].float(),
    )
    clean, dimmed = local_contrast(image, fov), local_contrast(image * torch.linspace(0.5, 0.7, image.shape[3]), fov)
    assert (clean - dimmed).norm() < 0.15 * clean.norm() and not (clean * (1 - fov)).any()


@pytest.mark.parametrize("start", [64, 640, 6400])
@pytest.mark.parametrize(("best", "largest", "expected"), [(300, 2600, 300), (1500, 2600, 1500), (1500, 800, 800)])
def test_scale_search_finds_the_least_doubt(start, best, largest, expected):
    def predict(crops, fov):
        size = (crops.shape[2] - 16) * 12
        return np.full(fov.shape, 0.9 - 0.1 * np.log(size / best) ** 2)

    photo = Photo.crop(np.zeros((500, 500, 3), np.uint8), np.ones((500, 500), bool))
    assert search_scale(photo, start, largest, predict)[0] == pytest.approx(expected, rel=0.03)


def searched(doubt_at, pull=0.0):
    photo = Photo.crop(np.zeros((2000, 2000, 3), np.uint8), np.ones((2000, 2000), bool))
    return search_scale(photo, 640, 2600, lambda _, fov: np.full(fov.shape, 1 - doubt_at(fov.shape[1])), 1, pull)[0]


def test_scale_search_prefers_the_finer_of_two_valleys():
    assert searched(lambda side: 0.4 - 0.2 * min(abs(np.log(side / 69)), 0.5) * (1 + (side < 69))) > 900


def test_a_pull_decides_where_doubt_hardly_does():
    def shallow(side):
        return 0.5 + 0.02 * np.log(side / 40) ** 2

    assert searched(shallow) < 350 and searched(shallow, pull=0.3) == pytest.approx(640, rel=0.08)


def test_a_pull_is_no_part_of_the_doubt_that_is_reported():
    photo = Photo.crop(np.zeros((2000, 2000, 3), np.uint8), np.ones((2000, 2000), bool))
    size, doubt = search_scale(
        photo, 640, 2600, lambda _, fov: np.full(fov.shape, 0.9 if fov.shape[1] > 80 else 0.5), pull=0.3
    )
    assert size > 800 and doubt == pytest.approx(0.1)


def test_the_coarser_scale_decides_a_vessels_kind_and_both_decide_where_it_is():
    fine, coarse = (np.float32(each).reshape(4, 1, 1) for each in ([0.1, 0, 0.8, 0.1], [0.5, 0, 0.1, 0.4]))
    background, _, artery, vein = blend_of([fine, coarse], [1000, 500]).ravel()
    assert (background, artery + vein) == pytest.approx((0.3, 0.7)) and vein > 2 * artery


def test_boldness_changes_only_a_doubtful_prediction(model):
    predictor, fov = Predictor(model.with_prediction(boldness=Boldness())), torch.ones(9, 21)
    ridge = torch.exp(-((torch.arange(21.0) - 10) ** 2) / 8).expand(1, 9, 21)
    sure, doubtful = (10 * ridge - 5).sigmoid(), 0.45 * ridge + 1e-3
    assert torch.allclose(predictor.styled(sure, fov, 1.0), sure, atol=1e-5)
    assert (predictor.styled(doubtful, fov, 1.0) > 0.4).sum() > 2 * (doubtful > 0.4).sum()


@pytest.mark.parametrize("flips", [False, True])
def test_scale_search_shows_the_network_a_fraction_of_the_pixels(flips):
    photo, pixels = phantom_examples(range(1), Camera(size=1100, calibre=10))[0].photo, []
    predict = Predictor(open_model("swift-drive").with_prediction(search=True, flips=flips, blend=(1.0,)))
    predict.model.network.register_forward_pre_hook(lambda _, inputs: pixels.append(inputs[0][:, 0].numel()))
    size = predict.size_for(photo)
    searched = sum(pixels)
    predict(photo, size)
    assert 0 < searched < 0.5 * (sum(pixels) - searched)


@pytest.mark.parametrize("distance", [0.7, -0.7])
def test_trimming_moves_edges_and_keeps_ridges(distance):
    across = np.abs(np.arange(81) - 40.0)
    faint, wide = (
        torch.tensor(logits).float().sigmoid().expand(1, 5, 81) for logits in (0.2 - across, (10 - across) / 2)
    )
    assert trimmed(faint, distance)[0, 2, 40] == pytest.approx(faint[0, 2, 40])
    fine = resize(trimmed(wide, distance)[0].numpy(), (5, 8100))
    assert (fine[2] > 0.5).sum() / 100 == pytest.approx(20 - 2 * distance, abs=0.1)


@pytest.mark.parametrize("distance", [0.6, -0.6])
@pytest.mark.parametrize("classes", [1, 4])
def test_labels_are_widened_by_what_trimming_takes(distance, classes):
    labels = torch.zeros(classes, 5, 30)
    labels[-1, :, 10:16] = 1
    labels[: classes // 4] = 1 - labels[-1]
    moved = widened(labels, distance)
    assert moved[-1, 2].sum() == pytest.approx(6 + 2 * distance)
    assert classes == 1 or torch.allclose(moved.sum(0), torch.ones(5, 30))


def test_trimming_follows_the_pixel_size_against_the_sources(model):
    settings = model.with_prediction(trim=1.0).with_settings(source_zoom=(0.8, 1.2)).settings
    assert [settings.trim_at(zoom) for zoom in (0.3, 0.8, 1.0, 1.5, 9)] == pytest.approx([0.5, 0, 0, -0.3, -1])


def rewritten(path, target, **changes):
    with safetensors.safe_open(path, "pt") as file:
        settings = json.loads(file.metadata()["daseg"]) | changes
    safetensors.torch.save_file(safetensors.torch.load_file(path), target, {"daseg": json.dumps(settings)})
    return target


def test_a_newer_model_format_asks_for_an_upgrade(model_file, tmp_path):
    with pytest.raises(DasegError, match=r"format 99.*Upgrade"):
        Model.load(rewritten(model_file, tmp_path / "m.safetensors", format=99))


def test_a_model_file_cannot_import_what_it_names(model_file, tmp_path):
    with pytest.raises(DasegError, match="unpackaged"):
        Model.load(rewritten(model_file, tmp_path / "m.safetensors", architecture="this:s"))


def test_a_checkpoint_that_needs_code_is_refused(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model_state_dict": MakesFolder()}, tmp_path / "m.pth")
    with pytest.raises(DasegError, match="pickled code"):
        open_model(tmp_path / "m.pth")
    assert not (tmp_path / "ran").exists()
