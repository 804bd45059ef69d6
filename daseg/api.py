"""What the command line does, for notebooks. Results are data frames, with scores as fractions.

Each function imports what it needs when it is called, so that `compare` does not wait for torch.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daseg.clinic import DEFAULT_METHOD, DEFAULT_MODEL

if TYPE_CHECKING:
    import pandas as pd

Names = str | Sequence[str]
Place = str | Path


def _places(inputs: Place | Sequence[Place]) -> list[Place]:
    return [inputs] if isinstance(inputs, str | Path) else [*inputs]


def _frame(rows: Iterable[Any]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows)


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
    from daseg.analysis.selection import frame_rows
    from daseg.study.request import merged_request
    from daseg.study.runner import Runner

    what = {"arch": arch, "method": method, "source": source, "targets": targets, "seeds": seeds, "controls": controls}
    how = {"recipe": recipe, "protocol": protocol, "set": set or {}, "weights": weights, "region": region}
    runner = Runner.open(data, workspace, device, workers, scheduler)
    return _frame(frame_rows(runner.run(runner.plan(merged_request(what, how)))))


def load_results(workspace: Place | None = None, *, outdated: bool = False) -> pd.DataFrame:
    """A workspace's cells of today's code and data. With `outdated` the others instead, and what has `changed`."""
    from daseg.analysis.current import Results
    from daseg.analysis.selection import frame_rows, select
    from daseg.workspace.store import Store

    store = Store(workspace).require()
    if not outdated:
        return _frame(frame_rows(select(store)))
    results = Results.of(store)
    rows = frame_rows([cell for cell in results.cells if cell.key in results.outdated])
    return _frame([row | {"changed": results.outdated[row["key"]]} for row in rows])


def compare(workspace: Place | None = None, measure: str = "dice") -> pd.DataFrame:
    """`daseg compare`: a row per method and target."""
    from daseg.analysis.comparison import comparisons
    from daseg.analysis.selection import select
    from daseg.workspace.store import Store

    store = Store(workspace).require()
    return _frame([row for study in comparisons(select(store), store, measure) for row in study.flat()])


def report(workspace: Place | None = None, output: Place | None = None) -> Path:
    """`daseg report`: returns the page."""
    from daseg.analysis.selection import select
    from daseg.reports.page import write_report
    from daseg.study.revisit import revisit
    from daseg.workspace.store import Store

    store = Store(workspace).require()
    return write_report(select(store), store, Path(output or store.root / "report.html"), revisit)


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
    from daseg.analysis.selection import frame_rows
    from daseg.datasets.catalog import Catalog
    from daseg.study.external import ExternalEvaluation
    from daseg.workspace.store import Store

    evaluation = ExternalEvaluation(
        Catalog(data), Store(workspace), dataset, Path(predictions), None, name, threshold, protocol, test_split
    )
    return _frame(frame_rows([evaluation.cell()]))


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

    outcome = predict_folder(_places(inputs), output, model, Extras(probabilities, overlays, stages), flips, device)
    return _frame(outcome.rows)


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
    from daseg.clinic.adapt import adapt_to_folder

    adapt_to_folder(_places(inputs), output, model, method, labels, set or {}, seed, force, device)
    return Path(output)


def export(output: Place, *, model: Place = DEFAULT_MODEL, force: bool = False) -> Path:
    """`daseg export`: returns the ONNX file."""
    from daseg.clinic.export import export_onnx

    export_onnx(model, output, force)
    return Path(output)
