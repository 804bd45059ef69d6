"""What the command line does, for notebooks. Results are data frames, with scores as fractions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from daseg.analysis.comparison import comparisons
from daseg.analysis.trials import select
from daseg.clinic import DEFAULT_METHOD, DEFAULT_MODEL
from daseg.clinic.adapt import adapt_to_folder
from daseg.clinic.export import export_onnx
from daseg.clinic.predict import predict_folder
from daseg.clinic.segment import Extras
from daseg.datasets.catalog import Catalog
from daseg.reports.page import write_report
from daseg.study.evaluate import Evaluation
from daseg.study.request import merged_request
from daseg.study.workbench import Workbench
from daseg.workspace.store import Store

Names = str | Sequence[str]
Place = str | Path


def _paths(inputs: Place | Sequence[Place]) -> list[Path]:
    return [Path(each) for each in ([inputs] if isinstance(inputs, str | Path) else inputs)]


def run(
    *,
    arch: Names = (),
    method: Names = "source-only",
    source: Names = (),
    targets: Names = "all",
    seeds: int | Sequence[int] = 0,
    recipe: str | None = None,
    protocol: str | None = None,
    set: Mapping[str, Any] | None = None,
    weights: Place | None = None,
    region: Place | None = None,
    controls: bool = False,
    data: Place | None = None,
    workspace: Place | None = None,
    device: str = "auto",
    workers: int = 1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """`daseg run`: a row per cell. A cell that failed has `status` "failed", and its `error`."""
    what = {"arch": arch, "method": method, "source": source, "targets": targets, "seeds": seeds, "controls": controls}
    how = {"recipe": recipe, "protocol": protocol, "set": set or {}, "weights": weights, "region": region}
    bench = Workbench.open(data, workspace, device, workers, scheduler)
    return pd.DataFrame([cell.flat() for cell in bench.run(bench.plan(merged_request(what, how)))])


def load_results(workspace: Place | None = None) -> pd.DataFrame:
    """Every cell in a workspace."""
    return pd.DataFrame([cell.flat() for cell in select(Store(workspace).require())])


def compare(workspace: Place | None = None, measure: str = "dice") -> pd.DataFrame:
    """`daseg compare`: a row per method and target."""
    store = Store(workspace).require()
    return pd.DataFrame([row for study in comparisons(select(store), store, measure) for row in study.records()])


def report(workspace: Place | None = None, output: Place | None = None) -> Path:
    """`daseg report`: returns the page."""
    store = Store(workspace).require()
    return write_report(select(store), store, Path(output or store.root / "report.html"))


def evaluate(
    predictions: Place,
    dataset: str,
    *,
    name: str | None = None,
    threshold: float = 0.5,
    protocol: str | None = None,
    test_split: bool = False,
    data: Place | None = None,
    workspace: Place | None = None,
) -> pd.DataFrame:
    """`daseg evaluate`: one row."""
    evaluation = Evaluation(
        Catalog(data), Store(workspace), dataset, Path(predictions), None, name, threshold, protocol, test_split
    )
    return pd.DataFrame([evaluation.cell().flat()])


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
    outcome = predict_folder(
        _paths(inputs), Path(output), model, Extras(probabilities, overlays, stages), flips, device
    )
    return pd.DataFrame(outcome.rows)


def adapt(
    inputs: Place | Sequence[Place],
    output: Place,
    *,
    model: Place = DEFAULT_MODEL,
    method: str = DEFAULT_METHOD,
    labels: Place | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int = 0,
    force: bool = False,
    device: str = "auto",
) -> Path:
    """`daseg adapt`: returns the adapted model's file."""
    adapt_to_folder(
        _paths(inputs), Path(output), model, method, Path(labels) if labels else None, set or {}, seed, force, device
    )
    return Path(output)


def export(output: Place, *, model: Place = DEFAULT_MODEL, force: bool = False) -> Path:
    """`daseg export`: returns the ONNX file."""
    export_onnx(model, Path(output), force)
    return Path(output)
