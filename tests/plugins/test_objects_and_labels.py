import pytest

import daseg
from daseg.methods.adabn import AdaBN
from daseg.methods.rescale import Rescale
from daseg.workspace.store import Store
from tests.support.commands import QUICK

FEW_STEPS = dict(each.split("=") for each in QUICK[1::2]) | {"fast.steps": 3}


def study(method, workers=1, **settings):
    cells = daseg.run(method=method, source="home", targets="away", set=FEW_STEPS | settings, workers=workers)
    assert "failed" not in {*cells.status}, [*cells.error]
    return [*cells.key[(cells.target == "away") & (cells.method != "source-only")]]


def test_settings_objects_and_pasted_labels_name_the_same_cells(run):
    (key,) = study("rescale+adabn", **{"rescale.blend": [0.9, 1.2], "adabn.batches": 1})
    assert study(Rescale(blend=(0.9, 1.2)) + AdaBN(batches=1)) == [key]
    label = Store().cell(key).method_label
    assert label == "rescale(blend=[0.9, 1.2])+adabn(batches=1)"
    cells = run("--method", f"{label},adabn(batches=1),adabn(batches=2)", "--set", "fast.steps=3", "--json").cells
    keys = {cell["key"] for cell in cells if cell["target"] == "away" and cell["method"] != "source-only"}
    assert key in keys and len(keys) == 3
    assert "has no effect" in run("--method", "tent(steps=2, episodic=True)", status=1).err


def test_a_class_from_a_function_runs_here_and_is_refused_for_workers(run):
    class Online(daseg.Method):
        shift: float = 0

        def adapt_online(self, model):
            model.network.refine.head.bias.data += self.shift
            return lambda photograph: model

    with pytest.raises(daseg.DasegError, match="workers cannot import it"):
        study(Online(shift=1), workers=2)
    assert not [*Store().root.glob("models/*")]
    plain, shifted = map(Store().cell, study([Online, Online(shift=1)]))
    assert shifted.method_label.endswith(".Online(shift=1.0)")
    assert shifted.alarms.fraction_after > plain.alarms.fraction_after
