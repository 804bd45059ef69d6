"""Folders of photographs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daseg.api.values import Place, frame, places
from daseg.clinic import DEFAULT_METHOD, DEFAULT_MODEL

if TYPE_CHECKING:
    import pandas as pd

    from daseg.core.labels import Joinable


def predict(
    inputs: Place | Sequence[Place],
    output: Place,
    *,
    model: Place = DEFAULT_MODEL,
    probabilities: bool = False,
    overlays: bool = False,
    stages: bool = False,
    flips: bool = False,
    device: str = "auto",
) -> pd.DataFrame:
    """`daseg predict`: a row per file."""
    from daseg.clinic.predict import predict_folder
    from daseg.clinic.segment import Extras

    outcome = predict_folder(places(inputs), output, model, Extras(probabilities, overlays, stages), flips, device)
    return frame(outcome.rows)


def adapt(
    inputs: Place | Sequence[Place],
    output: Place,
    *,
    model: Place = DEFAULT_MODEL,
    method: str | Joinable = DEFAULT_METHOD,
    labels: Place | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int = 0,
    force: bool = False,
    device: str = "auto",
) -> Path:
    """`daseg adapt`: returns the adapted model's file."""
    from daseg.clinic.adapt import adapt_to_folder

    adapt_to_folder(places(inputs), output, model, method, labels, set or {}, seed, force, device)
    return Path(output)


def export(output: Place, *, model: Place = DEFAULT_MODEL, force: bool = False) -> Path:
    """`daseg export`: returns the ONNX file."""
    from daseg.clinic.export import export_onnx

    export_onnx(model, output, force)
    return Path(output)
