"""A model from what a user types: a bundled name, one of our files, or an lwnet checkpoint."""

from pathlib import Path

import torch

from daseg.core.errors import DasegError, unknown_name
from daseg.inference.lwnet import is_checkpoint, load_checkpoint
from daseg.inference.model import Model

BUNDLED = Path(__file__).with_name("models")


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.safetensors"))}


def model_path(name: str | Path) -> Path:
    path = bundled_models().get(str(name), Path(name).expanduser())
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise DasegError(f"There is no model file {name}.")
    raise unknown_name("bundled model", str(name), bundled_models())


def open_model(name: str | Path, device: torch.device | str = "cpu") -> Model:
    """Load a bundled model by its name, a daseg `.safetensors` file, or an lwnet `.pth` checkpoint."""
    path = model_path(name)
    return load_checkpoint(path, device) if is_checkpoint(path) else Model.load(path, device)
