"""Studies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from daseg.api.values import Names, Place, frame

if TYPE_CHECKING:
    import pandas as pd

    from daseg.core.labels import Joined
    from daseg.measures.base import Measure
    from daseg.methods.base import Method

    MethodGiven = str | Method | type[Method] | Joined
    MeasureGiven = str | Measure | type[Measure]


def run(
    *,
    arch: Names = (),
    method: MethodGiven | Sequence[MethodGiven] = "source-only",
    source: Place | Sequence[Place] = (),
    targets: Place | Sequence[Place] | None = None,
    seeds: int | Sequence[int] = 0,
    recipe: str | None = None,
    protocol: str | None = None,
    set: Mapping[str, Any] | None = None,
    weights: Place | None = None,
    region: Place | None = None,
    controls: bool = False,
    sweep: Mapping[str, Any] | None = None,
    select: str | None = None,
    held_out: bool = False,
    shots: int | Sequence[int] = (),
    design: str | None = None,
    own: bool = True,
    measures: MeasureGiven | Sequence[MeasureGiven] = (),
    save_predictions: Place | None = None,
    data: Place | None = None,
    workspace: Place | None = None,
    device: str = "auto",
    workers: int = 1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """`daseg run`: a row per cell. A cell that failed has `status` "failed", and its `error`.

    A method is a name, a table's label or an object. A sweep is a mapping, such as `{"tent.rate": [1e-4, 1e-3]}`,
    and the column `selected` marks its picks. `own=False` is `--no-own`.
    """
    from daseg.analysis.filters import frame_rows
    from daseg.study.request import merged_request
    from daseg.study.runner import Runner

    request = merged_request(
        {"arch": arch, "method": method, "source": source, "seeds": seeds, "controls": controls},
        {} if targets is None else {"targets": targets},
        {"recipe": recipe, "protocol": protocol, "set": set or {}, "weights": weights, "region": region},
        {"sweep": sweep or {}, "select": select, "held_out": held_out, "shots": shots, "design": design, "own": own},
        {"measures": measures, "save_predictions": save_predictions},
    )
    runner = Runner.open(data, workspace, device, workers, scheduler)
    return frame(frame_rows(runner.run(runner.plan(request))))
