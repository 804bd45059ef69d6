from pathlib import Path

import numpy as np
import pytest

from daseg.datasets.catalog import Catalog
from daseg.images.decode import read_picture
from daseg.study.experiment_file import ExperimentFile
from daseg.study.papers import table_files
from daseg.study.request import Request
from daseg.study.runner import Runner
from daseg.workspace.store import Store
from tests.support.commands import QUICK
from tests.support.layouts import save, write_layouts

TINY = tuple(word.replace("fast.steps=25", "fast.steps=3") for word in QUICK)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("published")
    write_layouts(root)
    return root


@pytest.mark.parametrize("name", [name for name in table_files() if name not in ("galdran-3", "galdran-4")])
def test_each_papers_table_runs_on_phantoms(cli, data, tmp_path_factory, name):
    result = cli("reproduce", name, "--data", data, *TINY, "--workspace", tmp_path_factory.getbasetemp() / "tables")
    assert "Estimated time" in result.err and "not run" not in result.out and "fast(steps=3" in result.out
    figures = [
        f"{value:.2f}" for each in ExperimentFile.read(table_files()[name]).published for value in each.scores.values()
    ]
    assert all(figure in result.out for figure in figures)
    assert ("wnet against big-unet" in result.out, "68,482" in result.out) == (name == "galdran-8", name == "galdran-9")


@pytest.mark.parametrize(("name", "jobs"), [("galdran-3", 30), ("galdran-4", 21)])
def test_the_long_tables_plan_every_cell(cli, data, name, jobs):
    assert f"{jobs} jobs" in cli("reproduce", name, "--data", data, "--dry-run").out


def test_a_table_says_what_was_not_run(cli, tmp_path):
    write_layouts(tmp_path, ["rose2"])
    result = cli("reproduce", "galdran-7", "--data", tmp_path, *TINY)
    assert result.out.count("not run") == 6 and "rose1-dvc" in result.err


def test_leave_one_out_scores_each_image_once(cli, data):
    cells = cli(
        "run", "--source", "stare", "--targets", "stare", "--protocol", "yan", "--data", data, *TINY, "--json"
    ).cells
    assert [(cell["fold"], cell["images"]) for cell in cells] == [(0, 1), (1, 1), (2, 1)]


def test_arteries_and_veins_adapt_to_the_other_sets_of_their_task(cli, data):
    methods = ("--method", "pseudolabel,auto", "--set", "pseudolabel.steps=2", "--set", "auto.steps=2")
    result = cli("run", "--source", "drive-av", "--data", data, *TINY, *methods, "--json")
    assert {cell["target"] for cell in result.cells} == {"drive-av", "hrf-av", "les-av-av"}
    cell = result.cell("pseudolabel", "hrf-av")
    assert cell["dice"] == pytest.approx((cell["artery_dice"] + cell["vein_dice"]) / 2)
    assert "artery and vein swapped" in Path(cli("report", "--targets", "hrf-av").out.strip()).read_text()


@pytest.mark.parametrize("words", [("--source", "drive-av", "--targets", "chase"), ("--source", "drive,rossa")])
def test_tasks_cannot_be_mixed(cli, data, words):
    assert "Tasks cannot be mixed" in cli.refusal("run", *words, "--data", data)


def test_perfect_artery_vein_maps_score_one(cli, data):
    (cell,) = cli("evaluate", "--observer", "1st", "--dataset", "hrf-av", "--data", data, "--json").cells
    assert [cell[name] for name in ("artery_dice", "vein_dice", "centreline_accuracy")] == [1, 1, 1]


def test_artery_vein_masks_are_scored_and_not_the_grey_maps_beside_them(cli, data, tmp_path):
    for record in Catalog(data).find("hrf-av").records:
        colours = read_picture(record.labels["1st"])
        save(tmp_path / "maps" / f"{record.image.stem}.png", colours)
        for kind in ("probability", "artery", "vein"):
            save(tmp_path / "maps" / f"{record.image.stem}.{kind}.png", colours.max(2))
    (cell,) = cli("evaluate", tmp_path / "maps", "--dataset", "hrf-av", "--data", data, "--json").cells
    assert cell["dice"] == 1


def test_a_region_confines_scoring(cli, data, tmp_path):
    half = np.zeros((64, 64), bool)
    half[:, :32] = True
    for number in (1, 2):
        save(tmp_path / "ring" / f"{number:02}_test_B.png", half)
    words = ("run", "--targets", "drive", "--data", data, *TINY, "--json")
    keys = [cli(*words, *extra).cell(target="drive")["key"] for extra in ((), ("--region", tmp_path / "ring"))]
    whole, part = (np.sum([image.confusions for image in Store().cell(key).images]) for key in keys)
    assert part == pytest.approx(whole / 2, rel=0.05)


@pytest.mark.parametrize(
    ("asked", "steps", "label"),
    [
        ({"arch": "big-unet"}, 5000, "fast"),
        ({"arch": "unet"}, 10_000, "fast(steps=10000)"),
        ({"arch": "unet", "set": "fast.steps=7"}, 7, "fast(steps=7)"),
        ({"arch": "unet", "recipe": "paper"}, 4000, "paper"),
        ({"arch": "unet", "source": "drive-av"}, 14_000, "fast"),
    ],
)
def test_the_user_beats_the_task_which_beats_the_architecture(data, asked, steps, label):
    recipe = Runner.open(data).plan(Request(**asked)).cells[0].study.recipe
    assert (recipe.options["steps"], recipe.label) == (steps, label)
