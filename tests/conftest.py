import os
from pathlib import Path

import pytest
from hypothesis import settings

from daseg.core import watch
from daseg.datasets.phantoms import Camera, write_phantoms
from daseg.testing.miniature import phantom_model
from tests.support.commands import QUICK, Cli, unless_given

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

_REAL = {name: os.environ.pop(name, None) for name in ("DASEG_DATA", "DASEG_REFERENCE")}


def _real_folder(name):
    # Workers of pytest-xdist inherit the environment after the names above are gone.
    if not (folder := os.environ.get(f"TESTS_{name}")):
        pytest.skip(f"{name} is not set")
    return Path(folder)


os.environ.update({f"TESTS_{name}": str(Path(value).resolve()) for name, value in _REAL.items() if value})
for _name in ("DASEG_WORKSPACE", "MLFLOW_TRACKING_URI"):
    os.environ.pop(_name, None)


@pytest.fixture(scope="session")
def real_data():
    return _real_folder("DASEG_DATA")


@pytest.fixture(scope="session")
def reference():
    return _real_folder("DASEG_REFERENCE")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DASEG_HOME", str(tmp_path / "home"))


@pytest.fixture(autouse=True)
def forget_earlier_reads():
    """The tests share a package with their plugins, so what one test has read would count as a later one's input."""
    watch._read.clear()


@pytest.fixture(autouse=True)
def no_tracking(request, monkeypatch):
    """Creating MLflow's database takes seconds, so only tests marked `tracking` do."""
    if "tracking" not in request.keywords:
        monkeypatch.setattr("daseg.tracking.tracker.Tracker.log_job", lambda *_: None)
        monkeypatch.setattr("daseg.tracking.tracker.Tracker.sync", lambda *_: None)


@pytest.fixture
def cli(capsys, monkeypatch):
    return Cli(capsys, monkeypatch)


@pytest.fixture(scope="session")
def phantom_folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("phantoms")
    cameras = {"home": Camera(size=96, calibre=4), "away": Camera(size=112, calibre=6, colour=(0.6, 0.5, 0.4))}
    return {name: write_phantoms(root / name, 6, camera, seed) for seed, (name, camera) in enumerate(cameras.items())}


@pytest.fixture
def run(cli, phantom_folders, private_home):
    """`daseg run` for a few steps, from the phantom set `home` to `away`."""
    for name, folder in phantom_folders.items():
        cli("data", "add", name, folder)

    def run(*words, quick=True, status=0):
        given = {str(word).partition("=")[0] for word in words}
        settings = [f"--set={each}" for each in QUICK[1::2] if quick and each.partition("=")[0] not in given]
        sets = [*unless_given(words, "--source", "home"), *unless_given(words, "--targets", "away")]
        return cli("run", *sets, *settings, *words, status=status)

    return run


@pytest.fixture(scope="session")
def _trained():
    return phantom_model(steps=120)


@pytest.fixture
def model(_trained):
    return _trained.copy()


@pytest.fixture(scope="session")
def model_file(_trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "phantom.safetensors"
    _trained.save(path)
    return path
