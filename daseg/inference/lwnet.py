"""Checkpoints of lwnet, the first paper's public code."""

import re
from pathlib import Path

import torch
from torch import Tensor

from daseg.core.errors import DasegError
from daseg.core.tasks import ARTERY_VEIN, VESSELS
from daseg.inference.model import Model, Prediction, Settings, build_network, place

_RENAMES = (
    (r"\b(module|_orig_mod)\.", ""),  # added by DataParallel and torch.compile
    (r"^unet1\.", "draft."),
    (r"^unet2\.", "refine."),
    (r"\bdown_path\.(\d+)", lambda match: f"down.{int(match[1]) + 1}"),
    (r"\bfirst\.", "down.0."),
    (r"\bup_path\.", "up."),
    (r"\bup_layer\.block\.0", "enlarge"),
    (r"\bconv_bridge_layer\.block\.0", "bridge.conv"),
    (r"\bconv_bridge_layer\.block\.2", "bridge.norm"),
    (r"\bblock\.0", "first.conv"),
    (r"\bblock\.2", "first.norm"),
    (r"\bblock\.3", "second.conv"),
    (r"\bblock\.5", "second.norm"),
    (r"\bconv_layer\.", "block."),
    (r"\bshortcut\.1", "shortcut_norm"),
    (r"\bshortcut\.0", "shortcut"),
    (r"\bfinal\.", "head."),
)
_ARCHITECTURES = {(False, 3, 8): "unet", (False, 3, 12): "big-unet", (True, 3, 8): "wnet", (True, 4, 8): "big-wnet"}


def is_checkpoint(path: Path) -> bool:
    return path.suffix.lower() in (".pth", ".pt")


def load_checkpoint(path: Path, device: torch.device | str = "cpu") -> Model:
    """The checkpoint holds no threshold: it stays 0.5 until it is fixed on a source's training images."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise anything
        raise DasegError(f"{path} is refused: it is damaged, or loading it would run pickled code.") from error
    try:
        stored = checkpoint.get("model_state_dict", checkpoint)
        weights = {_rename(name): value for name, value in stored.items()}
        settings = _settings(weights)
        network = build_network(settings)
        network.load_state_dict(weights)
    except (KeyError, IndexError, TypeError, AttributeError, RuntimeError) as error:
        raise DasegError(f"{path} is not an lwnet U-Net or W-Net checkpoint.") from error
    parameters = [name for name in weights if name.endswith(("weight", "bias"))]
    return Model(place(network, device), settings, _moments(checkpoint.get("optimizer_state_dict"), parameters))


def _rename(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _settings(weights: dict[str, Tensor]) -> Settings:
    prefix = "draft." if "draft.head.weight" in weights else ""
    classes, width = weights[prefix + "head.weight"].shape[:2]
    levels = sum(bool(re.fullmatch(prefix + r"down\.\d+\.shortcut\.weight", name)) for name in weights)
    return Settings(
        architecture=_ARCHITECTURES.get((bool(prefix), levels, width), "wnet" if prefix else "unet"),
        architecture_options={"levels": levels, "width": width},
        task=VESSELS.name if classes == 1 else ARTERY_VEIN.name,
        recipe="paper",
        prediction=Prediction(size=512, square=True),
    )


def _moments(optimizer: dict | None, parameters: list[str]) -> dict[str, Tensor]:
    if not optimizer:
        return {}
    return {
        f"{name}/{kind}": torch.as_tensor(value, dtype=torch.float32)
        for name, key in zip(parameters, optimizer["param_groups"][0]["params"], strict=False)
        for kind, value in optimizer["state"].get(key, {}).items()
    }
