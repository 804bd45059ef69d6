"""Whole studies from an empty workspace, and the plain baseline's step before and after them."""

import json
from pathlib import Path

from benchmarks.common import row_of
from benchmarks.timing.pieces import time_piece
from benchmarks.timing.versions import TODAY, Version
from daseg.workspace.store import Store

STUDY = "--method pseudolabel --source drive --targets all"
MORE_SEEDS = "--source drive --targets all --seeds 1,2"


def _run(version: Version, arch: str, options: str, precision: str, workspace: Path) -> dict:
    words = ("run", "--arch", arch, *options.split(), "--workspace", workspace, "--json")
    measured, store = version.daseg(*words, DASEG_PRECISION=precision), Store(workspace)
    row = {
        "version": version.name,
        "arch": arch,
        "options": options,
        "seconds": measured.seconds,
        "training_seconds": [store.model_record(key).seconds["train"] for key in store.keys("models")],
        "peak_megabytes": measured.peak_megabytes,
    }
    print(row, flush=True)
    return row | {"cells": [*map(row_of, json.loads(measured.output))]}


def measure_all(precision: str, released: Version, scratch: Path) -> dict:
    studies = [(TODAY, "swift", STUDY), (released, "wnet", STUDY), (TODAY, "wnet", STUDY), (TODAY, "swift", MORE_SEEDS)]
    if precision == "float32":  # W-Net's two studies would take half an hour: `pieces` times short ones instead
        studies = studies[:1]
    before = time_piece("paper_step", "plain", scratch)
    runs = [_run(*study, precision, scratch / str(place)) for place, study in enumerate(studies)]
    steps = [before["seconds"], time_piece("paper_step", "plain", scratch)["seconds"]]
    return {"precision": precision, "plain_step_seconds": steps, "runs": runs}
