import json

import numpy as np
import pytest
import torch
from scipy import ndimage
from scipy.special import expit
from torch.nn.utils import parameters_to_vector

import daseg
from daseg.core.lazy import Lazy
from daseg.core.tasks import OCTA
from daseg.datasets.phantoms import Camera
from daseg.images.photo import Photo
from daseg.inference.predictor import Predictor, WorkingMaps
from daseg.inference.strokes import Habits, Strokes
from daseg.inference.weights import open_model
from daseg.inference.yardstick import own_doubt
from daseg.measures.confusion import Confusion
from daseg.methods import chain
from daseg.methods.auto import Auto, AutoFree
from daseg.methods.finetune import Finetune
from daseg.methods.links import Link
from daseg.methods.rescale import Rescale
from daseg.testing.miniature import apply_method, phantom_examples, phantom_sources
from daseg.training.augment import with_green_lost
from daseg.training.clutter import with_clutter
from daseg.training.patches import Patches
from daseg.training.source import source_canvases
from daseg.workspace.store import Store

CLEAR = Camera(size=200, calibre=7)
HAZY = Camera(size=200, calibre=7, contrast=0.05, noise=0.025)


def adapted_to(model, examples, method=None):
    photos = Lazy((lambda photo=each.photo: photo) for each in examples)
    return chain.adapt([Link("method", method or AutoFree(batches=0))], model, 0, None, photos)[0]


def dice(model, examples):
    predictor = Predictor(model)
    each = [
        Confusion.of((predictor(photo)[0] > predictor.threshold) & photo.fov, labels[0]) for photo, labels in examples
    ]
    return Confusion(*np.sum(each, 0)).dice


@pytest.fixture(scope="module")
def drive():
    return open_model("swift-drive").with_prediction(size=200)


@pytest.mark.parametrize("bright", [False, True])
@pytest.mark.parametrize("beyond", [-0.5, 0.0, 0.6, 1.4])
def test_overshoot_is_the_distance_from_the_strokes_edge_to_the_vessels(beyond, bright):
    from_middle = np.abs((np.indices((96, 96)).sum(0) / 2**0.5) % 24 - 12)
    shadow = ndimage.gaussian_filter(np.clip(3.5 - from_middle, 0, 1), 0.7) * (-1 if bright else 1)
    photo = Photo.crop(np.uint8(120 - 30 * shadow)[..., None].repeat(3, 2), np.ones((96, 96), bool))
    maps = expit(2 * (3 + beyond - from_middle))[None].astype(np.float32)
    strokes = Strokes.of(WorkingMaps(photo, maps), size=48, native=96, threshold=0.5)
    assert strokes.overshoot == pytest.approx(beyond / 2, abs=0.06) and strokes.zoom == 0.5


def test_a_photograph_without_a_sure_vessel_counts_for_doubt_alone():
    photo = phantom_examples(range(1))[0].photo
    blank = Strokes.of(WorkingMaps(photo, np.full((1, *photo.fov.shape), 0.1, np.float32)), 96, 96, 0.4)
    assert Strokes.typical([blank, blank, Strokes(0.7, 1, 0.3)]) == pytest.approx((0.7, 1, 0.9))
    assert Strokes.typical([blank]).overshoot == 0


def test_clear_vessels_are_never_widened_and_finer_pixels_are_trimmed_more():
    habits = Habits()
    assert habits.margin(Strokes(overshoot=0.1, zoom=1.1, doubt=0.2)) == 0
    assert habits.margin(Strokes(1.0, 0.4, 0.3)) > habits.margin(Strokes(1.0, 1.1, 0.3)) + 0.4
    assert habits.threshold(Strokes(1.0, 0.4, 0.3), source=0.42) == pytest.approx(0.42)


def test_clear_vessels_are_trimmed_and_faint_ones_drawn_more_boldly(drive):
    clear, hazy = (phantom_examples(range(3), camera) for camera in (CLEAR, HAZY))
    on_clear, on_hazy = adapted_to(drive, clear), adapted_to(drive, hazy)
    assert on_clear.prediction.margin > 0.1 and dice(on_clear, clear) > dice(on_clear.untrimmed(), clear)
    assert on_clear.settings.threshold == pytest.approx(drive.settings.threshold) and not on_clear.settings.recalibrated
    assert on_hazy.prediction.margin < 0 and on_hazy.settings.threshold < drive.settings.threshold - 0.03
    assert on_hazy.settings.recalibrated and max(on_hazy.prediction.blend) < 0.95 * max(on_clear.prediction.blend)
    assert adapted_to(on_hazy, hazy).settings.threshold == on_hazy.settings.threshold


def test_a_model_that_doubts_everything_does_not_take_a_clear_camera_for_a_faint_one(drive):
    unsure = drive.copy()
    for parameter in unsure.network.head.parameters():
        parameter.data *= 0.55
    assert own_doubt(drive) == 0 and own_doubt(unsure) > 0.1
    clear, hazy = (phantom_examples(range(3), camera) for camera in (Camera(200, 7, contrast=0.14), HAZY))
    relative, absolute = (adapted_to(unsure, clear, AutoFree(batches=0, relative=each)) for each in (True, False))
    assert relative.prediction.margin > 0 > absolute.prediction.margin
    assert dice(relative, clear) > dice(absolute, clear) + 0.05
    assert adapted_to(unsure, hazy).prediction.margin < 0


