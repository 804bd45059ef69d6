"""`auto` from other sources, and on the other tasks.

python -m benchmarks.elsewhere
"""

import tempfile
from pathlib import Path

from benchmarks.accuracy import record, run_named
from benchmarks.splits import catalog
from daseg.inference.weights import open_model
from daseg.study.request import Request
from daseg.study.runner import Runner
from daseg.workspace.store import Store


def main() -> None:
    runner = Runner(catalog(), Store())
    with tempfile.TemporaryDirectory() as scratch:
        # As it was trained: the bundled file searches and trims already.
        artery_vein, plain = open_model("wnet-av").untrimmed(), open_model("swift-drive").prediction
        artery_vein.with_prediction(search=False, blend=plain.blend).save(file := Path(scratch, "wnet-av.safetensors"))
        requests = [
            Request(weights=file, targets="hrf-av", method="auto-free"),
            Request(arch="swift", source="rossa", targets="octa500", method="auto-free,auto"),
            Request(arch="swift", source="chase", targets="drive", method="auto-free"),
            Request(arch="swift", source="hrf", targets="stare", method="auto-free"),
        ]
        record("elsewhere", "elsewhere", [cell for each in requests for cell in run_named(runner, each)], runner.store)


if __name__ == "__main__":
    main()
