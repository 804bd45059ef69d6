"""The device, its precision, and the context in which every network is called."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from daseg.core.errors import DasegError, unknown_name
from daseg.core.folding import FoldNarrowNorms

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise DasegError(f"Device '{name}' is not available here. Use --device auto, cpu or cuda:N.") from error
    return device


def precision_of(device: torch.device) -> str:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if forced := os.environ.get("DASEG_PRECISION"):
        if forced not in PRECISIONS:
            raise unknown_name("DASEG_PRECISION", forced, PRECISIONS)
        return forced
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


@contextmanager
def tuned(device: torch.device) -> Iterator[None]:
    """Call any network inside this, to get mixed precision and, on a CPU, folded batch norm."""
    with ExitStack() as stack:
        if precision_of(device) == "bfloat16":
            stack.enter_context(torch.autocast(device.type, torch.bfloat16, cache_enabled=False))
        if device.type == "cpu":
            stack.enter_context(FoldNarrowNorms())
        yield


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the system, to fault it in again a layer later."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(arena_max, 1)  # a thread's own arena would hand its memory back all the same
