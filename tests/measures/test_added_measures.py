import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.measure import euler_number

from daseg.core.errors import DasegError
from daseg.measures.base import Measure, Scored, figure_of, numbers_of
from daseg.measures.betti import Betti, betti_numbers
from daseg.measures.cldice import ClDice
from daseg.measures.hd95 import Hd95

NOTHING = np.zeros((30, 40), bool)


def measured(measure, mask, truth):
    (number,) = numbers_of(measure, Scored(mask[None].astype(np.float32), mask, truth, truth[None], truth | True))
    return number


def drawn(*places):
    mask = NOTHING.copy()
    for place in places:
        mask[place] = True
    return mask


def blobs(seed):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=NOTHING.shape), 1) > 0.05


def test_cldice_of_one_line_in_two():
    assert measured(ClDice(), drawn(5), drawn(5, 20)) == pytest.approx(2 / 3)
    assert measured(ClDice(), NOTHING, drawn(5)) == 0


def test_hd95_of_known_shapes():
    assert measured(Hd95(), drawn((2, 2)), drawn((5, 6))) == 5
    assert measured(Hd95(), drawn(5), drawn(5, 12)) == measured(Hd95(), drawn(5, 12), drawn(5)) == 7
    stray = drawn(5, (25, 9))
    assert (measured(Hd95(), stray, drawn(5)), measured(Hd95(percentile=100), stray, drawn(5))) == (0, 20)


@given(st.integers(0, 1000))
def test_hd95_against_all_pairs_of_outline_pixels(seed):
    mask, truth = blobs(seed), blobs(seed + 1)
    pairs = cdist(*(np.argwhere(each & ~ndimage.binary_erosion(each)) for each in (mask, truth)))
    expected = max(np.percentile(pairs.min(axis), 95) for axis in (0, 1))
    assert measured(Hd95(), mask, truth) == pytest.approx(expected, abs=1e-4)


def test_predicting_nothing_has_the_worst_hd95():
    corner = drawn((0, 0))
    assert measured(Hd95(), NOTHING, corner) == 50 > measured(Hd95(), drawn((-1, -1)), corner)
    assert math.isnan(measured(Hd95(), corner, NOTHING))


def test_betti_joins_vessels_at_corners():
    diamond = drawn((1, 2), (2, 1), (2, 3), (3, 2))
    assert (betti_numbers(diamond), betti_numbers(NOTHING), betti_numbers(~NOTHING)) == ((1, 1), (0, 0), (1, 0))
    errors = [measured(Betti(count=each), drawn(10, 15, 20), diamond) for each in ("pieces", "loops", "both")]
    assert errors == [2, 1, 3]


@given(st.integers(0, 1000))
def test_betti_numbers_against_the_euler_number(seed):
    mask = np.random.default_rng(seed).random(NOTHING.shape) < 0.5
    pieces, loops = betti_numbers(mask)
    assert (pieces, pieces - loops) == (ndimage.label(mask, np.ones((3, 3)))[1], euler_number(mask, connectivity=2))


@pytest.mark.parametrize("result", [None, "high", [], np.ones((2, 2)), np.ones(1200), math.inf])
def test_a_summary_that_cannot_be_stored_is_refused(result):
    class Odd(Measure):
        def summarise(self, image):
            return result

    with pytest.raises(DasegError, match="summarise"):
        measured(Odd(), NOTHING, NOTHING)


def test_a_measure_cannot_change_the_maps():
    class Meddling(Measure):
        def summarise(self, image):
            image.mask[:] = True
            return image.mask.mean()

    mask = NOTHING.copy()
    assert measured(Meddling(), mask, NOTHING) == 1 and not mask.any()


def test_the_figure_is_the_mean_where_it_is_defined():
    assert [figure_of(Hd95(), each) for each in ([[1], [None], [4]], [[None]], [])] == [2.5, None, None]
    with pytest.raises(DasegError, match="equally many"):
        figure_of(Hd95(), [[1], [1, 2]])
