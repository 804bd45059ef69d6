import sys

import pytest

from daseg.workspace.store import MODEL_FILE, Store
from tests.support.plugins import Desk

BRIEF = """
from daseg import Fast

class Brief(Fast):
    steps: int = 3
    batch: int = {batch}
    patch: int = 32
    vessel_width: float = 2.5
"""


@pytest.fixture
def desk(tmp_path, monkeypatch):
    desk = Desk(tmp_path / "desk", monkeypatch)
    desk.write("brief.py", BRIEF.format(batch=2))
    yield desk
    desk.restart()


def test_editing_a_recipe_invalidates_its_results(run, desk):
    def pending():
        return run("--recipe", "brief:Brief", "--dry-run", quick=False).out.count("to run")

    before = pending()
    run("--recipe", "brief:Brief", quick=False)
    done = pending()
    desk.write("brief.py", BRIEF.format(batch=2) + "LIMIT = 1\n")
    desk.restart()
    assert pending() == before > done


def test_a_model_predicts_without_its_recipe_and_never_imports_it(cli, run, desk, tmp_path, phantom_folders):
    key = run("--recipe", "brief:Brief", "--json", quick=False).cell()["key"]
    model, photos = Store().folder("cells", key) / MODEL_FILE, phantom_folders["away"] / "images"
    desk.restart()
    cli("predict", min(photos.iterdir()), "--model", model, "-o", tmp_path / "masks")
    assert [*(tmp_path / "masks").glob("*.png")]
    assert "needs the unpackaged recipe" in run("--weights", model, quick=False, status=1).err
    assert "brief" not in sys.modules
