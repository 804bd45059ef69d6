"""Measures of a thresholded prediction. Each works on numbers, or on arrays of them."""

from typing import Any, NamedTuple

import numpy as np


def ratio(numerator: Any, denominator: Any) -> Any:
    """NaN where the denominator is zero."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.true_divide(numerator, denominator)


class Confusion(NamedTuple):
    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @classmethod
    def of(cls, predicted: np.ndarray, truth: np.ndarray) -> "Confusion":
        tp = np.count_nonzero(predicted & truth)
        fp, fn = np.count_nonzero(predicted) - tp, np.count_nonzero(truth) - tp
        return cls(float(tp), float(fp), float(fn), float(truth.size - tp - fp - fn))

    @property
    def dice(self) -> Any:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def mcc(self) -> Any:
        """Zero when the prediction or the truth has one class only, as in scikit-learn."""
        tp, fp, fn, tn = self
        return np.nan_to_num(ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))))

    @property
    def sensitivity(self) -> Any:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> Any:
        return ratio(self.tn, self.tn + self.fp)

    @property
    def accuracy(self) -> Any:
        return ratio(self.tp + self.tn, sum(self))

    @property
    def fdr(self) -> Any:
        return ratio(self.fp, self.tp + self.fp)

    @property
    def gmean(self) -> Any:
        return np.sqrt(self.sensitivity * self.specificity)

    @property
    def kappa(self) -> Any:
        tp, fp, fn, tn = self
        return ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
