"""The report's figures. Colours are Okabe and Ito's, or a purple-orange scale, and lines differ in style too."""

import io
import math
from collections.abc import Mapping
from itertools import cycle, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from daseg.analysis.comparison import ALPHA, Comparison
from daseg.measures.confusion import ratio
from daseg.measures.histogram import Histogram
from daseg.measures.shape import WIDTH_BANDS
from daseg.reports.comparison_tables import gain_text

_COLOURS = ("#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_DASHES = ("--", "-", "-.", ":")


def _plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def png_and_pdf(figure: Figure) -> tuple[bytes, bytes]:
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    figure.set_layout_engine(None)  # laying it out again would cost more than drawing it
    figure.savefig(pdf, format="pdf", dpi=110)
    return png.getvalue(), pdf.getvalue()


def gain_map(comparison: Comparison) -> Figure | None:
    targets = comparison.grid.targets
    rows = [row for row in comparison.rows if row.gains(targets)]
    if not rows:
        return None
    gains = np.array([[row.gains(targets).get(target, np.nan) for target in targets] for row in rows])
    limit = max(0.01, np.nanmax(np.abs(gains))) * 100
    figure = Figure((3.6 + 1.2 * len(targets), 1.7 + 0.42 * len(rows)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(100 * gains, cmap="PuOr", vmin=-limit, vmax=limit, aspect="auto")
    labels = [_plain(target) + " (own)" * (target in comparison.grid.own) for target in targets]
    axes.set_xticks(range(len(targets)), labels, rotation=25, ha="right")
    axes.set_yticks(range(len(rows)), [_plain(row.method) for row in rows])
    for (y, x), gain in np.ndenumerate(gains):
        if np.isfinite(gain):
            estimate = rows[y].by_target[targets[x]]
            text = gain_text(estimate) + "*" * (estimate.p is not None and estimate.p < ALPHA)
            axes.text(x, y, text, ha="center", va="center", color="white" if abs(gain) * 100 > 0.6 * limit else "black")
    figure.colorbar(image, label="Dice points", aspect=12)
    return figure


def _panels(targets: list[str]) -> tuple[Figure, dict[str, Axes]]:
    columns = min(4, len(targets))
    rows = math.ceil(len(targets) / columns)
    figure = Figure((max(5, 2.7 * columns), 2.6 * rows + 0.8), layout="constrained")
    panels = {target: figure.add_subplot(rows, columns, place) for place, target in enumerate(targets, 1)}
    for target, axes in panels.items():
        axes.set_title(_plain(target), fontsize=10)
        axes.grid(alpha=0.25)
    return figure, panels


def _lines(
    lines: Mapping[str, Mapping[str, tuple[np.ndarray, np.ndarray]]], x: str, y: str, marker: str = ""
) -> tuple[Figure, list[Axes]]:
    """`lines` is by target, then method. A method looks the same in every panel."""
    figure, panels = _panels([*lines])
    methods = dict.fromkeys(method for by_method in lines.values() for method in by_method)
    styles, handles = dict(zip(methods, zip(cycle(_COLOURS), cycle(_DASHES)), strict=False)), {}
    for target, by_method in lines.items():
        for method, points in by_method.items():
            colour, dashes = styles[method]
            (handles[_plain(method)],) = panels[target].plot(
                *points, color=colour, linestyle=dashes, marker=marker, lw=1.4
            )
        panels[target].set_xlabel(x)
    figure.supylabel(y, fontsize=10)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=min(4, len(handles)), frameon=False)
    return figure, [*panels.values()]


def roc_curves(histograms: Mapping[str, Mapping[str, Histogram]]) -> Figure:
    sweeps = {target: {method: each.sweep() for method, each in found.items()} for target, found in histograms.items()}
    lines = {t: {m: (1 - s.specificity, s.sensitivity) for m, s in found.items()} for t, found in sweeps.items()}
    figure, panels = _lines(lines, "false positive rate", "sensitivity")
    for axes in panels:
        axes.set(xscale="log", xlim=(1e-3, 1), ylim=(0, 1.02))
    return figure


def precision_recall_curves(histograms: Mapping[str, Mapping[str, Histogram]]) -> Figure:
    sweeps = {target: {method: each.sweep() for method, each in found.items()} for target, found in histograms.items()}
    lines = {t: {m: (s.sensitivity, 1 - s.fdr) for m, s in found.items()} for t, found in sweeps.items()}
    figure, panels = _lines(lines, "recall", "precision")
    for axes in panels:
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return figure


def recall_by_width(counts: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    """`counts` holds the pixels found and present in each band."""
    places = np.arange(len(WIDTH_BANDS) - 1)
    lines = {t: {m: (places, ratio(*each)) for m, each in found.items()} for t, found in counts.items()}
    figure, panels = _lines(lines, "vessel width (native pixels)", "recall", marker="o")
    names = [
        f"<{WIDTH_BANDS[1]}",
        *(f"{a}–{b}" for a, b in pairwise(WIDTH_BANDS[1:-1])),
        f"≥{WIDTH_BANDS[-2]}",
    ]
    for axes in panels:
        axes.set_xticks(places, names, fontsize=7.5)
        axes.set_ylim(0, 1.04)
    return figure
