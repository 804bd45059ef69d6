import errno
import json
import os
import shutil
import subprocess
import sys

import pytest

from daseg.images.decode import read_picture
from daseg.workspace.housekeeping import status_of
from daseg.workspace.store import MODEL_FILE, Store
from tests.support.commands import DASEG, QUICK, background
from tests.support.layouts import save

PSEUDO = ("--method", "pseudolabel", "--set", "pseudolabel.steps=4")
COMMAND = ("run", "--source", "home", "--targets", "away", *QUICK, *PSEUDO)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def contents(store):
    return {
        cell.key: (cell.scores, (store.folder("cells", cell.key) / MODEL_FILE).read_bytes()) for cell in store.cells()
    }


@pytest.fixture
def unbroken(run, tmp_path):
    run(*PSEUDO, "--workspace", tmp_path / "unbroken")
    return contents(Store(tmp_path / "unbroken"))


@posix
@pytest.mark.parametrize("signal", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_in_training_in_adaptation_and_while_writing_loses_nothing(run, unbroken, signal):
    outputs = []
    for moment, done, interrupted in (("source:10", 0, 1), ("pseudolabel:2", 2, 1), ("writing", 2, 2)):
        command = [sys.executable, "-m", "tests.support.interrupted", signal, moment, *COMMAND]
        stopped = subprocess.run(command, capture_output=True, text=True)
        assert stopped.returncode != 0 and "Traceback" not in stopped.stderr
        state = status_of(Store())
        assert (state.done["cells"], len(state.interrupted), state.damaged, state.running) == (
            done,
            interrupted,
            [],
            [],
        )
        outputs.append(stopped.stderr)
    assert "Resuming from step 10" in outputs[1] and "train wnet" not in outputs[2]
    run(*PSEUDO)
    assert contents(Store()) == unbroken


def test_two_commands_share_one_workspace(unbroken):
    command = (*DASEG, *COMMAND, "--json")
    with background(*command, stdout=subprocess.PIPE) as first, background(*command, stdout=subprocess.PIPE) as second:
        outputs = [json.loads(each.communicate()[0]) for each in (first, second)]
    assert outputs[0] == outputs[1] and contents(Store()) == unbroken


def test_a_full_disk_fails_cleanly_and_resumes(run, unbroken, monkeypatch):
    run()

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert "No space left" in run(*PSEUDO, status=1).out
    assert len(Store().cells()) == 2 and not [*Store().root.rglob("*.partial")]
    run(*PSEUDO)
    assert contents(Store()) == unbroken


@pytest.mark.parametrize(
    "pattern", ["models/*/model.safetensors", "cells/*/model.safetensors", "cells/*/result.json", "cache/*"]
)
def test_a_corrupt_cached_file_is_made_again(run, unbroken, pattern):
    run()
    for path in Store().root.glob(pattern):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    run(*PSEUDO)
    assert contents(Store()) == unbroken


def test_a_changed_data_file_is_noticed(run, cli, phantom_folders, tmp_path):
    cli("data", "add", "away", shutil.copytree(phantom_folders["away"], tmp_path / "away"))
    before = run("--json").cell()
    label = tmp_path / "away/labels/01.png"
    save(label, read_picture(label)[::-1].copy())
    assert "3 jobs: 1 to run" in run("--dry-run").out
    after = run("--json").cell()
    assert after["dice"] < before["dice"]
    table = cli("compare").out
    assert f"{100 * after['dice']:.2f}" in table and f"{100 * before['dice']:.2f}" not in table


@pytest.mark.parametrize(
    ("name", "cause"), [("Raises", "deliberate"), ("GivesNan", "NaN"), ("OutOfMemory", "allocate")]
)
def test_a_failing_method_fails_only_its_own_cells(run, cli, name, cause):
    words = ("--method", f"tests.support.methods:{name},histmatch")
    result = run(*words, "--json", status=1)
    assert [cell["status"] == "failed" for cell in result.cells] == [False, False, True, True, False, False]
    table = run(*words, status=1).out
    assert "FAILED" in table and cause in table
    assert "4 cells" in (status := cli("status").out) and "failed: 2" in status and cause in status


@pytest.mark.parametrize("name", ["SeesNothing", "SeesEverything"])
def test_a_collapse_is_flagged(run, cli, name):
    assert "COLLAPSED" in run("--method", f"tests.support.methods:{name}").out
    assert "collapsed" in cli("compare").out


def test_clean_says_first_and_keeps_results_and_running_jobs(run, cli):
    run()
    store, before = Store(), contents(Store())
    for key in ("running", "abandoned"):
        with store.attempt(key, f"a job, {key}"):
            pass
    with store.lock("running"):
        assert "running: 1\n  a job, running" in cli("status").out
        assert "interrupted jobs: 1" in cli("clean", "--dry-run").out and store.scratch("abandoned").exists()
        cli("clean", "--yes", "--models")
    assert [*store.unfinished()] == ["running"] and not store.keys("models") and not [*store.cache.iterdir()]
    assert contents(store) == before and "0 to run" in run("--dry-run").out


def test_someone_elses_folder_is_not_taken_for_a_workspace(run, tmp_path):
    (tmp_path / "project/cache").mkdir(parents=True)
    assert "not a workspace" in run("--workspace", tmp_path / "project", status=1).err
