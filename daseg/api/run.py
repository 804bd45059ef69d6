"""Studies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from daseg.api.values import Names, Place, frame

if TYPE_CHECKING:
    import pandas as pd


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
    from daseg.analysis.filters import frame_rows
    from daseg.study.request import merged_request
    from daseg.study.runner import Runner

    what = {"arch": arch, "method": method, "source": source, "targets": targets, "seeds": seeds, "controls": controls}
    how = {"recipe": recipe, "protocol": protocol, "set": set or {}, "weights": weights, "region": region}
    runner = Runner.open(data, workspace, device, workers, scheduler)
    return frame(frame_rows(runner.run(runner.plan(merged_request(what, how)))))
