"""Papers' figures, and which of our results stand beside them."""

from collections.abc import Sequence

from daseg.analysis.trials import Trial, grids
from daseg.core.options import Options
from daseg.core.tasks import TASKS
from daseg.workspace.records import Cell


class Published(Options):
    """A paper's figures for one cell, as percentages."""

    arch: str
    source: str
    target: str
    method: str = "source-only"
    protocol: str | None = None
    scores: dict[str, float]


def published_for(cell: Cell, figures: Sequence[Published]) -> dict[str, float]:
    """As fractions. Where several of a paper's tables give a figure, the first one listed."""
    study = cell.study
    scores: dict[str, float] = {}
    ours = (study.architecture.label, study.source, cell.target, cell.method, study.protocol)
    for each in reversed(figures):
        if ours == (each.arch, each.source, each.target, each.method, each.protocol or TASKS[study.task].protocol):
            scores |= {name: value / 100 for name, value in each.scores.items()}
    return {} if study.region else scores


def trials_for(figure: Published, cells: Sequence[Cell]) -> list[Trial]:
    return [
        trial
        for grid in grids(cells)
        if (grid.study.architecture.name, grid.study.source) == (figure.arch, figure.source)
        if figure.protocol in (None, grid.study.protocol) and not grid.study.region
        for trial in grid.at(figure.method, figure.target).values()
    ]
