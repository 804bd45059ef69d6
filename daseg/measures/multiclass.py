"""Measures of a confusion matrix whose rows are the truth."""

import numpy as np

from daseg.measures.confusion import Confusion, ratio


def confusion_matrix(predicted: np.ndarray, truth: np.ndarray, classes: int) -> np.ndarray:
    return (
        np.bincount((truth * classes + predicted).ravel(), minlength=classes**2).reshape(classes, classes).astype(float)
    )


def one_against_rest(matrix: np.ndarray, index: int) -> Confusion:
    tp = matrix[index, index]
    fp, fn = matrix[:, index].sum() - tp, matrix[index].sum() - tp
    return Confusion(tp, fp, fn, matrix.sum() - tp - fp - fn)


def weighted_f1(matrix: np.ndarray) -> float:
    """Each class's F1, weighted by its share of the truth."""
    scores = [one_against_rest(matrix, index).dice for index in range(len(matrix))]
    return float(ratio(np.nan_to_num(scores) @ matrix.sum(1), matrix.sum()))


def multiclass_mcc(matrix: np.ndarray) -> float:
    true, predicted, total = matrix.sum(1), matrix.sum(0), matrix.sum()
    spread = np.sqrt((total**2 - true @ true) * (total**2 - predicted @ predicted))
    return float(np.nan_to_num(ratio(matrix.trace() * total - true @ predicted, spread)))
