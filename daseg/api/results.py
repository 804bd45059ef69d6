"""Stored results."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from daseg.api.values import Names, Place, frame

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


def compare(
    workspace: Place | None = None,
    measure: Names = "dice",
    *,
    arch: Names = (),
    method: Names = (),
    source: Names = (),
    targets: Names = (),
    rows: str | None = None,
    against: str | None = None,
    columns: Names = (),
    every_setting: bool = False,
) -> pd.DataFrame:
    """`daseg compare`: a row per measure, method and target. `columns` names the frame's, as for a CSV."""
    from daseg.analysis.comparison import comparisons, flat_rows
    from daseg.analysis.filters import select
    from daseg.analysis.view import View
    from daseg.workspace.store import Store

    store, view = Store(workspace).require(), View.of(measure, rows, against, columns, every_setting)
    return frame(flat_rows(comparisons(select(store, arch, method, source, targets), store, view), view.columns))


def report(
    workspace: Place | None = None,
    output: Place | None = None,
    *,
    measure: Names = (),
    arch: Names = (),
    method: Names = (),
    source: Names = (),
    targets: Names = (),
    rows: str | None = None,
    against: str | None = None,
    columns: Names = (),
    every_setting: bool = False,
) -> Path:
    """`daseg report`: returns the page."""
    from daseg.analysis.filters import select
    from daseg.analysis.view import View
    from daseg.reports.page import write_report
    from daseg.study.revisit import revisit
    from daseg.workspace.store import Store

    store, view = Store(workspace).require(), View.of(measure, rows, against, columns, every_setting)
    cells = select(store, arch, method, source, targets)
    return write_report(cells, store, Path(output or store.root / "report.html"), revisit, view=view)
