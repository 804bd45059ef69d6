"""Stored results."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from daseg.api.values import Place, frame

if TYPE_CHECKING:
    import pandas as pd


def load_results(workspace: Place | None = None, *, outdated: bool = False) -> pd.DataFrame:
    """A workspace's cells of today's code and data. With `outdated` the others instead, and what has `changed`."""
    from daseg.analysis.current import Results
    from daseg.analysis.filters import frame_rows, select
    from daseg.workspace.store import Store

    store = Store(workspace).require()
    if not outdated:
        return frame(frame_rows(select(store)))
    results = Results.of(store)
    rows = frame_rows([cell for cell in results.cells if cell.key in results.outdated])
    return frame([row | {"changed": results.outdated[row["key"]]} for row in rows])


def compare(workspace: Place | None = None, measure: str = "dice") -> pd.DataFrame:
    """`daseg compare`: a row per method and target."""
    from daseg.analysis.comparison import comparisons
    from daseg.analysis.filters import select
    from daseg.workspace.store import Store

    store = Store(workspace).require()
    return frame([row for study in comparisons(select(store), store, measure) for row in study.flat()])


def report(workspace: Place | None = None, output: Place | None = None) -> Path:
    """`daseg report`: returns the page."""
    from daseg.analysis.filters import select
    from daseg.reports.page import write_report
    from daseg.study.revisit import revisit
    from daseg.workspace.store import Store

    store = Store(workspace).require()
    return write_report(select(store), store, Path(output or store.root / "report.html"), revisit)
