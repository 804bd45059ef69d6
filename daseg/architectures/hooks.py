"""PyTorch hooks that read, or change, what passes through a network."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from daseg.core.errors import DasegError, unknown_name

INPUT, LOGITS = "input", "logits"


def _last_map(output: Any) -> Tensor:
    """An encoder gives its whole pyramid, with the deepest level last."""
    return [each for each in tree_leaves(output) if isinstance(each, Tensor) and each.dim() == 4][-1]


class Features(dict[str, Tensor]):
    """By depth, from the latest pass."""

    def __init__(self, depths: Sequence[str]) -> None:
        self._depths = depths

    def __missing__(self, depth: str) -> Tensor:
        if depth not in self._depths:
            raise unknown_name("depth", depth, self._depths)
        raise DasegError(f"The network has not reached '{depth}'. Its `loss` must call the network itself.")


@contextmanager
def recording(layers: Mapping[str, nn.Module]) -> Iterator[Features]:
    features = Features([*layers])

    def keep(depth: str, layer: nn.Module, inputs: Any, output: Any) -> None:
        features[depth] = _last_map(output)
        if depth == LOGITS:  # a network may fill up a batch of one for its batch norm's sake
            features.update({name: each[: len(features[depth])] for name, each in features.items()})

    with ExitStack() as hooks:
        for depth, layer in layers.items():
            hooks.enter_context(layer.register_forward_hook(partial(keep, depth)))
        yield features


def on_input(module: nn.Module, layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return module(inputs[0]), *inputs[1:]


def on_output(module: nn.Module, layer: nn.Module, inputs: Any, output: Any) -> Any:
    last = _last_map(output)
    return tree_map(lambda each: module(each) if each is last else each, output)


@contextmanager
def own_statistics(norms: Sequence[nn.BatchNorm2d]) -> Iterator[None]:
    def measure(norm: Any, inputs: tuple[Tensor, ...]) -> None:
        norm.train(inputs[0][:, 0].numel() > 1).momentum = 1.0  # one value, after global pooling, has no variance

    with ExitStack() as undo:
        for norm in norms:
            undo.callback(norm.train, norm.training)
            undo.callback(setattr, norm, "momentum", norm.momentum)
            undo.enter_context(norm.register_forward_pre_hook(measure))
        yield
