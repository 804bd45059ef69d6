"""`auto` on fixed subsets, with one seed.

python -m benchmarks.subsets ablation    one part changed at a time, on each target
python -m benchmarks.subsets guards      on sets that mix three cameras: as they are, cropped, shrunk and recoloured
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import typer

from benchmarks.accuracy import record, run_named
from daseg.core.files import write_atomically
from daseg.datasets.catalog import Catalog
from daseg.datasets.loading import Sample
from daseg.images.overlay import png
from daseg.images.photo import Example, resize
from daseg.study.request import Request
from daseg.study.runner import Runner
from daseg.workspace.store import Store

# Images that the settings were not explored on.
CHOSEN = {"chase": (1, 10, 22, 5, 14, 19, 26), "stare": (1, 9, 17, 3, 7, 13, 19), "hrf": (4, 20, 39, 13, 29)}
MIXED_FROM_EACH = 3
Layers = tuple[np.ndarray, np.ndarray, np.ndarray]


def cropped(*layers: np.ndarray) -> Layers:
    """The middle, with no border left."""
    return tuple(
        each[len(each) // 4 : -len(each) // 4, each.shape[1] // 6 : -each.shape[1] // 6].copy() for each in layers
    )


def shrunk(pixels: np.ndarray, vessels: np.ndarray, fov: np.ndarray) -> Layers:
    shape = (len(fov) // 2, fov.shape[1] // 2)
    return resize(pixels, shape), *(resize(each.astype(np.float32), shape) >= 0.5 for each in (vessels, fov))


def recoloured(pixels: np.ndarray, vessels: np.ndarray, fov: np.ndarray) -> Layers:
    """Darker, hazier and greener."""
    return (255 * ((pixels / 255) ** 1.4 * (0.5, 0.8, 1.0) + 0.08)).clip(0, 255).astype(np.uint8), vessels, fov


CHANGES = {"mixed": lambda *layers: layers, "cropped": cropped, "shrunk": shrunk, "recoloured": recoloured}


app = typer.Typer()


def chosen(name: str, count: int | None = None) -> Iterator[tuple[str, Example]]:
    found = Catalog().find(name)
    for place in CHOSEN[name][:count]:
        yield f"{name}{place}", Sample.of(found.records[place], found).example()


def write(folder: Path, name: str, example: Example, change: Callable[..., Layers] = CHANGES["mixed"]) -> None:
    layers = change(example.photo.pixels, example.vessels, example.photo.fov)
    for part, picture in zip(("images", "labels", "masks"), layers, strict=True):
        write_atomically(folder / part / f"{name}.png", png(np.ascontiguousarray(picture)))


def run(name: str, folders: Sequence[Path], changes: Sequence[dict]) -> None:
    catalog, targets = Catalog(isolated=True), [folder.name for folder in folders]
    catalog.add("drive", Catalog().find("drive").root)
    for folder in folders:
        catalog.add(folder.name, folder)
    runner = Runner(catalog, Store())
    requests = [Request(method="auto", source="drive", targets=targets, set={"auto": each}) for each in changes]
    record(name, f"subsets {name}", [cell for request in requests for cell in run_named(runner, request)], runner.store)


@app.command()
def ablation() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = {name: Path(scratch, f"{name}-subset") for name in CHOSEN}
        for name, folder in folders.items():
            for each in chosen(name):
                write(folder, *each)
        changes = [{}, {"search": False}, {"batches": 0}, {"trim": 0}, {"steps": 300}]
        run("ablation", [*folders.values()], changes)


@app.command()
def guards() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for each in (each for name in CHOSEN for each in chosen(name, MIXED_FROM_EACH)):
            for name, change in CHANGES.items():
                write(Path(scratch, name), *each, change)
        run("guards", [Path(scratch, name) for name in CHANGES], [{}])


if __name__ == "__main__":
    app()
