"""Today's code beside release 0.1.0 and the plain way. Run it in a git checkout, on a quiet machine.

python -m benchmarks.speed [PART]...

Each part takes both sides of its ratios itself, and has its own result file. Without a name, all parts run.
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.common import save
from benchmarks.timing import commands, folders, measuring, methods, pieces, studies
from benchmarks.timing.versions import release

PARTS = {
    "studies": partial(studies.measure_all, "bfloat16"),
    "studies-float32": partial(studies.measure_all, "float32"),
    "folders": folders.measure_all,
    "measuring": measuring.measure_all,
    "methods": methods.measure_all,
    "pieces": pieces.measure_all,
    "commands": commands.measure_all,
}


def main(parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None) -> None:
    for name, part in [(name, PARTS[name]) for name in parts or PARTS]:
        with tempfile.TemporaryDirectory() as scratch:
            released = release(Path(scratch, "release"))
            results = part(released, Path(scratch))
            save(f"speed-{name}", f"speed {name}", released_kernel=released.has_kernel(), **results)


if __name__ == "__main__":
    typer.run(main)
