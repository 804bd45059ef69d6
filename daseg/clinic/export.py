"""A model as one ONNX file that runs without daseg."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from daseg.architectures.base import to_probabilities
from daseg.clinic.inputs import refuse_to_replace
from daseg.core.errors import DasegError, describe
from daseg.core.files import write_atomically
from daseg.datasets.phantoms import make_phantom
from daseg.images.photo import resize
from daseg.inference.edges import FURTHEST, trimmed
from daseg.inference.encoding import encode, without_blanks
from daseg.inference.model import Model
from daseg.inference.weights import open_model

EXPORT_FORMAT = 1
_TOLERANCE = 2e-3
_PREPROCESSING = (
    "Crop to the FOV's bounding box, or keep the whole frame if whole_frame is true. Resize bilinearly so that its "
    "longer side is the working size. Set pixels outside the FOV to 0. Feed RGB as float32 in 0..1, shaped "
    "(1, 3, H, W). Resize the output back, then apply the threshold, or with several classes take the likeliest."
)


class Standalone(nn.Module):
    """Encoding, padding, the network and edge trimming. In a photograph, exact black lies outside the FOV."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self.settings, self.whole_frame = model.network, model.settings, model.task.whole_frame

    def forward(self, image: Tensor, zoom: Tensor | None = None) -> Tensor:
        prediction, multiple = self.settings.prediction, self.network.multiple
        height, width = image.shape[2:]
        fov = torch.ones_like(image[:, :1]) if self.whole_frame else (image.amax(1, keepdim=True) > 0).float()
        encoded = encode(image, fov, prediction.encoding)
        right, below = ((side + multiple - 1) // multiple * multiple - side for side in (width, height))
        logits = self.network(nn.functional.pad(encoded, (0, right, 0, below)))
        maps = to_probabilities(logits.narrow(2, 0, height).narrow(3, 0, width))
        maps = without_blanks(maps, image, fov, prediction.encoding)
        if zoom is None:
            return maps
        distance = prediction.trim * (zoom.clamp(*self.settings.source_zoom) - zoom)
        return trimmed(maps, distance.clamp(-FURTHEST, FURTHEST))


def export_onnx(model_name: str | Path, output: Path, force: bool = False) -> float:
    """Returns the largest difference from PyTorch's probabilities."""
    refuse_to_replace(output, ".onnx", force)
    model = open_model(model_name)
    if model.prediction.colour_reference:
        raise DasegError(
            "This model matches colour histograms first, which ONNX cannot express. Adapt without histmatch."
        )
    try:
        import onnxruntime
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise DasegError("Export needs daseg's extra: pip install '.[onnx]'") from error
    onnxruntime.disable_telemetry_events()
    module = Standalone(model).eval().to(memory_format=torch.contiguous_format)
    data = _serialised(module, model)
    runner = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    difference = 0.0
    for shape in ((33, 47), (200, 160), (131, 290)):
        inputs = _example(model, shape)
        (exported,) = runner.run(None, {name: value.numpy() for name, value in inputs.items()})
        with torch.no_grad():
            difference = np.maximum(difference, np.abs(exported - module(**inputs).numpy()).max())
    if not difference <= _TOLERANCE:
        raise DasegError(f"The exported model differs from PyTorch by {difference:.1e}, so it was not saved.")
    write_atomically(output, data)
    return float(difference)


def _example(model: Model, shape: tuple[int, int]) -> dict[str, Tensor]:
    image = torch.from_numpy(resize(make_phantom(0).pixels, shape)).permute(2, 0, 1)[None].contiguous() / 255
    return {"image": image} | ({"zoom": torch.tensor([0.5])} if model.prediction.trim else {})


def _serialised(module: nn.Module, model: Model) -> bytes:
    inputs, free = _example(model, (203, 277)), torch.export.Dim.DYNAMIC
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                tuple(inputs.values()),
                input_names=[*inputs],
                output_names=["probabilities"],
                dynamic_shapes=({2: free, 3: free}, None)[: len(inputs)],
                external_data=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = describe(error.__cause__ or error)[:200]
        raise DasegError(f"ONNX cannot express '{model.settings.architecture}' at a free size: {cause}") from error
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the user's paths in them
    program.model.metadata_props.update(_metadata(model))
    return program.model_proto.SerializeToString()


def _metadata(model: Model) -> dict[str, str]:
    settings, prediction = model.settings, model.prediction
    values = {
        "daseg_format": EXPORT_FORMAT,
        "threshold": settings.threshold,
        "classes": ["vessel"] if model.task.classes == 1 else ["background", "uncertain", "artery", "vein"],
        "size": prediction.size,
        "whole_frame": model.task.whole_frame,
        "square": prediction.square,
        "search_size": prediction.search,
        "largest_zoom": max(1.0, settings.source_zoom[1]),
    }
    return {name: json.dumps(value) for name, value in values.items()} | {"preprocessing": _PREPROCESSING}
