"""Adapting on each photograph as it arrives."""

import shutil

import numpy as np
import pytest

import daseg
from daseg import Model, Predictor
from daseg.images.decode import read_picture
from daseg.testing.miniature import apply_method, phantom_target
from daseg.workspace.store import MODEL_FILE, Store
from tests.support.moments import Drifts

DRIFTS = "tests.support.moments:Drifts"


def means(model, photos):
    return [*Predictor(model).map(lambda predict, photo: float(predict(photo).mean()), photos)]


def test_a_continual_method_meets_the_photographs_in_an_order_that_its_seed_fixes(model, tmp_path):
    photos = [phantom_target()[0]] * 6
    first, second = (apply_method(DRIFTS, Drifts(), model, seed) for seed in (0, 1))
    found = means(first, photos)
    assert len({*found}) == 6 and np.argsort(found).tolist() != np.argsort(means(second, photos)).tolist()
    first.save(tmp_path / "used.safetensors")
    assert means(Model.load(tmp_path / "used.safetensors"), photos) == found == means(first, photos)


def test_an_episodic_method_starts_afresh(model):
    photos, online = [*phantom_target()], apply_method(DRIFTS, Drifts(episodic=True), model)
    assert means(online, photos) == [means(online, [photo])[0] for photo in photos] != means(model, photos)


def test_a_cell_scores_the_stream_of_its_stored_model_and_counts_its_time(
    run, model_file, phantom_folders, monkeypatch
):
    ticks = iter(range(0, 10**6, 1000))
    monkeypatch.setattr("daseg.inference.online.time", type("Clock", (), {"perf_counter": lambda: next(ticks)}))
    row = run("--weights", model_file, "--method", DRIFTS, "--no-own", "--json", quick=False).cell(DRIFTS)
    cell, folder = Store().cell(row["key"]), phantom_folders["away"]
    assert cell.seconds["adapt"] // 1000 == len(cell.images) == 6

    def found(predict, image):
        fov = read_picture(folder / "masks" / f"{image.id}.png")[..., 0] > 0
        photo = daseg.Photo.crop(read_picture(folder / "images" / f"{image.id}.png"), fov)
        return int((predict(photo)[0] >= predict.threshold)[photo.fov].sum())

    again = Predictor(Model.load(Store().folder("cells", cell.key) / MODEL_FILE)).map(found, cell.images)
    assert [*again] == pytest.approx([sum(image.confusions[0][:2]) for image in cell.images], abs=1)


def test_adapt_and_predict_use_it_and_export_refuses_it(cli, model_file, phantom_folders, tmp_path):
    photos, online = (
        shutil.copytree(phantom_folders["away"] / "images", tmp_path / "photos"),
        tmp_path / "m.safetensors",
    )
    assert "learns from each" in cli("adapt", photos, "-o", online, "--model", model_file, "--method", DRIFTS).out
    assert "on each photograph" in cli.refusal("export", online, "-o", tmp_path / "m.onnx")
    assert "cannot start from" in cli.refusal("adapt", photos, "-o", tmp_path / "n.safetensors", "--model", online)
    plain, rows = (daseg.predict(photos, tmp_path / path.stem, model=path) for path in (model_file, online))
    assert [*rows.file] == [*plain.file] and (rows.vessel_density > plain.vessel_density).all()
    last = tmp_path / "m" / rows["mask"][(rows.vessel_density / plain.vessel_density).idxmax()]
    unbroken = last.read_bytes()
    last.unlink()
    daseg.predict(photos, tmp_path / "m", model=online)
    assert last.read_bytes() == unbroken
