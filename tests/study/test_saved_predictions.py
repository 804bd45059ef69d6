"""What `--save-predictions` writes, `evaluate` scores the same."""

import json
import shutil

import numpy as np
import pytest

import daseg
from daseg.study.predictions import SAVED_FILE, saved_in
from daseg.workspace.store import Store
from tests.study.conftest import BRIEF
from tests.support.layouts import save, write_layouts


@pytest.fixture
def maps(tmp_path):
    return tmp_path / "maps"


def assert_scored_the_same(cells, maps):
    folders = {saved_in(folder).cell: folder for folder in maps.iterdir()}
    assert folders.keys() == {*cells.key}
    for key, folder in folders.items():
        ours, again = (Store().cell(each) for each in (key, daseg.evaluate(folder).key[0]))
        assert ours.images and ours.scores["dice"] > 0
        for part in ("scores", "images", "notes", "threshold", "target"):
            assert getattr(again, part) == getattr(ours, part)


def test_a_finished_online_cell_saves_the_maps_that_were_scored(brief, maps):
    asked = {"method": "tent(rate=0.1, episodic=False)", "set": {"fast.steps": 12}, "measures": "hd95(percentile=80)"}
    brief(**asked)
    assert_scored_the_same(brief(**asked, save_predictions=maps), maps)
    assert len([*maps.glob("wnet_tent-*_home-to-away_seed0_*")]) == 1
    assert "wnet_source-only_home_seed0" in {*daseg.compare().method}


@pytest.mark.parametrize(
    ("sets", "asked"),
    [
        (["les-av"], {"source": "les-av-av", "targets": "les-av-av", "measures": "cldice,hd95,betti"}),
        (["rose2"], {"source": "rose2", "targets": "rose2", "measures": "betti"}),
        (["drive", "chase"], {"targets": "chase:2nd", "protocol": "yan", "held_out": True}),
    ],
)
def test_each_task_split_and_observer_travels(tmp_path, maps, sets, asked):
    write_layouts(tmp_path / "data", sets)
    assert_scored_the_same(daseg.run(**asked, data=tmp_path / "data", set=BRIEF, save_predictions=maps), maps)
    joined = daseg.compare().query("kind == 'external' and target != 'mean'")
    assert {*joined.gain} == {0}


def test_a_region_and_a_target_given_by_its_path_travel(brief, small_sets, tmp_path, maps):
    for image in (small_sets / "home/images").iterdir():
        save(tmp_path / "ring" / image.name, np.tri(64, dtype=bool))
    cells = brief(targets=str(small_sets / "away"), region=tmp_path / "ring", save_predictions=maps)
    shutil.rmtree(tmp_path / "ring")
    assert_scored_the_same(cells, maps)


def test_a_target_without_labels_has_all_its_maps_saved(brief, small_sets, maps):
    shutil.rmtree(small_sets / "away/labels")
    brief(save_predictions=maps, measures="hd95")
    (folder,) = maps.glob("*-to-away_*")
    assert sorted(path.name for path in folder.iterdir()) == ["01.tif", "02.tif", SAVED_FILE]


def test_only_daseg_s_own_files_are_replaced(brief, maps):
    brief(save_predictions=maps)
    (folder,) = maps.glob("*-to-away_*")
    first, second = sorted(folder.glob("*.tif"))
    written, stamp = first.read_bytes(), first.stat().st_mtime_ns
    (folder / "notes.txt").write_text("mine")
    brief(save_predictions=maps)
    assert first.stat().st_mtime_ns == stamp
    first.unlink()
    brief(save_predictions=maps)
    assert first.read_bytes() == written and (folder / "notes.txt").read_text() == "mine"
    second.write_text("corrected")
    with pytest.raises(daseg.DasegError, match=f"{second.name} exists, and is not as daseg wrote it"):
        brief(save_predictions=maps)
    assert second.read_text() == "corrected"

    with pytest.raises(daseg.DasegError, match="a subfolder for each cell"):
        daseg.evaluate(maps, "away")
    (folder / SAVED_FILE).write_text(json.dumps({"format": 99}))
    with pytest.raises(daseg.DasegError, match="Upgrade daseg"):
        daseg.evaluate(folder)


@pytest.mark.parametrize(("place", "cause"), [("away/images/01.png", "not a folder"), ("away/images/maps", "join")])
def test_an_unfit_folder_is_refused_before_training(brief, small_sets, place, cause):
    with pytest.raises(daseg.DasegError, match=cause):
        brief(save_predictions=small_sets / place)
    assert Store().keys("models") == []
