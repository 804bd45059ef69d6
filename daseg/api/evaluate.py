"""Another tool's predictions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daseg.api.values import Place, frame

if TYPE_CHECKING:
    import pandas as pd

    from daseg.measures.base import Measure


def evaluate(
    predictions: Place,
    dataset: str | None = None,
    *,
    name: str | None = None,
    threshold: float | None = None,
    protocol: str | None = None,
    test_split: bool = False,
    measures: str | Sequence[str | Measure] = (),
    set: Mapping[str, Any] | Sequence[str] = (),
    data: Place | None = None,
    workspace: Place | None = None,
) -> pd.DataFrame:
    """`daseg evaluate`: one row.

    A subfolder of saved predictions brings its own data set, threshold, protocol and measures. Otherwise the
    threshold is 0.5. `set` holds the options of `measures`.
    """
    from daseg.analysis.filters import frame_rows
    from daseg.datasets.catalog import Catalog
    from daseg.study.external import ExternalEvaluation
    from daseg.workspace.store import Store

    evaluation = ExternalEvaluation(
        Catalog(data),
        Store(workspace),
        dataset,
        Path(predictions),
        None,
        name,
        threshold,
        protocol,
        test_split,
        measures,
        set,
    )
    return frame(frame_rows([evaluation.cell()]))
