"""`daseg predict` with its defaults.

python -m benchmarks.clinic accuracy    Dice on the test splits, and how well confidence ranks it
python -m benchmarks.clinic tasks       Dice of the artery/vein and OCTA models on their test splits
"""

import tempfile
from pathlib import Path

import numpy as np
import typer
from scipy.stats import spearmanr

import daseg
from benchmarks.common import save
from benchmarks.splits import train_and_test
from daseg.images.decode import read_picture
from daseg.measures.confusion import Confusion

app = typer.Typer()


@app.command()
def accuracy() -> None:
    """daseg sees only the photographs. The masks it writes are scored inside each set's own FOV."""
    rows, everything = [], []
    for name in ("drive", "chase", "stare", "hrf"):
        _, samples = train_and_test(name)
        test = {sample.image.name: sample for sample in samples}
        with tempfile.TemporaryDirectory() as folder:
            table, confusions = daseg.predict([sample.image for sample in samples], folder), []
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


@app.command()
def tasks() -> None:
    rows = []
    for model, name in (("wnet-av", "drive-av"), ("wnet-av", "hrf-av"), ("wnet-octa", "rossa")):
        _, test = train_and_test(name)
        with tempfile.TemporaryDirectory() as scratch:
            masks, workspace = Path(scratch, "masks"), Path(scratch, "workspace")
            table = daseg.predict([sample.image for sample in test], masks, model=model)
            (cell,) = daseg.evaluate(masks, name, test_split=True, workspace=workspace).to_dict("records")
        scores = {measure: value for measure, value in cell.items() if measure.endswith("dice")}
        flagged = int((table["status"] != "ok").sum())
        rows.append({"model": model, "set": name, "images": cell["images"], "flagged": flagged, **scores})
    save("clinic-tasks", "clinic tasks", sets=rows)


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


if __name__ == "__main__":
    app()
