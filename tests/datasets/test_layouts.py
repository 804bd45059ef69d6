import gzip
import shutil

import numpy as np
import pytest

from daseg.core.errors import DasegError
from daseg.core.registry import DATASETS
from daseg.datasets.catalog import Catalog
from daseg.datasets.loading import Sample
from daseg.datasets.records import Record
from tests.support.layouts import LAYOUTS, save, write_layouts


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    root = tmp_path_factory.mktemp("published")
    return root, write_layouts(root)


@pytest.mark.parametrize("name", [*LAYOUTS, "drive-av", "hrf-av", "les-av-av"])
def test_every_image_meets_its_own_label(published, name):
    root, phantoms = published
    found = Catalog(root).find(name)
    assert len(found.records) == len(LAYOUTS.get(name) or LAYOUTS[name.removesuffix("-av")]) and not found.faults
    for record in found.records:
        example = Sample.of(record, found).example()
        assert np.array_equal(example.vessels, phantoms[record.image].vessels[example.photo.box])


@pytest.mark.parametrize(
    ("name", "scheme", "sizes"),
    [
        ("drive", "galdran", (16, 4, 20)),
        ("drive", "yan", (20, 0, 20)),
        ("chase", "galdran", (6, 2, 20)),
        ("chase", "yan", (20, 0, 8)),
        ("hrf", "galdran", (12, 3, 30)),
        ("stare", "galdran", (8, 2, 10)),
        ("stare", "yan", (19, 0, 1)),
        ("hrf-av", "galdran", (24, 6, 15)),
    ],
)
def test_the_papers_splits(name, scheme, sizes):
    dataset = DATASETS.load(name)()
    records = [Record(f"{n:02}", None, split="test" if n < 20 else "train") for n in range(dataset.count)]
    split = dataset.split(records, scheme, 0)
    assert tuple(map(len, split)) == sizes
    assert sorted(record.id for part in split for record in part) == [record.id for record in records]
    assert (records[0] in split.test) == (name in ("drive", "hrf-av") or sizes[2] == 1)


def test_both_eyes_of_a_child_are_one_subject(published):
    assert [record.subject for record in Catalog(published[0]).find("chase").records] == ["01", "01", "02", "02"]


def test_a_photograph_that_ravir_publishes_twice_is_one_subject(published):
    assert [record.subject for record in Catalog(published[0]).find("ravir").records] == ["11", "17", "11"]


def test_the_label_of_orvs_that_is_a_column_short_is_left_out(cli, tmp_path):
    phantom = next(iter(write_layouts(tmp_path, ["orvs"]).values()))
    save(tmp_path / "ORVS/Train/Original/Images/2063.jpg", phantom.pixels)
    save(tmp_path / "ORVS/Train/Original/Labels/2063.jpg", phantom.vessels[:, 1:])
    records = [(record.id, record.split, bool(record.labels)) for record in Catalog(tmp_path).find("orvs").records]
    assert records == [("train/2014", "train", True), ("train/2063", "train", False), ("test/2014", "test", True)]
    assert "0 faults" in cli("data", "check", "orvs", "--data", tmp_path, "-o", tmp_path).out


def test_either_observer_can_be_the_truth(published):
    found = Catalog(published[0]).find("stare:vk")
    assert Sample.of(found.records[0], found).label.name == "im0001.vk.ppm.gz"


def test_deeper_folders_in_another_case_and_among_clutter(tmp_path):
    write_layouts(tmp_path / "clean", ["hrf", "chase"])
    for name, place in (("HRF", "downloads/hrf/all/x"), ("CHASEDB1", "chase_db1/CHASEDB1")):
        shutil.copytree(tmp_path / "clean" / name, tmp_path / "messy" / place)
    hrf = tmp_path / "messy/downloads/hrf/all/x"
    (hrf / "images").rename(hrf / "Images")
    for clutter in (".DS_Store", "Thumbs.db", "._01_dr.JPG", "README.txt", "grades.xlsx", "__MACOSX/01_dr.JPG"):
        (hrf / "Images" / clutter).parent.mkdir(exist_ok=True)
        (hrf / "Images" / clutter).write_bytes(b"junk")
    for name in ("hrf", "chase"):
        clean, messy = (Catalog(tmp_path / folder).find(name) for folder in ("clean", "messy"))
        assert [Sample.of(r, messy).hashes for r in messy.records] == [
            Sample.of(r, clean).hashes for r in clean.records
        ]
        assert not messy.faults


def test_stare_unzipped_beside_its_archives(tmp_path):
    write_layouts(tmp_path, ["stare"])
    for path in [*tmp_path.rglob("*.gz")]:
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
    assert len(Catalog(tmp_path).find("stare").records) == 3


def test_check_names_faults_and_draws_a_sheet(cli, tmp_path):
    write_layouts(tmp_path, ["hrf"])
    hrf = tmp_path / "HRF"
    (hrf / "manual1/01_g.tif").rename(hrf / "manual1/09_g.tif")
    save(hrf / "manual1/01_h.tif", np.ones((10, 20), bool))
    save(hrf / "manual1/02_dr.tif", np.zeros((64, 64), bool))
    save(hrf / "mask/02_g_mask.tif", np.zeros((64, 64), bool))
    (hrf / "images/02_h.JPG").write_bytes(b"")
    out = cli("data", "check", "hrf", "--data", tmp_path, "-o", tmp_path, status=1).out
    for fault in ("01_g.JPG has no '1st' label", "09_g.tif has no image", "01_h.tif is 20×10", "01_h.JPG is 64×64"):
        assert fault in out
    for fault in ("02_dr.tif marks no vessel", "02_g_mask.tif is empty", "02_h.JPG: the file is empty"):
        assert fault in out
    assert (tmp_path / "hrf-sheet.png").stat().st_size > 1000


def test_a_known_set_registered_elsewhere(cli, tmp_path):
    write_layouts(tmp_path, ["chase"])
    cli("data", "add", "chase", (tmp_path / "CHASEDB1").rename(tmp_path / "elsewhere"))
    lines = {line.split()[0]: line for line in cli("data", "list").out.splitlines()}
    assert (
        "4 images" in lines["chase"] and "daseg data fetch hrf" in lines["hrf"] and "grand-challenge" in lines["drive"]
    )
    cli("data", "remove", "chase")
    with pytest.raises(DasegError, match="not found"):
        Catalog().find("chase")
