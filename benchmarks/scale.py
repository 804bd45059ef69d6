"""The bookkeeping of a large study: 10 methods × 9 targets, for 180 cells and for 1,800. Run it on a quiet machine.

python -m benchmarks.scale

The cells are trivial: each is a copy of one real cell of 20 phantoms, with its files, committed
through the store. Planning, resuming and comparing are the real commands, their start included.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.common import DASEG, measure, save
from daseg.datasets.catalog import Catalog
from daseg.datasets.phantoms import Camera, write_phantoms
from daseg.study.plan import Plan
from daseg.study.request import Request
from daseg.study.runner import Runner
from daseg.tracking.tracker import Tracker
from daseg.workspace.store import Store

METHODS = "source-only,pseudolabel,rescale,adabn,tent,histmatch,fda,randconv,meanteacher,advent"
TARGETS = [f"set{number}" for number in range(9)]
STUDIES = (("wnet,unet", 1), ("wnet,unet,big-unet,three-stage", 5))
"""Architectures, and how many seeds."""


def fill(store: Store, plan: Plan, template: Store) -> None:
    real = next(cell for cell in template.cells() if cell.methods and not cell.own)
    copied = ("threshold", "scores", "images", "alarms", "curves", "seconds", "provenance")
    for job in plan.cells:
        with store.attempt(job.key, job.label) as output:
            for path in template.folder("cells", real.key).iterdir():
                if path.suffix != ".json":
                    shutil.copy(path, output)
            store.commit("cells", job.cell(**{name: getattr(real, name) for name in copied}), output)


def study(template: Store, root: Path, architectures: str, seeds: int) -> dict[str, float]:
    runner = Runner.open(workspace=root)
    request = Request(arch=architectures, method=METHODS, source=TARGETS[0], targets=TARGETS, seeds=range(seeds))
    store, plan = runner.store.create(), runner.plan(request)
    run = (*DASEG, *request.command().split()[1:], "--workspace", root)
    times = {"plan": measure(*run, "--dry-run").seconds}
    tracker = Tracker(store)
    tracker.sync()  # creates the database, once per workspace
    fill(store, plan, template)
    os.sync()
    started = time.perf_counter()
    for job in plan.cells:
        tracker.log_job("cells", job.key)
    tracker.sync()
    times["log"] = time.perf_counter() - started
    times["resume"] = measure(*run).seconds
    times["compare"] = measure(*DASEG, "compare", "--workspace", root).seconds
    if store.keys("models"):
        raise SystemExit("Resuming trained a model: the copied cells were not taken as done.")
    return {"cells": len(plan.cells), **times}


def main() -> None:
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["DASEG_HOME"] = str(scratch / "home")
        for seed, name in enumerate(TARGETS):
            Catalog().add(name, write_phantoms(scratch / name, 20, Camera(size=64), seed))
        runner = Runner.open(workspace=scratch / "template")
        settings = {"fast": {"steps": 10, "patch": 32}, "pseudolabel": {"steps": 40}}
        runner.run(runner.plan(Request(method="pseudolabel", source=TARGETS[0], targets=TARGETS[1], set=settings)))
        rows = [study(runner.store, scratch / f"study-{place}", *shape) for place, shape in enumerate(STUDIES)]
    save("scale", "scale", studies=rows)


if __name__ == "__main__":
    main()
