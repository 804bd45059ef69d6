"""The fused layer of `kernel.cpp`: built on first use, where the CPU has bfloat16 and a C++ compiler is found."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import torch
from platformdirs import user_cache_path
from torch import Tensor, nn

from daseg.core.errors import describe
from daseg.core.hashing import make_key
from daseg.core.progress import say

_SOURCES = (Path(__file__).with_suffix(".cpp"), Path(__file__).with_name("products.h"))
_FLAGS = ("-O3", "-std=c++17", "-fopenmp", "-shared", "-fPIC")
_UNIT_FLAGS = {
    "AMX": ("-march=sapphirerapids",),
    "AVX-512": ("-mavx512bf16", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma"),
}
_WIDEST = 64
"""Channels. Wider layers keep PyTorch's own kernels busy enough."""


class _Layer(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int64) for name in ("images", "height", "width", "inputs", "outputs", "side")),
        *((name, ctypes.c_int64) for name in ("relu", "batch_statistics")),
        *((name, ctypes.c_double) for name in ("eps", "momentum")),
        *((name, ctypes.c_void_p) for name in ("weight", "bias", "gamma", "beta", "running_mean", "running_var")),
    ]


def unit() -> str | None:
    """The instructions that this CPU multiplies bfloat16 with."""
    if torch.cpu._is_amx_tile_supported():
        return "AMX"
    return "AVX-512" if torch.cpu._is_avx512_bf16_supported() else None


@cache
def library() -> ctypes.CDLL | None:
    compiler, instructions = shutil.which("c++"), unit()
    wanted = os.environ.get("DASEG_KERNEL") != "0"
    if not (wanted and compiler and instructions and sys.platform == "linux"):
        return None
    try:
        loaded = ctypes.CDLL(str(_built(compiler, (*_FLAGS, *_UNIT_FLAGS[instructions]))))
    except (OSError, subprocess.CalledProcessError) as error:
        say(f"The {instructions} kernel could not be built, so PyTorch's slower ones are used ({describe(error)}).")
        return None
    loaded.enable.restype = ctypes.c_bool
    spec, sizes, buffer = [ctypes.POINTER(_Layer)], [ctypes.c_long] * 3, [ctypes.c_void_p]
    loaded.forward.argtypes, loaded.backward.argtypes = spec + buffer * 5, spec + buffer * 8
    loaded.halve.argtypes, loaded.join.argtypes = sizes + buffer * 3, [*sizes, ctypes.c_bool, *buffer * 3]
    return loaded if loaded.enable() else None


def _built(compiler: str, flags: tuple[str, ...]) -> Path:
    key = make_key([source.read_text(encoding="utf-8") for source in _SOURCES], flags)
    path = user_cache_path("daseg", ensure_exists=True) / f"kernel-{key}.so"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder, path.name)
            subprocess.run([compiler, *flags, _SOURCES[0], "-o", partial], check=True, capture_output=True)
            partial.replace(path)
    return path


def is_active(x: Tensor) -> bool:
    reduced = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return reduced and x.is_cpu and library() is not None


def is_plain(module: nn.Module, kind: type) -> bool:
    """The kernel reads a module's tensors without calling it, which a subclass or a hook would notice."""
    return type(module) is kind and not (module._forward_hooks or module._forward_pre_hooks or module._backward_hooks)


def accepts(x: Tensor, conv: nn.Conv2d, norm: nn.BatchNorm2d | None) -> bool:
    if not (is_active(x) and is_plain(conv, nn.Conv2d)):
        return False
    geometry = (conv.kernel_size, conv.padding, conv.stride, conv.dilation, conv.groups, conv.padding_mode)
    return (
        geometry in (((3, 3), (1, 1), (1, 1), (1, 1), 1, "zeros"), ((1, 1), (0, 0), (1, 1), (1, 1), 1, "zeros"))
        and conv.out_channels <= _WIDEST
        and (norm is None or _is_usual_norm(norm, conv.out_channels))
    )


def _is_usual_norm(norm: nn.BatchNorm2d, channels: int) -> bool:
    tracks = norm.track_running_stats and norm.running_mean is not None and norm.momentum is not None
    return is_plain(norm, nn.BatchNorm2d) and norm.affine and tracks and norm.num_features == channels


