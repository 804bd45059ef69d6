"""The examples are the maps that were scored."""

import numpy as np
import pytest

from daseg.analysis.comparison import comparisons
from daseg.analysis.trials import Trial
from daseg.evaluation.diagnosis import Diagnosis
from daseg.images.photo import Example, Photo
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.reports.gallery import gallery, scenes
from daseg.study.revisit import revisit
from daseg.workspace.store import MODEL_FILE, Store
from tests.analysis.test_compare import cell


def diagnosis(**predictions):
    labels = np.zeros((1, 100, 100), bool)
    labels[0, 10:13] = True
    found = Diagnosis(Example(Photo.crop(np.zeros((100, 100, 3), np.uint8), np.ones((100, 100), bool)), labels))
    for method, marked in predictions.items():
        found.predictions[method] = labels[0].astype(np.uint8)
        found.predictions[method][marked] = 1
    return found


def test_the_detail_is_where_the_method_changes_most_or_else_where_the_errors_are():
    error, change = np.s_[40:50, 10:20], np.s_[70:74, 60:64]
    adapted = diagnosis(before=error, after=error)
    unchanged = adapted.detail()
    adapted.predictions["after"][change] = 1
    assert (unchanged, adapted.detail()) == (np.s_[34:56, 5:27], np.s_[61:83, 51:73])


def test_examples_are_chosen_by_the_baseline_among_the_images_that_all_rows_scored():
    cells = cell("source-only", [52, 50, 54, 51, 53, 99]), cell("poor", [1] * 5), cell("m", [55, 59, 51, 58, 50])
    (scene,) = scenes(*comparisons(cells))

    def again(trials, ids, store):
        return {each: diagnosis(**dict.fromkeys(trials, np.s_[:0])) for each in ids}

    examples = gallery(scene, scene.shown, None, again).examples
    assert [each.title for each in examples] == ["Median: 0", "Worst: 1"]
    assert "source-only 52.00, m 55.00" in examples[0].caption
    assert "m marks 300 pixels where 100 were scored" in examples[0].caption


def test_a_continual_model_is_replayed_once_and_a_lost_one_gives_a_note(run, cli, monkeypatch):
    run("--protocol", "rose", "--method", "tent", "--set", "tent.rate=0.05")
    store, arrivals, predict = Store(), [], Predictor.at_working_scale
    trial = Trial([each for each in store.cells() if each.methods and not each.own])
    file = store.folder("cells", trial.first.key) / MODEL_FILE
    order = Predictor(Model.load(file)).stream.order([*trial.images])

    def counted(self, *arguments):
        arrivals.extend([1] if self.stream else [])
        return predict(self, *arguments)

    monkeypatch.setattr(Predictor, "at_working_scale", counted)
    for _ in ("predicted", "cached"):
        for image, found in revisit({"m": trial}, [order[4], order[2]], store).items():
            hits, false, *_ = trial.images[image].confusions[0]
            assert (found.by_width("m")[0].sum(), found.marked("m")) == pytest.approx((hits, hits + false), abs=1)
        assert len(arrivals) == 5

    file.write_bytes(b"")
    cli("report", "--targets", "away")
    page = (store.root / "report.html").read_text()
    assert "No pictures for away after adapting" in page and page.count("image/jpeg") == 2
