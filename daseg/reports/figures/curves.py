"""Curves with a panel for each target and a line for each method."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from daseg.measures.confusion import ratio
from daseg.measures.histogram import Histogram
from daseg.measures.shape import WIDTH_BANDS
from daseg.reports.figures.chart import Chart, add_legend, looks, name_axes, panels, plain_numbers

_POOLED = "First seed, pooled over the pixels inside the FOV of the images that all rows scored."


def _lines(
    lines: Mapping[str, Mapping[str, tuple[np.ndarray, np.ndarray]]],
    order: Sequence[str],
    x: str,
    y: str,
    **changes: Any,
) -> tuple[Figure, list[Axes]]:
    """`lines` is by target, then method. A method has its look from its place in `order`, in every figure."""
    figure, found = panels([*lines])
    styles, handles = looks(order), {}
    for axes, by_method in zip(found, lines.values(), strict=True):
        for method, points in by_method.items():
            (handles[method],) = axes.plot(*points, **styles[method] | changes)
    name_axes(found, x, y)
    add_legend(figure, handles)
    return figure, found


def roc_curves(histograms: Mapping[str, Mapping[str, Histogram]], order: Sequence[str]) -> Chart:
    sweeps = {target: {method: each.sweep() for method, each in found.items()} for target, found in histograms.items()}
    lines = {t: {m: (1 - s.specificity, s.sensitivity) for m, s in found.items()} for t, found in sweeps.items()}
    figure, found = _lines(lines, order, "false positive rate", "sensitivity", marker="")
    for axes in found:
        axes.set(xscale="log", xlim=(1e-3, 1), ylim=(0, 1.02))
        axes.minorticks_off()
        axes.xaxis.set_major_formatter(plain_numbers())
    return Chart("roc", "ROC", f"{_POOLED} The horizontal axis is logarithmic.", figure)


def precision_recall_curves(histograms: Mapping[str, Mapping[str, Histogram]], order: Sequence[str]) -> Chart:
    sweeps = {target: {method: each.sweep() for method, each in found.items()} for target, found in histograms.items()}
    lines = {t: {m: (s.sensitivity, 1 - s.fdr) for m, s in found.items()} for t, found in sweeps.items()}
    figure, found = _lines(lines, order, "recall", "precision", marker="")
    for axes in found:
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return Chart("precision-recall", "Precision and recall", _POOLED, figure)


def recall_by_width(counts: Mapping[str, Mapping[str, np.ndarray]], order: Sequence[str]) -> Chart:
    """`counts` holds the pixels found and present in each band."""
    places = np.arange(len(WIDTH_BANDS) - 1)
    lines = {t: {m: (places, ratio(*each)) for m, each in found.items()} for t, found in counts.items()}
    figure, found = _lines(lines, order, "vessel width (native pixels)", "recall")
    names = [f"<{WIDTH_BANDS[1]}", *(f"{a}–{b}" for a, b in pairwise(WIDTH_BANDS[1:-1])), f"≥{WIDTH_BANDS[-2]}"]
    for axes in found:
        axes.set_xticks(places, names, fontsize=7.5)
        axes.set_ylim(0, 1.04)
    return Chart(
        "recall-by-width",
        "Recall by vessel width",
        "First seed, on each target's median and worst image, which are shown below.",
        figure,
    )
