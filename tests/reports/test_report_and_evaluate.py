import re
import shutil

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import f1_score, roc_auc_score

from daseg.images.decode import read_picture
from daseg.workspace.store import Store
from tests.support.layouts import save


def test_the_report_is_self_contained_and_escapes_names(run, cli, phantom_folders, tmp_path):
    odd = shutil.copytree(phantom_folders["away"], tmp_path / "odd")
    for path in [*odd.rglob("*.png")]:
        path.rename(path.with_name(f"<b>{path.name}"))
    cli("data", "add", "odd", odd)
    run("--targets", "odd", "--method", "histmatch")
    cli("report", "-o", tmp_path / "out/r.html")
    page = (tmp_path / "out/r.html").read_text()
    assert "&lt;b&gt;0" in page and "<b>" not in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:"}
    assert page.count("<img") == 5 + 2 and "Predicted again" not in page
    assert [path.read_bytes()[:4] for path in (tmp_path / "out/r-figures").iterdir()] == [b"%PDF"] * 7
    shutil.rmtree(odd)
    cli("report")
    assert "No pictures for odd" in (Store().root / "report.html").read_text()


@pytest.fixture
def other_tool(phantom_folders, tmp_path):
    scores, truths = [], []
    for path in sorted((phantom_folders["away"] / "labels").iterdir()):
        truth, fov = (read_picture(each)[..., 0] > 0 for each in (path, path.parents[1] / "masks" / path.name))
        levels = (ndimage.gaussian_filter(truth * 1.0, 1.5) * 65535).astype(np.uint16)
        save(tmp_path / "theirs" / f"{path.stem}_prob.png", levels)
        scores.append(levels[fov] / 65535)
        truths.append(truth[fov])
    return tmp_path / "theirs", np.concatenate(scores), np.concatenate(truths)


def test_another_tools_maps_are_scored_and_join_the_table(run, cli, other_tool):
    folder, scores, truth = other_tool
    run()
    (cell,) = cli("evaluate", folder, "--dataset", "away", "--json").cells
    assert cell["dice"] == pytest.approx(f1_score(truth, scores >= 0.5))
    assert cell["auc"] == pytest.approx(roc_auc_score(truth, scores), abs=1e-4)
    table = cli("compare").out
    assert table.count("Dice (%)") == 1 and "theirs‡" in table
    ways = cli("evaluate", folder, "--dataset", "away", "--all-protocols").out
    assert ways.count("oracle") == 4 and re.search(rf"inside the FOV +pooled +fixed .* {100 * cell['dice']:.2f}", ways)


def test_masks_are_scored_and_a_missing_one_is_named(run, cli, phantom_folders, tmp_path):
    masks = shutil.copytree(phantom_folders["away"] / "labels", tmp_path / "masks")
    assert cli("evaluate", masks, "--dataset", "away", "--json").cells[0]["dice"] == 1
    (masks / "03.png").unlink()
    assert "03.png" in cli.refusal("evaluate", masks, "--dataset", "away")