def layer(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    norm: nn.BatchNorm2d | None = None,
    relu: bool = False,
    residual: Tensor | None = None,
) -> Tensor:
    # The kernel trusts these sizes with raw memory.
    shape = (x.shape[0], weight.shape[0], *x.shape[2:])
    if x.dim() != 4 or x.shape[1] != weight.shape[1] or (residual is not None and residual.shape != shape):
        raise ValueError(f"A layer with weights {tuple(weight.shape)} cannot take {tuple(x.shape)}, or its residual.")
    if weight.dtype != torch.float32 or (relu and norm is None):
        raise ValueError("The fused layer needs float32 parameters, and a norm after its ReLU.")
    gamma, beta = (norm.weight, norm.bias) if norm else (None, None)
    return _Fused.apply(x, weight, bias, gamma, beta, residual, norm, relu, torch.is_grad_enabled())


def _packed(x: Tensor) -> Tensor:
    return x.to(torch.bfloat16).contiguous(memory_format=torch.channels_last)


def _empty(*shape: int) -> Tensor:
    return torch.empty(shape, dtype=torch.bfloat16, memory_format=torch.channels_last)


def _kernel() -> ctypes.CDLL:
    loaded = library()
    assert loaded is not None
    return loaded


def _address(x: Tensor | None) -> int | None:
    return None if x is None else x.data_ptr()


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, *rest: Any) -> Tensor:
        bias, gamma, beta, residual, norm, relu, recording = rest
        x, weight = _packed(x), weight.contiguous(memory_format=torch.channels_last)
        residual = None if residual is None else _packed(residual)
        (images, inputs, height, width), (outputs, _, side, _) = x.shape, weight.shape
        spec = _Layer(images, height, width, inputs, outputs, side, relu, weight=_address(weight), bias=_address(bias))
        y = _empty(images, outputs, height, width)
        activation = statistics = None
        if norm is not None:
            spec.batch_statistics, spec.eps, spec.momentum = norm.training, norm.eps, norm.momentum
            spec.gamma, spec.beta = gamma.data_ptr(), beta.data_ptr()
            spec.running_mean, spec.running_var = norm.running_mean.data_ptr(), norm.running_var.data_ptr()
            statistics = torch.empty(2, outputs, dtype=torch.float32)
            activation = torch.empty_like(y) if norm.training or recording else None
        _kernel().forward(spec, *map(_address, (x, residual, activation, statistics, y)))
        ctx.spec = spec
        ctx.save_for_backward(x, weight, activation, statistics, gamma)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, activation, statistics, _ = ctx.saved_tensors
        needs, grad = ctx.needs_input_grad, _packed(grad)
        scratch = None if activation is None else torch.empty_like(grad)
        dx, dweight = torch.empty_like(x) if needs[0] else None, torch.empty_like(weight) if needs[1] else None
        dvectors = torch.empty(3, len(weight), dtype=torch.float32)
        _kernel().backward(ctx.spec, *map(_address, (x, activation, statistics, grad, scratch, dx, dweight, dvectors)))
        gradients = (dx, dweight, *dvectors.unbind(), grad, None, None, None)
        return tuple(gradient if needed else None for gradient, needed in zip(gradients, needs, strict=True))


class Halve(torch.autograd.Function):
    """2×2 max-pooling of even sides."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        x, (images, channels, height, width) = _packed(x), x.shape
        y = _empty(images, channels, height // 2, width // 2)
        ctx.sizes = images * height // 2, width // 2, channels
        ctx.save_for_backward(x)
        _kernel().halve(*ctx.sizes, x.data_ptr(), None, y.data_ptr())
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        (x,), grad = ctx.saved_tensors, _packed(grad)
        dx = torch.empty_like(x)
        _kernel().halve(*ctx.sizes, x.data_ptr(), grad.data_ptr(), dx.data_ptr())
        return dx


class Join(torch.autograd.Function):
    """(N, 4C, H, W) dealt out to (N, C, 2H, 2W), and concatenated with a skip of that shape."""

    @staticmethod
    def forward(ctx: Any, quads: Tensor, skip: Tensor) -> Tensor:
        quads, skip, (images, channels, height, width) = _packed(quads), _packed(skip), skip.shape
        joined = _empty(images, 2 * channels, height, width)
        ctx.sizes, ctx.shapes = (images * height // 2, width // 2, channels), (quads.shape, skip.shape)
        _kernel().join(*ctx.sizes, False, quads.data_ptr(), skip.data_ptr(), joined.data_ptr())
        return joined

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        (quads, skip), grad = (_empty(*shape) for shape in ctx.shapes), _packed(grad)
        _kernel().join(*ctx.sizes, True, quads.data_ptr(), skip.data_ptr(), grad.data_ptr())
        return quads, skip
