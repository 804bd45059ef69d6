"""Time the README's command from an empty workspace, and take its peak memory. Run it on a quiet machine.

python -m benchmarks.headline NEW_WORKSPACE
"""

import json
from pathlib import Path

import typer

from benchmarks.accuracy import row_of
from benchmarks.common import DASEG, measure, save
from daseg.workspace.store import Store

COMMAND = "run --arch wnet --method pseudolabel --source drive --targets all"


def main(workspace: Path) -> None:
    if workspace.exists():
        raise SystemExit(f"{workspace} exists, and cached jobs would flatter the time.")
    first, again = (measure(*DASEG, *COMMAND.split(), "--workspace", workspace.resolve(), "--json") for _ in range(2))
    store = Store(workspace)
    (model,) = map(store.model_record, store.keys("models"))
    save(
        "headline",
        "headline NEW_WORKSPACE",
        seconds=first.seconds,
        training_seconds=model.seconds["train"],
        cached_seconds=again.seconds,
        peak_megabytes=first.peak_megabytes,
        cells=[*map(row_of, json.loads(first.output))],
    )


if __name__ == "__main__":
    typer.run(main)
