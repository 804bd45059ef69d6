import shutil

import pytest

import daseg
from daseg.datasets.catalog import Catalog
from daseg.datasets.phantoms import Camera, write_phantoms
from tests.support.plugins import Desk

BRIEF = {"fast.steps": 3, "fast.batch": 2, "fast.patch": 16, "fast.vessel_width": 2, "wnet.levels": 1, "wnet.width": 2}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    desk = Desk(tmp_path / "desk", monkeypatch)
    yield desk
    desk.restart()


@pytest.fixture(scope="session")
def _small_sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("small")
    for seed, (name, count) in enumerate({"home": 4, "away": 2}.items()):
        write_phantoms(root / name, count, Camera(size=64, calibre=4), seed)
    return root


@pytest.fixture
def small_sets(_small_sets, tmp_path, private_home):
    """`home` and `away`, registered, in a folder that the test may edit."""
    root = shutil.copytree(_small_sets, tmp_path / "sets")
    for name in ("home", "away"):
        Catalog().add(name, root / name)
    return root


@pytest.fixture
def brief(small_sets):
    """`daseg.run` with the least work that still gives each input its own scores."""

    def run(set=(), **more):
        return daseg.run(**{"source": "home", "targets": "away", "set": BRIEF | dict(set)} | more)

    return run
