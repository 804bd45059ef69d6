"""What `daseg run` prints: each result beside source-only and beside the paper."""

from collections.abc import Sequence
from statistics import fmean

from daseg.analysis.published import Published, published_for
from daseg.analysis.trials import Grid, Trial, grids
from daseg.evaluation.protocols import PROTOCOLS
from daseg.reports.table import MISSING, Table, difference, measure_name, percent
from daseg.workspace.records import Cell

Numbers = list[float | None]


def mean_of(values: Sequence[float | None]) -> float | None:
    return fmean(value or 0 for value in values) if values and None not in values else None


def run_tables(cells: Sequence[Cell], targets_wanted: int, figures: Sequence[Published] = ()) -> list[Table]:
    return [_RunTable(grid, targets_wanted, figures).table() for grid in grids(cells)]


class _RunTable:
    def __init__(self, grid: Grid, wanted: int, figures: Sequence[Published]) -> None:
        self.grid, self.wanted, self.figures = grid, wanted, figures
        self.measures = PROTOCOLS[grid.study.protocol].shown
        self.notes: dict[str, None] = {}

    def table(self) -> Table:
        header = [
            "method",
            "target",
            "images",
            *map(measure_name, self.measures),
            self.grid.study.baseline,
            "ΔDice",
            "paper's Dice",
            "",
        ]
        rows = [row for method in self.grid.trials for row in self._method_rows(method)]
        used = [
            place
            for place in range(len(header))
            if place < 3 + len(self.measures) or any(row[place] not in ("", MISSING) for row in rows)
        ]
        seeds = max(len(by_seed) for by_target in self.grid.trials.values() for by_seed in by_target.values())
        notes = [f"Means of {seeds} seeds; `daseg compare` gives intervals."] * (seeds > 1) + [*self.notes]
        return Table(self.grid.title, [header[i] for i in used], [[row[i] for i in used] for row in rows], notes, 2)

    def _method_rows(self, method: str) -> list[list[str]]:
        grid, averaged, flags = self.grid, [], set()
        others: list[list[str]] = []
        own: list[list[str]] = []
        label = method + " (oracle)" * grid.sample(method).oracle
        for target, by_seed in grid.trials[method].items():
            trials = [*by_seed.values()]
            numbers = self._numbers(trials)
            states = sorted({trial.status for trial in trials} - {"ok"})
            self._note(method, target, trials)
            row = [
                label,
                target + " (own)" * (target in grid.own),
                str(len(trials[0].images)),
                *self._texts(numbers),
                " ".join(states).upper(),
            ]
            (own if target in grid.own else others).append(row)
            if target not in grid.own and numbers[self.measures.index("dice")] is not None:
                averaged.append(numbers)
                flags |= {*states}
        if averaged:
            means = [mean_of(column) for column in zip(*averaged, strict=True)]
            others.append(
                [
                    label,
                    f"mean, {len(averaged)} of {self.wanted}",
                    "",
                    *self._texts(means),
                    " ".join(sorted(flags)).upper(),
                ]
            )
        return others + own

    def _numbers(self, trials: list[Trial]) -> Numbers:
        first = trials[0].first
        scores = [mean_of([trial.score(measure) for trial in trials]) for measure in self.measures]
        baselines = [self.grid.baseline(trial) for trial in trials] if first.methods and not first.external else []
        ids = [*trials[0].images]
        before = mean_of(
            [base.score("dice", ids) if base and base.images.keys() >= {*ids} else None for base in baselines]
        )
        return [*scores, before, published_for(trials[0], self.figures).get("dice")]

    def _texts(self, numbers: Numbers) -> list[str]:
        *scores, before, published = numbers
        gain = difference(scores[self.measures.index("dice")], before)
        return [*map(percent, scores), percent(before), gain, percent(published)]

    def _note(self, method: str, target: str, trials: list[Trial]) -> None:
        for cell in (cell for trial in trials for cell in trial.cells):
            self.notes |= dict.fromkeys(f"{target}: {note}." for note in cell.notes)
            if cell.error:
                self.notes[f"{method} on {target} failed: {cell.error}"] = None
            if cell.alarms and cell.alarms.collapsed:
                self.notes[f"{method} on {target} collapsed: {cell.alarms.story}."] = None
