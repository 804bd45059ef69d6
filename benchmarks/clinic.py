"""`daseg predict` with its defaults.

python -m benchmarks.clinic accuracy    Dice on the test splits, and how well confidence ranks it
python -m benchmarks.clinic speed       time and memory; run it on a quiet machine
"""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import typer
from scipy.stats import spearmanr

import daseg
from benchmarks.common import DASEG, measure, save
from daseg.datasets.catalog import Catalog
from daseg.datasets.loading import Sample
from daseg.datasets.phantoms import Camera, make_phantom
from daseg.images.decode import read_picture
from daseg.images.overlay import jpeg
from daseg.images.photo import resize
from daseg.metrics.confusion import Confusion

app = typer.Typer()


@app.command()
def accuracy() -> None:
    """daseg sees only the photographs. The masks it writes are scored inside each set's own FOV."""
    rows, everything = [], []
    for name in ("drive", "chase", "stare", "hrf"):
        found = Catalog().find(name)
        test = {
            record.image.name: Sample.of(record, found)
            for record in found.dataset.split(found.records, "galdran", 0).test
        }
        with tempfile.TemporaryDirectory() as folder:
            table, confusions = daseg.predict([sample.image for sample in test.values()], folder), []
            for file, mask in zip(table["file"], table["mask"], strict=True):
                example = test[file].example()
                predicted = read_picture(Path(folder, mask))[*example.photo.box, 0] > 0
                confusions.append(Confusion.of(predicted[example.photo.fov], example.vessels[example.photo.fov]))
        each = [*zip(table["confidence"], Confusion(*np.transpose(confusions)).dice, strict=True)]
        everything += each
        flagged = int((table["status"] != "ok").sum())
        rows.append({"set": name, "dice": Confusion(*np.sum(confusions, 0)).dice, "flagged": flagged, **_ranking(each)})
        print(rows[-1], table["scale"].median(), flush=True)
    save("clinic-accuracy", "clinic accuracy", sets=rows, together=_ranking(everything))


def _ranking(pairs: list[tuple[float, float]]) -> dict[str, float]:
    confidence, dice = np.transpose(pairs)
    fifth = len(pairs) // 5
    caught = len({*np.argsort(confidence)[:fifth]} & {*np.argsort(dice)[:fifth]})
    return {
        "images": len(pairs),
        "spearman": spearmanr(confidence, dice).statistic,
        "worst_fifth": fifth,
        "caught": caught,
    }


@app.command()
def speed(many: int = 5000) -> None:
    hrf = [record.image for record in Catalog().find("hrf").records]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def predict(*inputs: Path) -> tuple[float, float]:
            shutil.rmtree(scratch / "masks", ignore_errors=True)
            return measure(*DASEG, "predict", *inputs, "-o", scratch / "masks")[:2]

        (one, _), (eleven, hrf_megabytes) = predict(hrf[0]), predict(*hrf[:41:4])
        (scratch / "huge.jpg").write_bytes(jpeg(resize(read_picture(hrf[0]), (8160, 12240)), 12240))
        huge_seconds, huge_megabytes = predict(scratch / "huge.jpg")
        (scratch / "small.jpg").write_bytes(jpeg(make_phantom(0, Camera(size=128)).pixels, 128))
        # A model of a small scale, since it is the bookkeeping that could grow, not the network's work.
        small_model = daseg.open_model("wnet-fundus").with_prediction(size=128)
        small_model.save(scratch / "small.safetensors")
        memory = {}
        for count in (many // 10, many):
            (scratch / str(count)).mkdir()
            for number in range(count):
                os.link(scratch / "small.jpg", scratch / str(count) / f"{number}.jpg")
            memory[str(count)] = predict(scratch / str(count), "--model", scratch / "small.safetensors")[1]
        adapt = measure(*DASEG, "adapt", hrf[0].parent, "-o", scratch / "clinic.safetensors")
        demo = measure(*DASEG, "demo", "--workspace", scratch / "demo")
    save(
        "clinic-speed",
        "clinic speed",
        hrf_seconds=(eleven - one) / 10,
        start_seconds=one - (eleven - one) / 10,
        hrf_megabytes=hrf_megabytes,
        huge_seconds=huge_seconds,
        huge_megabytes=huge_megabytes,
        megabytes_by_count=memory,
        adapt_seconds=adapt.seconds,
        demo_seconds=demo.seconds,
    )


if __name__ == "__main__":
    app()
