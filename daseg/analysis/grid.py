"""What stands in one table: trials by row, column and seed, and the images that they share."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from daseg.analysis.rows import Row, setting_order
from daseg.analysis.sweeps import Sweep, field_names, setting_name
from daseg.analysis.trials import Trial, Trials
from daseg.measures.scale import DICE, Scale
from daseg.workspace.records import Cell, Study

MATRIX, LEAVE_ONE_OUT = "matrix", "leave-one-out"
ARROW = " → "
"""Between source and target, in the name of a column."""


class Placed(NamedTuple):
    cell: Cell
    group: str
    column: str


@dataclass
class Grid:
    study: Study
    """What its cells share. Where their sources or architectures differ, words stand in place of these."""
    title: str
    """The study's, with whatever else tells it from the studies beside it."""
    axis: str = "methods"
    """What is on the rows."""
    design: str = ""
    rows: dict[str, Row] = field(default_factory=dict)
    """By name."""
    trials: dict[str, Trials] = field(default_factory=dict)
    """By the name of a row. A column is a target, or a source with a target."""
    sweeps: list[Sweep] = field(default_factory=list)
    swept: dict[str, str] = field(default_factory=dict)
    """For each row that shows a single setting of a sweep: the name of the sweep's selected row."""

    def fill(self, placed: Iterable[Placed], judged_by: Scale = DICE, every_setting: bool = False) -> "Grid":
        """A sweep gets two rows, and with `every_setting` one more for each setting."""
        swept = defaultdict(list)
        placed = sorted(placed, key=lambda p: (bool(p.cell.methods), p.cell.seed, p.cell.study.reserved))
        # A setting that has a row of its own keeps it whole, though a sweep used some of its cells.
        unswept = {Row.of(each.cell) for each in placed if not each.cell.choice}
        for each in placed:
            cell, group, column = each
            if choice := cell.choice:
                swept[Row(choice.sweep, group, cell.shots, "selected"), choice.rule, (*choice.values,)].append(each)
            if every_setting or Row.of(cell) in unswept:
                row = Row.of(cell, group)
                self.rows[row.name] = row
                _put(self.trials.setdefault(row.name, {}), column, cell)
        namesakes = Counter(row for row, *_ in swept)
        for (row, rule, fields), members in swept.items():
            if namesakes[row] > 1:
                row = replace(row, pick=f"{', '.join(field_names(dict.fromkeys(fields)))} selected, {rule}")
            self._add_sweep(Sweep(row, rule, judged_by), members)
            self.swept |= {Row.of(cell, group).name: row.name for cell, group, _ in members if every_setting}
        return self

    def _add_sweep(self, sweep: Sweep, members: list[Placed]) -> None:
        choices = [(cell.choice, cell, column) for cell, _, column in members if cell.choice]
        for choice, cell, column in sorted(choices, key=lambda each: setting_order(each[0].values.values())):
            name = setting_name(choice.values)
            sweep.values[name] = choice.values
            _put(sweep.trials.setdefault(name, {}), column, cell)
            if choice.selected:
                sweep.selected[column] = name
        self.sweeps.append(sweep)
        for row, settings in ((sweep.row, sweep.selected), (sweep.oracle_row, sweep.oracle)):
            if settings:
                self.rows[row.name], self.trials[row.name] = row, sweep.trials_at(settings)

    @cached_property
    def targets(self) -> list[str]:
        """The columns, with the source's own last."""
        names = [*dict.fromkeys(column for by_column in self.trials.values() for column in by_column)]
        if self.axis == "sources" or self.design:  # in the order of the rows, so that the diagonal is one
            names.sort()
        return sorted(names, key=lambda name: name in self.own and self.axis != "sources")

    @cached_property
    def own(self) -> set[str]:
        """The columns that hold nothing but a source's own test split."""
        firsts = [(column, t.first) for each in self.trials.values() for column in each for t in each[column].values()]
        others = {column for column, cell in firsts if not (cell.own or cell.external)}
        return {column for column, cell in firsts if cell.own} - others

    def at(self, row: str, column: str) -> dict[int, Trial]:
        return self.trials.get(row, {}).get(column, {})

    def trials_of(self, row: str) -> list[Trial]:
        return [trial for by_seed in self.trials[row].values() for trial in by_seed.values()]

    def sample(self, row: str) -> Cell:
        return self.trials_of(row)[0].first

    def is_own(self, row: str, column: str) -> bool:
        """Whether that is the test split of the row's own source, as on a matrix's diagonal."""
        return column in self.own or any(trial.first.own for trial in self.at(row, column).values())

    def baseline_of(self, row: str) -> str:
        """The source-only row of the same source and architecture."""
        return Row(self.study.baseline, self.rows[row].group).name

    @cached_property
    def sweep_of(self) -> dict[str, Sweep]:
        """By the name of either of its two rows."""
        return {row.name: sweep for sweep in self.sweeps for row in (sweep.row, sweep.oracle_row)}

    def setting(self, row: str, column: str) -> str:
        """Which one a sweep's row holds there. Empty for any other row."""
        trial = next(iter(self.at(row, column).values()), None)
        choice = trial.first.choice if trial and row in self.sweep_of else None
        return setting_name(choice.values) if choice else ""

    @cached_property
    def hand_made(self) -> set[str]:
        """The rows that differ from another in their options alone, with no rule to pick among them."""
        families = defaultdict(list)
        for name, row in self.rows.items():
            if row.kind == "method" and not row.pick and name not in self.swept:
                families[row.group, row.shots, self.sample(name).chain].append(name)
        return {name for family in families.values() if len(family) > 1 for name in family}

    def is_ranked(self, row: str) -> bool:
        """To rank an oracle, or one setting against another, would be to choose by the targets' labels."""
        return self.rows[row].kind == "method" and row not in self.swept and row not in self.hand_made

    def seeded(self, row: str, column: str) -> dict[int, Trial]:
        """As `at`, but another tool has no seeds of ours, so it meets each of those in its column."""
        trials = self.at(row, column)
        if not trials or self.rows[row].kind != "external":
            return trials
        ours = (name for name, each in self.rows.items() if each.kind != "external")
        seeds = sorted({seed for name in ours for seed in self.at(name, column)})
        return dict.fromkeys(seeds, next(iter(trials.values()))) or trials

    def shared_images(self, row: str, column: str, seed: int) -> list[str]:
        """Those that it is scored on: the images that all rows of the column have, with that seed."""
        trial = self.seeded(row, column)[seed]
        return sorted(trial.images) if trial.first.oracle else self._shared.get(self._pool(trial, column, seed), [])

    def _pool(self, trial: Trial, column: str, seed: int) -> tuple[str, bool, int | None]:
        """Each seed reserves other images for its shots. The diagonal has a test split, where others have a set."""
        return column, trial.first.own and column not in self.own, seed if self.study.reserved else None

    @cached_property
    def _shared(self) -> dict[tuple[str, bool, int | None], list[str]]:
        pools = defaultdict(list)
        for row, by_column in self.trials.items():
            for column in by_column:
                for seed, trial in self.seeded(row, column).items():
                    if trial.images and not trial.first.oracle:
                        pools[self._pool(trial, column, seed)].append(set(trial.images))
        return {pool: sorted(set.intersection(*sets)) for pool, sets in pools.items()}


def _put(trials: Trials, column: str, cell: Cell) -> None:
    """A cell takes the place of one of the same fold: itself in another sweep, or one that reserved fewer images."""
    trial = trials.setdefault(column, {}).setdefault(cell.seed, Trial([]))
    trial.cells = sorted([*(each for each in trial.cells if each.fold != cell.fold), cell], key=lambda c: c.fold)
