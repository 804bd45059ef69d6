"""The device, its precision, and the context in which every network is called."""

import ctypes
import os
import platform
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch

from daseg.core.errors import DasegError, unknown_name
from daseg.core.folding import FoldNarrowNorms
from daseg.core.progress import say

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}
_UNUSABLE = (RuntimeError, AssertionError, ImportError, torch.cuda.DeferredCudaCallError)


def choose_device(name: str = "auto", turn: int = 0) -> torch.device:
    """A device that has just computed something. Processes that share a machine's GPUs each give their own `turn`."""
    if name == "auto":
        return _gpu_if_usable(turn) if torch.cuda.is_available() else torch.device("cpu")
    try:
        return _tried(torch.device(name), turn)
    except _UNUSABLE as error:
        raise DasegError(
            f"Device '{name}' is not available here ({_first_sentence(error)}). Use --device auto, cpu or cuda:N."
        ) from error


@cache
def _gpu_if_usable(turn: int) -> torch.device:
    try:
        with warnings.catch_warnings(action="ignore"):  # torch has a paragraph on the same matter
            return _tried(torch.device("cuda"), turn)
    except _UNUSABLE as error:
        say(f"Using the CPU, since this PyTorch cannot use the GPU ({_first_sentence(error)}).")
        return torch.device("cpu")


def _tried(device: torch.device, turn: int) -> torch.device:
    if device.type == "cuda":
        if device.index is None:
            device = torch.device("cuda", turn % max(1, torch.cuda.device_count()))
        torch.cuda.set_device(device)  # or whatever names no GPU would open the first one too
    # Memory can be had on a GPU for which this build has no kernels.
    torch.ones(1, device=device).add(1).item()
    return device


def _first_sentence(error: Exception) -> str:
    return re.split(r"\n|\. ", str(error).strip())[0].rstrip(".")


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


def forget_old_shapes() -> None:
    """oneDNN compiles each layer for each size, and keeps a thousand. In a folder, few sizes come twice."""
    for cache_size in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache_size, "256")
