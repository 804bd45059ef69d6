import os
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import torch
from distributed import Client
from filelock import FileLock

from daseg.study import cluster
from daseg.workspace.store import Store
from tests.study.test_faults import PSEUDO, contents, posix
from tests.support.commands import background, free_port, listening_hosts

DASK = (sys.executable, "-m", "dask")
LOCAL = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
KILLER = "tests.support.methods:KillsItsProcess"


@pytest.fixture
def serial(run, tmp_path):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    run(*PSEUDO, "--workspace", tmp_path / "serial")
    yield contents(Store(tmp_path / "serial"))
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def scheduler():
    port, quiet = (
        free_port(),
        {"stderr": subprocess.DEVNULL, "env": os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": os.getcwd()}},
    )
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(background(*DASK, "scheduler", "--port", port, *LOCAL, **quiet))
        for _ in range(2):
            stack.enter_context(
                background(*DASK, "worker", address, "--nthreads", 1, "--memory-limit", 0, *LOCAL, **quiet)
            )
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address


def test_local_workers_match_the_serial_run_and_listen_on_loopback(run, serial, monkeypatch):
    hosts = set()
    monkeypatch.setattr(cluster, "say", lambda _: hosts.update(listening_hosts(os.getpid())))
    run(*PSEUDO, "--workers", 2)
    assert contents(Store()) == serial and hosts == {"127.0.0.1"}


def test_a_cluster_matches_the_serial_run(run, serial, scheduler):
    run(*PSEUDO, "--scheduler", scheduler)
    assert contents(Store()) == serial


def test_a_worker_that_lacks_a_plugin_is_named_before_work(run, scheduler, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("from daseg import Method\nclass Mine(Method): ...\n")
    monkeypatch.syspath_prepend(tmp_path)
    error = run("--method", "only_here:Mine", "--scheduler", scheduler, status=1).err
    assert error.count("Worker tcp://127.0.0.1") == 2 and "only_here" in error and not Store().keys("models")


def test_a_worker_with_another_version_is_named(run, scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "daseg_version", lambda: "99")
    assert "not 99" in run("--scheduler", scheduler, status=1).err


def test_a_worker_that_cannot_see_the_data_is_named(run, scheduler, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "_files_needed", lambda *_: [tmp_path / "unmounted"])
    assert "cannot see" in run("--scheduler", scheduler, status=1).err


def test_a_worker_uses_the_cores_that_it_was_given(run, scheduler):
    def give(cores):
        """As a job script does, beside what Dask's nanny sets."""
        with Client(scheduler) as client:
            client.run(lambda: os.environ.update(OMP_NUM_THREADS=cores, MKL_NUM_THREADS="1"))

    give("2")
    try:
        run("--scheduler", scheduler, "--set", "fast.steps=2", "--set", "fast.vessel_width=2.5", quick=False)
    finally:
        give("1")
    assert {cell.provenance.threads for cell in Store().cells()} == {2}
    assert not [*Store().root.glob("locks/command-*")]


@pytest.fixture
def local_locks(monkeypatch, tmp_path):
    """As where each machine keeps its locks to itself."""
    monkeypatch.setattr(Store, "lock", lambda _, name: FileLock(tmp_path / name))


def test_a_worker_without_working_locks_is_named_before_work(run, scheduler, local_locks):
    error = run("--scheduler", scheduler, status=1).err
    assert error.count("Worker tcp://127.0.0.1") == 2 and "file locks" in error and "[1/" not in error


def test_one_that_joins_later_does_no_job(run, scheduler, local_locks, monkeypatch):
    monkeypatch.setattr(cluster, "check_workers", lambda *_: None)
    assert "file locks" in run("--scheduler", scheduler, "--json", status=1).cell()["error"]
    assert not Store().keys("models")


def test_the_workers_of_each_machine_take_turns_at_its_gpus(monkeypatch):
    turns = {"tcp://a:5": 0, "tcp://b:9": 1, "tcp://a:7": 1, "tcp://b:2": 0, "tcp://a:8": 2}
    monkeypatch.setattr(cluster, "get_client", lambda: SimpleNamespace(nthreads=lambda: dict.fromkeys(turns, 1)))
    for address, turn in turns.items():
        monkeypatch.setattr(cluster, "get_worker", lambda address=address: SimpleNamespace(address=address))
        assert cluster._turn_on_this_machine() == turn


@posix
def test_a_killed_worker_loses_nothing(run, scheduler, tmp_path):
    result = run(
        "--method", KILLER, "--set", f"{KILLER}.marker={tmp_path / 'killed'}", "--scheduler", scheduler, "--json"
    )
    assert (tmp_path / "killed").exists() and result.cell(KILLER)["dice"] == result.cell()["dice"]