def test_a_models_own_trimming_is_replaced_and_not_added_to(drive):
    examples = phantom_examples(range(2), CLEAR)
    trimming = drive.with_prediction(trim=0.9, margin=0.5)
    assert adapted_to(trimming, examples).prediction == adapted_to(drive, examples).prediction


class OwnFinetune(Finetune):
    pass


@pytest.mark.parametrize("teacher", ["finetune", f"{__name__}:OwnFinetune"])
def test_strokes_that_were_learnt_from_labels_are_kept(drive, teacher):
    taught = drive.with_prediction(margin=-0.4).with_settings(threshold=0.3, methods=("uninstalled", teacher))
    after = adapted_to(taught, phantom_examples(range(2), HAZY))
    assert (after.prediction.margin, after.settings.threshold) == (-0.4, 0.3)


def test_scales_are_drawn_together_only_as_far_as_the_set_agrees(model, monkeypatch):
    def rescaled(*sizes):
        found = iter(sizes)
        monkeypatch.setattr(Predictor, "size_for", lambda *_: next(found))
        return adapted_to(model, phantom_examples(range(len(sizes))), Rescale()).prediction

    one_camera, two_cameras = rescaled(480, 500, 520, 500), rescaled(500, 500, 1200, 1200)
    assert one_camera.size == 500 and one_camera.pull > 10 * two_cameras.pull > 0
    assert rescaled(500, 500).pull == 0


def test_auto_trains_only_where_it_has_the_source(model):
    def trains(method):
        after = apply_method("auto", method, model)
        return not all(map(torch.equal, model.network.parameters(), after.network.parameters()))

    assert trains(Auto(clutter_steps=2, batches=0)) and trains(Auto(clutter_steps=0, steps=2, batches=0))
    without = Auto(**Auto.without_source, batches=0)
    assert not without.uses_source() and not trains(without)


def test_an_angiograms_network_is_left_as_it_is(model):
    after = apply_method("auto", Auto(clutter_steps=2, batches=2), model.with_settings(task=OCTA.name))
    assert all(map(torch.equal, model.network.state_dict().values(), after.network.state_dict().values()))


def test_auto_on_a_model_without_its_source_says_what_it_left_out(cli, model, phantom_folders, tmp_path):
    model.with_settings(sources={"gone": 96}).save(file := tmp_path / "m.safetensors")
    planned = cli("run", "--weights", file, "--method", "auto", "--targets", phantom_folders["away"], "--dry-run")
    assert "auto(clutter_steps=0)" in planned.out
    cli("adapt", phantom_folders["away"] / "images", "-o", tmp_path / "a.safetensors", "--model", file, "--method=auto")


def test_auto_may_follow_a_method_that_adapts_and_trains_no_longer_than_its_source_did(run):
    run("--method", "adabn+auto", "--no-own", "--set", "fast.steps=2")
    (cell,) = daseg.load_results().query("method == 'adabn+auto'").itertuples()
    assert cell.dice is not None and not cell.error
    curves = [json.loads(each.read_text())["record"]["curves"] for each in Store().root.glob("models/*/*.json")]
    assert [each["auto-source/loss"][-1][0] for each in curves if "auto-source/loss" in each] == [2]


def test_clutter_changes_only_the_picture_and_only_inside_the_fov(model):
    torch.manual_seed(0)
    batch = Patches(source_canvases(model, phantom_sources()), 64).draw(24)
    labels, cluttered = batch.labels.clone(), with_clutter(batch)
    change = (cluttered.images - batch.images).abs().amax(1, keepdim=True)
    assert torch.equal(cluttered.labels, labels)
    assert (batch.fov == 0).any() and not change[batch.fov == 0].any()
    assert 8 < (change.flatten(1).amax(1) > 0.1).sum() < 24


def test_an_angiogram_gets_no_lines_that_could_be_vessels(model):
    batch = Patches(source_canvases(model, phantom_sources()), 32).draw(24)._replace(task=OCTA)

    def cluttered(labels):
        torch.manual_seed(0)
        return with_clutter(batch._replace(labels=labels)).images

    assert torch.equal(cluttered(batch.labels), cluttered(0 * batch.labels))


def test_a_patch_that_loses_its_green_shows_its_vessels_in_red():
    torch.manual_seed(0)
    detail = torch.tensor([0.0, -1, -0.5]).view(1, 3, 1, 1).repeat(200, 1, 1, 1)
    red, green, _ = with_green_lost(detail).flatten(1).T
    assert 5 < (green == 0).sum() < 40 and (red[green == 0] < -0.39).all() and (red[green == -1] == 0).all()


def test_finetune_moves_the_weights_only_as_far_as_its_labels_outweigh_its_caution(model):
    def moved(caution):
        after = apply_method("finetune", Finetune(steps=3, caution=caution), model)
        return parameters_to_vector(p.contiguous() for p in after.network.parameters()) - start

    start = parameters_to_vector(p.contiguous() for p in model.network.parameters())
    assert moved(0).abs().max() > 1e-4 and torch.allclose(moved(1.5), 0.4 * moved(0), atol=1e-6)
