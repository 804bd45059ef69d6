"""What each method of the leaderboard costs on one target, from training on the source to the last prediction."""

import json
from pathlib import Path

from benchmarks.common import load, row_of
from benchmarks.leaderboard import RANKED
from benchmarks.timing.versions import TODAY, Version

STUDY = "--arch swift --source drive --targets chase --no-own"


def measure_all(_: Version, scratch: Path) -> dict:
    labels = [load(f"leaderboard/{method}")["labels"][0] for method in RANKED]
    words = ("run", *STUDY.split(), "--method", ",".join(labels), "--workspace", scratch / "workspace", "--json")
    return {"cells": [*map(row_of, json.loads(TODAY.daseg(*words).output))]}
