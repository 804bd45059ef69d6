"""The gain on each image, which shows whether a mean hides harm to some."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from daseg.analysis.comparison import Comparison
from daseg.analysis.trials import Trial
from daseg.measures.confusion import Confusion
from daseg.reports.figures.chart import (
    BLACK,
    BLUE,
    GREY,
    VERMILION,
    Chart,
    column_name,
    extent,
    leftmost,
    panels,
    reference_name,
    wrapped,
)

_GOLDEN = (5**0.5 - 1) / 2


def image_gains(comparison: Comparison, row: str, column: str) -> np.ndarray:
    """In Dice points, for each image that the row and its reference share: the mean over their seeds."""
    grid, gains = comparison.grid, defaultdict(list)
    references = grid.seeded(comparison.references.get(row, ""), column)
    for seed, trial in grid.seeded(row, column).items():
        if seed in references and trial.images and references[seed].images:
            ids = [each for each in grid.shared_images(row, column, seed) if each in references[seed].images]
            for image, gain in zip(ids, image_dice(trial, ids) - image_dice(references[seed], ids), strict=True):
                gains[image].append(gain)
    return 100 * np.array([np.mean(gains[image]) for image in sorted(gains)])


def image_dice(trial: Trial, ids: Sequence[str]) -> np.ndarray:
    """The mean over classes. Marking nothing where there is nothing is right, and counts as 1."""
    return np.nan_to_num(Confusion(*trial.counts(ids).T).dice, nan=1).mean(0) if ids else np.empty(0)


def gains_per_image(comparison: Comparison) -> Chart | None:
    grid = comparison.grid
    gains = {
        (row.method, column): each
        for row in comparison.rows
        for column in row.gains(grid.targets)
        if (each := image_gains(comparison, row.method, column)).size
    }
    if not gains:
        return None
    rows = [*dict.fromkeys(row for row, _ in gains)]
    columns = [column for column in grid.targets if any((row, column) in gains for row in rows)]
    names = [wrapped(row, 36) for row in rows]
    wide, lines = extent(names)
    size = 2.7, 0.85 + (0.24 + 0.12 * lines) * len(rows)
    figure, found = panels([column_name(grid, column) for column in columns], size, 0.2 + wide, most_columns=3)
    for axes, column in zip(found, columns, strict=True):
        axes.axvline(0, color=GREY, linewidth=0.8)
        for place, row in enumerate(rows):
            if (row, column) in gains:
                _strip(axes, place, gains[row, column])
        axes.set(yticks=[], ylim=(len(rows) - 0.5, -0.5), xlabel="gain (Dice points)")
        axes.spines["left"].set_visible(False)
        axes.margins(x=0.08)
    for axes in leftmost(found):
        axes.set_yticks(range(len(rows)), names)
        axes.tick_params("y", length=0)
    caption = (
        f"Each dot is one image's gain over {reference_name(comparison)}, averaged over seeds. The bar is their median."
    )
    return Chart("gains-per-image", "Gain on each image", caption, figure)


def _strip(axes: Axes, place: int, gains: np.ndarray) -> None:
    heights = place + 0.5 * ((0.5 + np.arange(len(gains)) * _GOLDEN) % 1 - 0.5)  # spread evenly, and by no chance
    size = 4 if len(gains) <= 60 else 2.2
    if place % 2:
        axes.axhspan(place - 0.5, place + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    for which, colour in ((gains > 0, BLUE), (gains == 0, GREY), (gains < 0, VERMILION)):
        axes.plot(gains[which], heights[which], "o", color=colour, alpha=0.75, markersize=size, markeredgewidth=0)
    axes.plot([np.median(gains)] * 2, [place - 0.36, place + 0.36], color=BLACK)
    harmed = f"{np.count_nonzero(gains < 0)} of {len(gains)}\nharmed"
    axes.text(1.02, place, harmed, transform=axes.get_yaxis_transform(), va="center", fontsize=7.5, color=GREY)
