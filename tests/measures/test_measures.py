import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.filters import threshold_otsu
from sklearn import metrics

from daseg.measures.confusion import Confusion
from daseg.measures.histogram import EDGES, Histogram
from daseg.measures.multiclass import confusion_matrix, multiclass_mcc, weighted_f1
from daseg.measures.shape import cal, cl_dice, found_by_width, thin_confusion, tolerant_truth, width_bands


def scored_pixels(seed, separation=3.0, count=5000):
    rng = np.random.default_rng(seed)
    truth = rng.random(count) < 0.12
    return (1 / (1 + np.exp(3 - separation * truth - 2 * rng.normal(size=count)))).astype(np.float32), truth


@given(st.integers(0, 1000), st.floats(0, 8))
def test_against_scikit_learn(seed, separation):
    scores, truth = scored_pixels(seed, separation)
    histogram = Histogram.of(scores, truth)
    threshold = histogram.best_threshold()
    ours, predicted = histogram.at(threshold), scores >= threshold
    assert histogram.auc() == pytest.approx(metrics.roc_auc_score(truth, scores), abs=1e-4)
    assert ours.dice == pytest.approx(metrics.f1_score(truth, predicted))
    assert ours.mcc == pytest.approx(metrics.matthews_corrcoef(truth, predicted))
    assert ours.kappa == pytest.approx(metrics.cohen_kappa_score(truth, predicted))
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert ours.fdr == pytest.approx(1 - metrics.precision_score(truth, predicted))
    assert ours.gmean**2 == pytest.approx(
        metrics.recall_score(truth, predicted) * metrics.recall_score(~truth, ~predicted)
    )
    precision, recall, _ = metrics.precision_recall_curve(truth, scores)
    assert ours.dice == pytest.approx((2 * precision * recall / (precision + recall + 1e-12)).max(), abs=3e-3)


def test_histograms_pool_and_keep_to_their_region():
    scores, truth = scored_pixels(0, count=200_000)
    region = np.arange(scores.size) % 3 == 0
    parts = Histogram.of(scores, truth, region) + Histogram.of(scores[~region], truth[~region])
    assert np.array_equal(parts.counts, Histogram.of(scores, truth).counts)


def test_masks_and_exact_halves():
    histogram = Histogram.of(np.array([0, 0.5, 1, 1.0]), np.array([False, True, True, False]))
    assert 0.5 in EDGES and histogram.at(0.5) == Confusion(2, 1, 0, 1)


def test_otsu_agrees_with_scikit_image():
    scores, truth = scored_pixels(0, 6)
    assert Histogram.of(scores, truth).otsu_threshold() == pytest.approx(threshold_otsu(scores), abs=0.01)


@given(st.integers(0, 1000))
def test_multiclass_against_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice([0, 2, 3], 500, p=[0.8, 0.1, 0.1])
    predicted = np.where(rng.random(500) < 0.7, truth, rng.choice([0, 2, 3], 500))
    matrix = confusion_matrix(predicted, truth, 4)
    assert weighted_f1(matrix) == pytest.approx(metrics.f1_score(truth, predicted, average="weighted"))
    assert multiclass_mcc(matrix) == pytest.approx(metrics.matthews_corrcoef(truth, predicted))


@pytest.fixture
def thick_and_thin():
    truth = np.zeros((60, 100), bool)
    truth[10:19], truth[40] = True, True
    thick = truth.copy()
    thick[40] = False
    return truth, thick


def test_shape_measures_weigh_a_thin_vessel_as_a_thick_one(thick_and_thin):
    truth, thick = thick_and_thin
    assert cal(truth, truth) == cl_dice(truth, truth) == 1
    assert Confusion.of(thick, truth).dice > 0.94
    assert cl_dice(thick, truth) == pytest.approx(2 / 3, abs=0.03)
    assert cal(thick, truth) == pytest.approx(0.9 * 0.5, abs=0.03)
    assert thin_confusion(thick, truth, truth | True) == Confusion(0, 0, 100, 600)
    found, present = found_by_width(thick, truth, width_bands(truth))
    assert (found[0], present[0], found[1:].sum()) == (0, 100, 900)


def test_centreline_tolerance_is_a_plus_shape():
    line = np.zeros((3, 3), bool)
    line[1, 1] = True
    assert tolerant_truth(np.ones((3, 3), bool), line).astype(int).tolist() == [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
