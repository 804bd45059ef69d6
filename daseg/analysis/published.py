"""Papers' figures, and which of our results stand beside them."""

from collections.abc import Sequence

from daseg.analysis.arrangement import grids
from daseg.analysis.trials import Trial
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

    def describes(self, cell: Cell) -> bool:
        """Whatever its options, which tables show beside it."""
        study = cell.study
        ours = (study.architecture.name, study.source, cell.target, cell.method, study.protocol)
        theirs = (self.arch, self.source, self.target, self.method, self.protocol or TASKS[study.task].protocol)
        return ours == theirs and not (study.region or study.held_out or study.reserved)


def published_for(trial: Trial, figures: Sequence[Published]) -> dict[str, float]:
    """As fractions, if its own figures are like them. Where several tables give one, the first listed."""
    if trial.caveats or trial.first.study.architecture.changed:
        return {}
    fitting = [each for each in reversed(figures) if each.describes(trial.first)]
    return {name: value / 100 for each in fitting for name, value in each.scores.items()}


def trials_for(figure: Published, cells: Sequence[Cell]) -> list[list[Trial]]:
    """The seeds of each setting that was run."""
    return [
        trials
        for grid in grids(cells)
        for method in grid.trials
        if grid.rows[method].kind != "oracle"
        and (trials := [*grid.at(method, figure.target).values()])
        and figure.describes(trials[0].first)
    ]
