"""daseg beside the plain way, interleaved, each in a process of its own. Run it on a quiet machine.

python -m benchmarks.speed

The baseline is the same network in float32, with the default memory layout and allocator, whole
images, flips one at a time, and scikit-learn over all pixels. `portable` is daseg as it runs on a CPU
without bfloat16.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

import typer

from benchmarks.common import DASEG, measure, save

CASES = {
    "paper_step": ("baseline", "daseg", "portable"),
    "fast_step": ("daseg", "portable"),
    "predict": ("baseline", "daseg", "portable", "onnxruntime"),
    "score": ("baseline", "daseg"),
}


def spread(values: list[float]) -> dict[str, float]:
    return {"median": median(values), "least": min(values), "most": max(values)}


def run_case(case: str, way: str, *arguments: object) -> dict[str, float]:
    environment = {"DASEG_PRECISION": "float32"} if way == "portable" else {}
    result = measure(sys.executable, "-m", "benchmarks.speed_cases", case, way, *arguments, **environment)
    return json.loads(result.output) | {"peak_megabytes": result.peak_megabytes}


def main(rounds: int = 3) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        measure(*DASEG, "export", "wnet-drive", "-o", Path(scratch, "model.onnx"))
        for case, ways in CASES.items():
            runs = [{way: run_case(case, way, scratch) for way in ways} for _ in range(rounds)]
            for way in ways:
                row = {"case": case, "way": way, "seconds": spread([run[way]["seconds"] for run in runs])}
                if "baseline" in ways:
                    row["speedup"] = spread([run["baseline"]["seconds"] / run[way]["seconds"] for run in runs])
                rows.append(row | {"dice": runs[0][way].get("dice")})
                print(rows[-1], flush=True)
        memory = {str(count): run_case("score", "daseg", scratch, count)["peak_megabytes"] for count in (45, 450)}
    starts = {
        words: spread([measure(*DASEG, *words.split()).seconds for _ in range(7)]) for words in ("--help", "data list")
    }
    save("speed", f"speed --rounds {rounds}", rounds=rounds, cases=rows, scoring_megabytes=memory, start_seconds=starts)


if __name__ == "__main__":
    typer.run(main)
