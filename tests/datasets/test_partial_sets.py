import shutil

import pytest

from daseg.datasets.catalog import Catalog
from daseg.study.sets import Sets
from tests.support.layouts import write_layouts


@pytest.mark.parametrize(
    ("name", "layout", "removed", "count"),
    [
        ("fives", "fives", ["FIVES/train"], 1),
        ("fives", "fives", ["FIVES/test"], 1),
        ("drive", "drive", ["DRIVE/training"], 2),
        ("drive", "drive", ["DRIVE/test"], 5),
        ("drive-av", "drive", ["DRIVE/training", "RITE/AV_groundTruth/training"], 2),
        ("rossa", "rossa", ["ROSSA/train_manual", "ROSSA/val"], 2),
        ("rose2", "rose2", ["ROSE/ROSE-2/train"], 2),
        ("rose1-svc", "rose1-svc", ["ROSE/ROSE-1/SVC/train"], 2),
    ],
)
def test_one_split_serves_as_a_target(tmp_path, name, layout, removed, count):
    write_layouts(tmp_path, [layout])
    for folder in removed:
        shutil.rmtree(tmp_path / folder)
    sets = Sets(Catalog(tmp_path), None)
    assert len(sets.target(sets.find(name), "galdran").scored) == count


def test_vessel_maps_as_masks_are_refused_and_not_registered(cli, phantom_folders, tmp_path):
    shutil.copytree(phantom_folders["home"] / "images", tmp_path / "set/images")
    shutil.copytree(phantom_folders["home"] / "labels", tmp_path / "set/masks")
    (tmp_path / "set.csv").write_text("image,mask\nset/images/01.png,set/masks/01.png")
    for path in ("set", "set.csv"):
        assert "these look like labels" in cli.refusal("data", "add", "mine", tmp_path / path)
    assert "mine" not in Catalog().names()
