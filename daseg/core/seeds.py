"""Every phase seeds itself, so that its result does not depend on what ran before."""

import hashlib
import random

import numpy as np
import torch


def derive_seed(seed: int, *phase: object) -> int:
    return int.from_bytes(hashlib.sha256(repr((seed, *phase)).encode()).digest()[:4], "big")


def seed_phase(seed: int, *phase: object) -> None:
    """Seed the global generators, which kornia and most plugins draw from."""
    derived = derive_seed(seed, *phase)
    random.seed(derived)
    np.random.seed(derived)
    # torch.manual_seed would note its call stack, at each step, for every kind of GPU that has not started.
    torch.default_generator.manual_seed(derived)
    if gpu := torch.accelerator.current_accelerator(check_available=True):
        backend = torch.get_device_module(gpu)
        (backend.manual_seed if gpu.type == "mps" else backend.manual_seed_all)(derived)
