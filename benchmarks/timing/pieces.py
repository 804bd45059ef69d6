"""Single steps of the work, each beside the plain way: float32, the default layout and allocator, scikit-learn."""

import json
from pathlib import Path
from statistics import median

from benchmarks.common import PRECISIONS
from benchmarks.timing.versions import TODAY, Version

ROUNDS = 2
PIECES = {
    "paper_step": ("plain", "unfolded", "wnet"),
    "predict": ("plain", "onnxruntime", "wnet", "swift"),
    "score": ("plain", "histogram"),
}
_FLOAT32_ONLY = ("plain", "onnxruntime", "histogram")
_THREE_STAGE = "run --arch three-stage --source drive --targets drive --set fast.steps=600"


def time_piece(piece: str, way: str, scratch: Path, precision: str = "float32") -> dict:
    measured = TODAY.python("-m", "benchmarks.timing.piece", piece, way, scratch, DASEG_PRECISION=precision)
    return {"piece": piece, "way": way, "precision": precision} | json.loads(measured.output)


def measure_all(released: Version, scratch: Path) -> dict:
    TODAY.daseg("export", "wnet-drive", "-o", scratch / "model.onnx")
    rows = []
    for piece, ways in PIECES.items():
        cases = [(way, each) for way in ways for each in PRECISIONS if each == "float32" or way not in _FLOAT32_ONLY]
        rounds = [[time_piece(piece, way, scratch, precision) for way, precision in cases] for _ in range(ROUNDS)]
        rows += [same[0] | {"seconds": median(each["seconds"] for each in same)} for same in zip(*rounds, strict=True)]
    for precision in PRECISIONS:
        for version in (released, TODAY):
            words = (*_THREE_STAGE.split(), "--workspace", scratch / f"{version.name}-{precision}")
            seconds = version.daseg(*words, DASEG_PRECISION=precision).seconds
            rows.append({"piece": "three_stage", "way": version.name, "precision": precision, "seconds": seconds})
    return {"rounds": ROUNDS, "pieces": rows}
