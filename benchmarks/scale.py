"""The bookkeeping of a large study: 10 methods × 9 targets, for 180 cells and for 1,800.

python -m benchmarks.scale

The cells are trivial: each is a copy of one real cell of 20 phantoms, with its files, committed
through the store. So this times planning, resuming, logging and comparing, and nothing else.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import save
from daseg.datasets.catalog import Catalog
from daseg.datasets.phantoms import Camera, write_phantoms
from daseg.matrix.request import Request
from daseg.matrix.runner import collect, pending_jobs
from daseg.reports.comparison import comparisons
from daseg.reports.trials import select
from daseg.store import Store
from daseg.tracking import Tracker
from daseg.workbench import Workbench

METHODS = "source-only,pseudolabel,rescale,adabn,tent,histmatch,fda,randconv,meanteacher,advent"
SIZES = {180: ("wnet,unet", 1), 1800: ("wnet,unet,big-unet,three-stage", 5)}


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def study(catalog: Catalog, template: Store, root: Path, architectures: str, seeds: int) -> dict[str, float]:
    bench = Workbench(catalog, Store(root).create())
    request = Request(
        arch=architectures, method=METHODS, source="set0", targets=[f"set{n}" for n in range(9)], seeds=range(seeds)
    )
    store, plan = bench.store, bench.plan(request)
    times = {"plan": timed(lambda: pending_jobs(bench.plan(request), store))}
    model = next(cell for cell in template.cells() if cell.methods and not cell.own)
    for job in plan.cells:
        with store.attempt(job.key, job.label) as output:
            shutil.copytree(
                template.folder("cells", model.key),
                output,
                dirs_exist_ok=True,
                ignore=shutil.ignore_patterns("result.json"),
            )
            outcome = {
                name: getattr(model, name)
                for name in ("threshold", "scores", "images", "alarms", "curves", "seconds", "provenance")
            }
            store.commit("cells", job.cell(**outcome), output)
    tracker = Tracker(store)
    tracker.connect()  # creates the database, once per workspace
    times["log"] = timed(lambda: [tracker.log_job("cells", job.key) for job in plan.cells])
    tracker.sync()
    times["resume"] = timed(lambda: (pending_jobs(bench.plan(request), store), collect(plan, store, {})))
    times["check_log"] = timed(Tracker(store).sync)
    times["compare"] = timed(lambda: [each.table() for each in comparisons(select(store), store)])
    assert not pending_jobs(plan, store)
    return {"cells": len(plan.cells), **times}


def main() -> None:
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder:
        scratch, catalog = Path(folder), Catalog(folder, isolated=True)
        for number in range(9):
            catalog.add(f"set{number}", write_phantoms(scratch / f"set{number}", 20, Camera(size=64), number))
        bench = Workbench(catalog, Store(scratch / "template"))
        settings = {"fast": {"steps": 10, "patch": 32}, "pseudolabel": {"steps": 40}}
        bench.run(bench.plan(Request(method="pseudolabel", source="set0", targets="set1", set=settings)))
        rows = [study(catalog, bench.store, scratch / str(size), *shape) for size, shape in SIZES.items()]
    save("scale", "scale", studies=rows)


if __name__ == "__main__":
    main()
