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
    # torch.manual_seed would queue a call per step for a GPU that may never start.
    torch.default_generator.manual_seed(derived)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(derived)
