"""Importing torch or MLflow takes longer than most commands do, so each path loads only what it uses."""

import subprocess
import sys

import pytest

from tests.support.commands import QUICK

HEAVY = {"torch", "kornia", "pandas", "scipy", "sklearn", "matplotlib", "mlflow"}


def imported_by(*words):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *map(str, words)], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize("words", [["--help"], ["data", "list"]])
def test_quick_commands_import_nothing_heavy(words):
    imported = imported_by("-m", "daseg", *words)
    assert "typer" in imported and not imported & {*HEAVY, "numpy", "PIL"}


def test_reading_results_needs_neither_torch_nor_scipy(run):
    run("--method", "histmatch")
    assert imported_by("-m", "daseg", "compare") & HEAVY == set()
    assert imported_by("-c", "import daseg; daseg.compare(); daseg.load_results()") & HEAVY == {"pandas"}


def test_scoring_another_tools_maps_needs_no_torch(run, phantom_folders):
    imported = imported_by("-m", "daseg", "evaluate", phantom_folders["away"] / "labels", "--dataset", "away")
    assert "daseg.evaluation.scoring" in imported and "torch" not in imported


def test_predicting_loads_nothing_of_a_study(phantom_folders, model_file, tmp_path):
    call = "import sys, daseg; daseg.predict(sys.argv[1], sys.argv[2], model=sys.argv[3])"
    imported = imported_by("-c", call, phantom_folders["away"] / "images/01.png", tmp_path / "masks", model_file)
    assert "torch" in imported and not imported & {"kornia", "sklearn", "matplotlib", "mlflow", "daseg.study"}


@pytest.mark.tracking
def test_a_finished_run_does_not_load_mlflow(run):
    run()
    imported = imported_by("-m", "daseg", "run", "--source", "home", "--targets", "away", *QUICK)
    assert "daseg.tracking.tracker" in imported and "mlflow" not in imported
