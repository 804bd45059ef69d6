"""What each method of the leaderboard costs on one target, from training on the source to the last prediction."""

from pathlib import Path

import daseg
from benchmarks.common import load
from benchmarks.leaderboard import RANKED
from benchmarks.timing.versions import TODAY, Version

STUDY = "--arch swift --source drive --targets chase --no-own"


def measure_all(_: Version, scratch: Path) -> dict:
    labels = [load(f"leaderboard/{method}")["labels"][0] for method in RANKED]
    TODAY.daseg("run", *STUDY.split(), "--method", ",".join(labels), "--workspace", scratch / "workspace")
    cells = daseg.load_results(scratch / "workspace").filter(regex="^(method|target|images|.*_seconds)$")
    return {"cells": cells.to_dict("records")}
