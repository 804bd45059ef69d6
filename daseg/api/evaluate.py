"""Another tool's predictions."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from daseg.api.values import Place, frame

if TYPE_CHECKING:
    import pandas as pd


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
    return frame(frame_rows([evaluation.cell()]))
