"""A stand-in for a GPU, so that the device path runs where there is none.

Its tensors keep their numbers on the host, and behave as CUDA's do in what matters: they do not mix with the host's,
NumPy cannot read them, they have a random generator of their own, and each copy to them from the host is noted.
Registering it cannot be undone, so that is done in a process of its own.
"""

import traceback
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "standin"
uploads = []
"""The line that made each copy from host to device."""

aten = torch.ops.aten
_generator = torch.Generator()
_kernels = torch.library.Library("aten", "IMPL")
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_TAKE_HOST_SCALARS = (aten.fill_, aten.masked_fill_, aten._foreach_add_, *_INDEXING)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, numbers):
        self = torch.Tensor._make_wrapper_subclass(
            cls, numbers.shape, numbers.stride(), numbers.storage_offset(), dtype=numbers.dtype, device=f"{NAME}:0"
        )
        self.numbers = numbers
        return self

    def __repr__(self):
        return f"OnDevice({self.numbers})"

    def __reduce_ex__(self, protocol):
        return OnDevice, (self.numbers,)

    def tolist(self):
        return self.numbers.tolist()

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _run(op, *args, **kwargs or {})


def _run(op, *args, **kwargs):
    operands = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    _check(op, args, [each for each in operands if not isinstance(each, OnDevice)])
    if kwargs.get("generator"):
        raise RuntimeError(f"Expected a '{NAME}' device type for generator but found 'cpu'")
    leaves_device = kwargs.get("device") == torch.device("cpu")
    if "device" in kwargs:
        kwargs["device"] = "cpu"
    args, kwargs = tree_map_only(OnDevice, lambda each: each.numbers, (args, kwargs))
    with _own_generator(torch.Tag.nondeterministic_seeded in op.tags):
        result = op(*args, **kwargs)
    # An operation in place answers with its operand.
    given = {id(getattr(each, "numbers", each)): each for each in operands} if op._schema.is_mutable else {}
    wrap = partial(tree_map_only, torch.Tensor, lambda each: given[id(each)] if id(each) in given else OnDevice(each))
    return result if leaves_device else wrap(result)


def _check(op, args, on_host):
    if not on_host:
        return
    kind, into_device = op.overloadpacket, isinstance(args[0], OnDevice)
    if kind is aten.copy_:
        if into_device:
            _note_upload()
        return
    if kind in _INDEXING and into_device:
        indices = {id(each) for each in args[1]}
        if any(id(each) in indices for each in on_host):
            _note_upload()  # CUDA takes indices from the host, by copying them
        on_host = [each for each in on_host if id(each) not in indices]
    takes_scalars = torch.Tag.pointwise in op.tags or kind in _TAKE_HOST_SCALARS
    written = args[0] if op._schema.is_mutable else None
    if any(each.dim() or not takes_scalars or each is written for each in on_host):
        raise RuntimeError(f"Expected all tensors to be on the same device, but {op} found {NAME}:0 and cpu")


def _note_upload():
    frames = [frame for frame in traceback.extract_stack() if frame.filename != __file__]
    caller = next(frame for frame in reversed(frames) if not frame.filename.startswith(torch.__path__[0]))
    uploads.append(f"{caller.filename}:{caller.lineno}")


@contextmanager
def _own_generator(needed):
    if not needed:
        yield
        return
    with torch.random.fork_rng(devices=[], device_type="cpu"):
        torch.set_rng_state(_generator.get_state())
        yield
        _generator.set_state(torch.get_rng_state())


def register():
    module = SimpleNamespace(
        is_available=lambda: True,
        is_initialized=lambda: True,
        current_device=lambda: 0,
        device_count=lambda: 1,
        manual_seed_all=_generator.manual_seed,
        get_amp_supported_dtype=lambda: [torch.bfloat16],
        _is_in_bad_fork=lambda: False,
    )
    _setup_privateuseone_for_python_backend(NAME, module)
    # Only these are reached with no tensor of ours to dispatch on.
    for op in (aten.empty.memory_format, aten.empty_strided.default, aten.arange.default, aten.arange.start_step):
        _kernels.impl(op, partial(_run, op), "PrivateUse1")
    _kernels.impl("_copy_from", lambda source, into, *_: _run(aten.copy_.default, into, source), "PrivateUse1")
    torch.serialization.add_safe_globals([OnDevice])
    torch.serialization.register_package(0, lambda _: None, lambda storage, where: storage)
