"""Machines with GPUs, as far as `torch.cuda` describes them."""

import pytest
import torch

from daseg.core import device
from daseg.core.device import choose_device
from daseg.core.errors import DasegError
from daseg.core.seeds import derive_seed, seed_phase

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nFor debugging consider this."


@pytest.fixture
def opened(monkeypatch):
    """The GPUs, of three, that were made current or computed on."""
    opened, ones = set(), torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "set_device", opened.add)
    monkeypatch.setattr(torch, "ones", lambda size, device: opened.add(device) or ones(size))
    yield opened
    device._gpu_if_usable.cache_clear()


@pytest.fixture
def no_kernels(opened, monkeypatch):
    def ones(size, device):
        raise RuntimeError(NO_KERNELS)

    monkeypatch.setattr(torch, "ones", ones)


def test_auto_takes_the_cpu_when_the_gpu_has_no_kernels_and_says_so_once(no_kernels, capsys):
    assert [choose_device("auto").type for _ in range(3)] == ["cpu"] * 3
    (line,) = capsys.readouterr().err.splitlines()
    assert "Using the CPU" in line and "no kernel image" in line


def test_a_gpu_that_was_asked_for_is_refused_with_the_cause(no_kernels):
    with pytest.raises(DasegError, match=r"'cuda' is not available here \(.*no kernel image.* device\)\. Use"):
        choose_device("cuda")


@pytest.mark.parametrize(("name", "turn", "index"), [("auto", 0, 0), ("auto", 2, 2), ("cuda", 4, 1), ("cuda:2", 1, 2)])
def test_a_process_opens_its_own_gpu_alone(opened, name, turn, index):
    assert {choose_device(name, turn)} == opened == {torch.device("cuda", index)}


@pytest.mark.parametrize("name", ["meta", "gpu", "cuda:99"])
def test_a_device_that_cannot_compute_is_refused(name):
    with pytest.raises(DasegError, match="not available"):
        choose_device(name)


@pytest.mark.parametrize(("kind", "seeding"), [("cuda", "manual_seed_all"), ("mps", "manual_seed")])
def test_each_kind_of_gpu_is_seeded(monkeypatch, kind, seeding):
    seeds = []
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device(kind))
    monkeypatch.setattr(f"torch.{kind}.{seeding}", seeds.append)
    seed_phase(3, "step", 7)
    assert seeds == [derive_seed(3, "step", 7)]
