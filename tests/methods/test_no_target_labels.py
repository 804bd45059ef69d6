import shutil

import numpy as np

from daseg.analysis.trials import Trial
from daseg.core.registry import METHODS
from daseg.images.decode import read_picture
from daseg.workspace.store import MODEL_FILE, Store
from tests.support.layouts import save


def label(name):
    cls = METHODS.load(name)
    lengths = [f"{field}=2" for field in ("steps", "batches") if getattr(cls(), field, 0)]
    return f"{name}({', '.join(lengths)})" if lengths else name


def test_scrambled_target_labels_change_nothing_but_the_scores(run, phantom_folders, tmp_path):
    built_in = [name for name in METHODS.names() if METHODS.entry(name).package == "daseg"]
    labels = [label(name) for name in built_in if not METHODS.load(name).needs_labels] + ["tent(steps=2)"]
    made, scores = [], []
    for scramble in (False, True):
        target = shutil.copytree(phantom_folders["away"], tmp_path / str(scramble) / "target")
        for path in [path for path in target.glob("*/*.png") if int(path.stem) > 3]:
            path.unlink()
        for path in (target / "labels").iterdir() if scramble else ():
            save(path, np.random.default_rng(0).permuted(read_picture(path)[..., 0] > 0, axis=1))
        # In one workspace a source model that looks at the target would be made once, and compared with itself.
        store = Store(target.with_name("workspace"))
        rows = run("--targets", target, "--no-own", "--method", ",".join(labels), "--workspace", store.root, "--json")
        cells = {cell.method_label: cell for cell in (store.cell(row["key"]) for row in rows.cells)}
        assert len(cells) == len(labels)
        made.append({name: outputs(cell, store) for name, cell in cells.items()})
        scores.append(np.array([cell.scores["auc"] for cell in cells.values()]))
    assert [name for name in made[0] if made[0][name] != made[1][name]] == []
    assert (scores[0] > scores[1] + 0.1).all()


def outputs(cell, store):
    """The model, and each image's probabilities: a method that adapts online leaves its traces only there."""
    probabilities = [each.counts.sum(0).tolist() for each in Trial([cell]).histograms(store)]
    return (store.folder("cells", cell.key) / MODEL_FILE).read_bytes(), probabilities, cell.alarms
