"""What the contracts share."""

import tempfile
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from daseg.core.errors import DasegError
from daseg.core.registry import Registry
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.testing.miniature import phantom_target


class Contract:
    """Each method whose name starts with `check_` is a check."""

    registry: ClassVar[Registry]
    hooks: ClassVar[tuple[str, ...]]
    """What a plugin of this kind may define, and a failure may be laid to."""

    def __init__(self, name: str) -> None:
        self.name = name

    def applies(self, check: str) -> bool:
        return True


class Broken(DasegError):
    """A broken contract, with the hook or class attribute that broke it where that is known."""

    def __init__(self, fault: str, member: str | None) -> None:
        super().__init__(fault)
        self.member = member


def require(condition: object, fault: str, member: str | None = None) -> None:
    if not condition:
        raise Broken(fault, member)


def prediction_of(model: Model) -> np.ndarray:
    return Predictor(model)(phantom_target()[0])


def same_weights(first: Model, second: Model) -> bool:
    ours, theirs = first.network.state_dict(), second.network.state_dict()
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)


def require_survives_saving(model: Model) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.safetensors"))
        loaded = Model.load(Path(folder, "model.safetensors"))
    require(
        np.array_equal(prediction_of(loaded), prediction_of(model)),
        "The saved model predicts otherwise: some state is not in its weights or settings.",
    )
