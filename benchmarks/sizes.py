"""Each architecture's parameters, file size and time to predict a DRIVE image. Run it on a quiet machine.

python -m benchmarks.sizes

None of the three depends on the weights' values, so the networks are untrained.
"""

import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.common import save
from benchmarks.splits import train_and_test
from benchmarks.timing.piece import timed
from daseg.core.device import keep_freed_memory
from daseg.inference.model import Model, build_network, place
from daseg.inference.predictor import Predictor
from daseg.inference.weights import open_model

ARCHITECTURES = ("unet", "wnet", "big-unet", "three-stage", "smp-unet")


def main() -> None:
    keep_freed_memory()
    rows, drive = [], open_model("wnet-drive").settings
    with tempfile.TemporaryDirectory() as scratch:
        photos = [sample.photo() for sample in train_and_test("drive")[0][:8]]
        for name in ARCHITECTURES:
            settings, file = drive.replace(architecture=name, architecture_options={}), Path(scratch, name)
            model = Model(place(build_network(settings), "cpu"), settings)
            model.save(file)
            seconds = [timed(partial(Predictor(model), photo)) for photo in photos]
            parameters = sum(parameter.numel() for parameter in model.network.parameters())
            rows.append(
                {"arch": name, "parameters": parameters, "bytes": file.stat().st_size, "seconds": median(seconds)}
            )
    save("sizes", "sizes", architectures=rows)


if __name__ == "__main__":
    main()
