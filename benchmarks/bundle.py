"""Train a model that ships with daseg, and put it in the package.

python -m benchmarks.bundle wnet-drive|wnet-fundus|wnet-av|wnet-octa

The four sets draw their vessels at different widths, and a model trained on them as they are fits
none. So `wnet-fundus` continues from `wnet-drive` with edge trimming on, which brings every set's
labels to DRIVE's width for training, and each prediction back to its own camera's. `wnet-av` was trained on
one camera, and has trimming turned on afterwards for the others.
"""

import shutil
import tempfile
from pathlib import Path

import typer

from daseg.inference.model import Model
from daseg.inference.weights import BUNDLED, open_model
from daseg.methods.auto import AutoFree
from daseg.methods.rescale import BLEND
from daseg.study.jobs import with_parents
from daseg.study.local import run_here
from daseg.study.request import Request
from daseg.study.runner import Runner
from daseg.workspace.store import MODEL_FILE


def bundle(name: str, request: Request) -> None:
    runner = Runner.open()
    plan = runner.plan(request)
    model = plan.cells[-1].parent
    for _, error in run_here(plan, with_parents([model]), runner.store.create(), "auto"):
        if error:
            raise SystemExit(error)
    shutil.copyfile(runner.store.folder("models", model.key) / MODEL_FILE, BUNDLED / f"{name}.safetensors")


def for_any_camera(name: str) -> Model:
    return open_model(name).with_prediction(search=True, blend=BLEND, trim=AutoFree().trim)


app = typer.Typer()


@app.command()
def wnet_drive() -> None:
    bundle("wnet-drive", Request(source="drive", targets="drive"))


@app.command()
def wnet_fundus() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        start = Path(scratch, "start.safetensors")
        for_any_camera("wnet-drive").save(start)
        settings = {"source-extra.steps": 1000, "source-extra.rate": 3e-4}
        bundle(
            "wnet-fundus",
            Request(
                weights=start, method="source-extra", source="drive,chase,stare,hrf", targets="drive", set=settings
            ),
        )


@app.command()
def wnet_av() -> None:
    bundle("wnet-av", Request(arch="big-wnet", source="drive-av", targets="drive-av"))
    for_any_camera("wnet-av").save(BUNDLED / "wnet-av.safetensors")


@app.command()
def wnet_octa() -> None:
    bundle("wnet-octa", Request(source="rossa", targets="rossa"))


if __name__ == "__main__":
    app()
