"""Single steps of the work, each beside the plain way: float32, the default layout and allocator, scikit-learn."""

import json
from pathlib import Path

from benchmarks.common import PRECISIONS
from benchmarks.timing.versions import TODAY, Version

PIECES = {
    "paper_step": ("plain", "unfolded", "wnet"),
    "predict": ("plain", "onnxruntime", "wnet", "swift"),
    "score": ("plain", "histogram"),
}
_FLOAT32_ONLY = ("plain", "onnxruntime", "histogram")
_SHORT_STUDY = "run --source drive --targets drive --set fast.steps=200"
_SHORT_STUDIES = (("three-stage", "bfloat16"), ("three-stage", "float32"), ("wnet", "float32"))


def time_piece(piece: str, way: str, scratch: Path, precision: str = "float32") -> dict:
    measured = TODAY.python("-m", "benchmarks.timing.piece", piece, way, scratch, DASEG_PRECISION=precision)
    return {"piece": piece, "way": way, "precision": precision} | json.loads(measured.output)


def measure_all(released: Version, scratch: Path) -> dict:
    TODAY.daseg("export", "wnet-drive", "-o", scratch / "model.onnx")
    rows = []
    for piece, ways in PIECES.items():
        cases = [(way, each) for way in ways for each in PRECISIONS if each == "float32" or way not in _FLOAT32_ONLY]
        rows += [time_piece(piece, way, scratch, precision) for way, precision in cases]
    for arch, precision in _SHORT_STUDIES:
        for version in (released, TODAY):
            words = (*_SHORT_STUDY.split(), "--arch", arch, "--workspace", scratch / str(len(rows)))
            seconds = version.daseg(*words, DASEG_PRECISION=precision).seconds
            rows.append({"piece": arch, "way": version.name, "precision": precision, "seconds": seconds})
    return {"pieces": rows}
