"""Train a model that ships with daseg, and put it in the package.

python -m benchmarks.bundle wnet-fundus
"""

import shutil

import typer

from daseg.inference.weights import BUNDLED
from daseg.matrix.request import Request
from daseg.matrix.runner import run_here
from daseg.store import MODEL_FILE
from daseg.workbench import Workbench

SOURCES = {"wnet-drive": "drive", "wnet-fundus": "drive,chase,stare,hrf"}


def main(name: str) -> None:
    bench = Workbench.open()
    plan = bench.plan(Request(source=SOURCES[name], targets="drive"))
    ((job, error),) = run_here(plan, [plan.cells[0].parent], bench.store.create(), "auto")
    if error:
        raise SystemExit(error)
    shutil.copyfile(bench.store.folder("models", job.key) / MODEL_FILE, BUNDLED / f"{name}.safetensors")


if __name__ == "__main__":
    typer.run(main)
