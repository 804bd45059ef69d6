"""A comparison, laid out as tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from daseg.analysis.comparison import Comparison
from daseg.analysis.estimates import Estimate, MethodRow
from daseg.analysis.grid import ARROW
from daseg.analysis.rows import Row
from daseg.core.errors import unknown_name
from daseg.measures.scale import DICE, Scale
from daseg.reports import comparison_notes as notes
from daseg.reports.gap_table import gap_table
from daseg.reports.latex import label_for
from daseg.reports.notation import MISSING, difference, duration, figure, measure_heading, measure_name
from daseg.reports.table import Score, Table
from daseg.reports.wording import PaperWording, Wording

_MOST_WITH_GAINS, _MOST_WITH_INTERVALS = 4, 8
"""Columns of targets, in a paper. More would have to be set too small to read."""


def tables_of(comparison: Comparison, paper: bool = False) -> list[Table]:
    """For a `paper`, they have display names and fewer columns, and the best is in bold."""
    gaps = gap_table(comparison, PaperWording() if paper else Wording())
    return [main_table(comparison, paper), *filter(None, [gaps])]


def main_table(comparison: Comparison, paper: bool = False) -> Table:
    return _Layout(comparison, PaperWording() if paper else Wording()).table()


def refuse_unknown_columns(studies: Sequence[Comparison]) -> None:
    """Each table shows those of the chosen columns that it has."""
    known = {name for study in studies for name in _choices(study)}
    for name in (each for study in studies for each in study.view.columns if each not in known):
        raise unknown_name("column", name, known)


def gain_text(estimate: Estimate, scale: Scale = DICE) -> str:
    return difference(estimate.value, estimate.baseline, scale)


def _score_text(estimate: Estimate, above: Estimate | None, scale: Scale = DICE) -> str:
    """A score and its gain. `above` is the reference's as the table prints it; None for a row that has no gains."""
    text = figure(estimate.value, scale)
    text += f" ±{figure(estimate.interval, scale)}" if estimate.interval is not None else ""
    star = "*" * estimate.significant
    if above is None:
        return text + star
    start = figure(estimate.baseline, scale)
    differs = estimate.baseline is not None and start != figure(above.value, scale)
    return f"{text} ({gain_text(estimate, scale)}{star}{f' from {start}' * differs})"


class _Column(NamedTuple):
    kind: str
    """`target`, `mean`, `worst`, `harmed` or `cost`."""
    scale: Scale
    target: str = ""


def _choices(comparison: Comparison) -> dict[str, list[_Column]]:
    """What each name in `--columns` stands for."""
    grid, scales = comparison.grid, comparison.scales
    targets = {name: [_Column("target", scale, name) for scale in scales] for name in grid.targets}
    apart = set() if grid.axis == "sources" else grid.own
    return {
        "targets": [column for name in grid.targets if name not in apart for column in targets[name]],
        "mean": [_Column("mean", scale) for scale in scales],
        **{scale.name: [_Column("mean", scale)] for scale in comparison.extras},
        **{name: [_Column(name, scales[0])] for name in ("worst", "harmed")},
        "own": [column for name in grid.targets if name in apart for column in targets[name]],
        "cost": [_Column("cost", scales[0])],
    } | targets


@dataclass
class _Line:
    """A row of the table: one of the grid's, or a method's mean over the sources."""

    name: str
    """In the grid. For a mean, that of one of its rows."""
    about: Row
    figures: dict[str, MethodRow]
    """By measure."""
    above: dict[str, MethodRow | None] | None
    """Its reference's, if it has gains."""
    pooled: bool = False


class _Layout:
    def __init__(self, comparison: Comparison, words: Wording) -> None:
        self.comparison, self.grid, self.words = comparison, comparison.grid, words
        self.several_methods = len({row.method for row in self.grid.rows.values()}) > 1
        self.lines = [*map(self._line, comparison.rows), *self._pooled_lines()]
        estimates = [each for line in self.lines for row in line.figures.values() for each in row.by_target.values()]
        self.seeds = max((each.seeds for each in estimates), default=0)
        self.columns = self._columns()
        self.several_measures = len(comparison.scales) > 1
        crowd = sum(each.kind == "target" for each in self.columns) if words.paper else 0
        self.gains_by_target = crowd <= _MOST_WITH_GAINS and not self.several_measures
        self.intervals_by_target = crowd <= _MOST_WITH_INTERVALS

    def _line(self, row: MethodRow) -> _Line:
        figures, name = self.comparison.figures, row.method
        reference = self.comparison.references.get(name)
        above = None if reference is None else {measure: rows.get(reference) for measure, rows in figures.items()}
        return _Line(name, self.grid.rows[name], {measure: rows[name] for measure, rows in figures.items()}, above)

    def _pooled_lines(self) -> Iterator[_Line]:
        comparison, rows = self.comparison, self.grid.rows
        if self.grid.axis != "sources" or len({row.group for row in rows.values()} - {""}) < 2:
            return
        pooled, against = comparison.pooled, comparison.against
        reference = comparison.baseline if against is None else None if against.group else against.method
        names = {rows[row.method].method: row.method for row in comparison.rows if rows[row.method].group}
        for method, name in names.items():
            has_gains = reference not in (None, method) and name in comparison.references
            above = {measure: each.get(reference or "") for measure, each in pooled.items()} if has_gains else None
            figures = {measure: each[method] for measure, each in pooled.items()}
            yield _Line(name, replace(rows[name], group=""), figures, above, pooled=True)

    def _columns(self) -> list[_Column]:
        comparison, choices = self.comparison, _choices(self.comparison)
        names = ["targets", "mean", *(scale.name for scale in comparison.extras), "worst", "harmed", "own", "cost"]
        if self.words.paper or len(comparison.scales) > 1:
            names = [name for name in names if name not in ("worst", "harmed", "cost")]
        if self.words.paper and self.grid.design:
            names.remove("own")
        if self.words.paper and len(choices["targets"]) == len(choices["mean"]):
            names.remove("mean")
        return [*dict.fromkeys(each for name in comparison.view.columns or names for each in choices.get(name, ()))]

    def table(self) -> Table:
        comparison, grid, words = self.comparison, self.grid, self.words
        filled = {column: [self._cell(line, column) for line in self.lines] for column in self.columns}
        filled = {column: cells for column, cells in filled.items() if self._says_something(column, cells)}
        for column, cells in filled.items() if words.paper else ():
            self._embolden(column, cells)
        leading = self._leading_columns()
        headings = [*(("", words.heading(name)) for name in leading), *map(self._heading, filled)]
        *measures, last = (measure_heading(scale) + " (%)" * scale.fraction for scale in comparison.scales)
        blocks = [(line.about.group, line.pooled) if self.several_methods else line.pooled for line in self.lines]
        shared = [grid.study.architecture.name, grid.design or ("sources" if grid.axis == "sources" else "")]
        subject = [*(scale.name for scale in comparison.scales), *shared, "shots" * (grid.axis == "shots")]
        return Table(
            words.title(f"{', '.join(measures)} and {last}" if measures else last, grid),
            [name for _, name in headings],
            [[*row] for row in zip(*leading.values(), *filled.values(), strict=True)],
            self._notes(filled),
            len(leading),
            [span for span, _ in headings] if any(span for span, _ in headings) else [],
            {place for place in range(1, len(blocks)) if blocks[place] != blocks[place - 1]},
            label_for(" ".join([*subject, "" if shared[1] else words.sets(grid.study.source)])),
        )

    def _says_something(self, column: _Column, cells: list[str]) -> bool:
        if self.words.paper and column.kind == "target":
            return any(isinstance(cell, Score) for cell in cells)
        return any(cell != MISSING for cell in cells)

    def _leading_columns(self) -> dict[str, list[str]]:
        grid, words, columns = self.grid, self.words, {}
        if grid.axis in ("sources", "architectures"):
            groups = [words.heading("mean") if e.pooled else words.group(grid, e.about.group) for e in self.lines]
            repeats = [words.paper and ours == above for ours, above in zip(groups, ["", *groups], strict=False)]
            columns[grid.axis.removesuffix("s")] = [each * (not r) for each, r in zip(groups, repeats, strict=True)]
        if self.several_methods or not columns:
            if grid.axis == "shots":
                columns["shots"] = [str(line.about.shots) for line in self.lines]
            rows = [replace(line.about, shots=0) if grid.axis == "shots" else line.about for line in self.lines]
            namesakes = Counter(words.method(row) for row in {row.method: row for row in rows}.values())
            names = [words.method(row) if namesakes[words.method(row)] == 1 else row.method for row in rows]
            columns["method"] = [name + self._marks(line) for name, line in zip(names, self.lines, strict=True)]
        return columns

    def _marks(self, line: _Line) -> str:
        kind = {"oracle": " (oracle)" * (not line.about.pick) + notes.ORACLE_MARK, "external": notes.EXTERNAL_MARK}
        return kind.get(line.about.kind, "") + notes.RECALIBRATED_MARK * notes.is_recalibrated(self.grid, line.name)

    def _heading(self, column: _Column) -> tuple[str, str]:
        """What stands above it, and its own."""
        words, measure = self.words, measure_heading(column.scale)
        is_own = column.target in self.grid.own and self.grid.axis != "sources"
        name = words.sets(column.target) + " (own)" * is_own if column.target else words.heading(column.kind)
        if self.several_measures and column.kind != "cost":
            return name, measure
        if ARROW in column.target:
            source, _, target = name.partition(ARROW)
            return source + ARROW.rstrip(), target
        return "", f"{name} {measure}" if column.scale in self.comparison.extras else name

    def _cell(self, line: _Line, column: _Column) -> str:
        row, scale = line.figures[column.scale.name], column.scale
        if column.kind in ("target", "mean"):
            return self._score(line, column)
        if column.kind == "cost":
            is_adapted = line.about.kind == "method" and line.about.label != self.comparison.baseline
            return duration(row.seconds) if is_adapted else MISSING
        gains = {} if line.pooled else row.gains(self.comparison.others(line.name))
        if not gains:
            return MISSING
        if column.kind == "harmed":
            return f"{sum(scale.sign * gain < 0 for gain in gains.values())} of {len(gains)}"
        worst = min(gains, key=lambda target: scale.sign * gains[target])
        return f"{self.words.sets(worst)} {gain_text(row.by_target[worst], scale)}"

    def _score(self, line: _Line, column: _Column) -> str:
        row = line.figures[column.scale.name]
        estimate = _estimate_at(row, column)
        if estimate.value is None:
            return MISSING if estimate.status == "ok" else estimate.status
        is_extra, is_diagonal = column.scale in self.comparison.extras, self._is_diagonal(line, column)
        has_interval = self.intervals_by_target if column.kind == "target" else not is_extra
        above = None
        if line.above and (self.gains_by_target or column.kind == "mean"):
            above = _estimate_at(line.above[column.scale.name], column)
        score = Score.of(
            _score_text(estimate if has_interval else replace(estimate, interval=None), above, column.scale)
            + f" [{estimate.seeds}]" * (estimate.seeds != self.seeds)
            + f" {estimate.status}" * (estimate.status != "ok")
            + f" ({row.covered} of {row.wanted})" * (column.kind == "mean" and row.covered < row.wanted)
            + " own" * (is_diagonal and not self.words.paper)
        )
        score.italic = is_diagonal
        return score

    def _is_diagonal(self, line: _Line, column: _Column) -> bool:
        return self.grid.axis == "sources" and not line.pooled and self.grid.is_own(line.name, column.target)

    def _embolden(self, column: _Column, cells: list[str]) -> None:
        """The best of the ranked rows. Sources have other targets, so each one's methods are compared apart."""
        by_source, rivals = self.grid.axis == "sources", defaultdict(list)
        for line, cell in zip(self.lines, cells, strict=True):
            row = line.figures[column.scale.name]
            is_whole = (column.kind == "target" and not line.pooled) or row.covered == row.wanted
            if isinstance(cell, Score) and self.grid.is_ranked(line.name) and is_whole and not cell.italic:
                apart = by_source and (self.several_methods or column.kind == "mean" or line.pooled)
                rivals[line.about.group if apart else None].append(cell)
        for scores in (each for each in rivals.values() if len(each) > 1 and column.scale.name != "oracle_dice"):
            best = max(column.scale.sign * float(each.number) for each in scores)
            for each in scores:
                each.bold = column.scale.sign * float(each.number) == best

    def _notes(self, filled: dict[_Column, list[str]]) -> list[str]:
        comparison, grid, words = self.comparison, self.grid, self.words
        scores = [cell for cells in filled.values() for cell in cells if isinstance(cell, Score)]
        rests, reference = {score.rest for score in scores}, notes.reference_name(comparison, words)
        shown, kinds = {column.target for column in filled}, {column.kind for column in filled}
        hidden = {each for row in grid.rows for each in comparison.others(row)} - shown
        own = "In italics" if words.paper and grid.axis == "sources" else "Own"
        gain = "gain" if all(column.scale.higher_is_better for column in filled) else "change"
        explanations = {
            "In bold: the best of the ranked rows" + ", for each source" * self._has_source_blocks() + ".": any(
                score.bold for score in scores
            ),
            f"In parentheses: the {gain} {'over' if gain == 'gain' else 'from'} {reference} with the same seeds.": any(
                f"({sign}" in rest for rest in rests for sign in "+-"
            ),
            "In square brackets: the number of seeds, where fewer.": any("[" in rest for rest in rests),
            f"After ‘from’: {reference} with that row's seeds and targets, where these are not all.": any(
                " from " in rest for rest in rests
            ),
            f"({MISSING}): no gain, since {reference} has no score there with the same seed.": any(
                f"({MISSING})" in rest for rest in rests
            ),
            f"{own}: the source's own test split, outside the means and the tests.": any(
                grid.is_own(row, target) for row in grid.rows for target in shown
            ),
            f"The mean also covers {', '.join(map(words.sets, sorted(hidden)))}.": (
                hidden and kinds >= {"target", "mean"}
            ),
            "Cost: time to adapt to one target" + ", with all of a sweep's settings" * bool(grid.sweeps) + ".": (
                "cost" in kinds
            ),
            f"{', '.join(measure_name(s.name) for s in comparison.extras)}: `--measure` shows each target's.": (
                comparison.extras and not words.paper
            ),
        }
        first, *rest = notes.reading_notes(comparison, words, self.seeds)
        return [
            first,
            *(note for note, applies in explanations.items() if applies),
            *rest,
            *notes.design_notes(grid, words),
            *notes.sweep_notes(grid, words),
            *notes.lacking_notes(grid, [*comparison.scales, *comparison.extras], words),
            *notes.caveats(comparison, words),
        ]

    def _has_source_blocks(self) -> bool:
        return self.grid.axis == "sources" and self.several_methods


def _estimate_at(row: MethodRow | None, column: _Column) -> Estimate:
    if row is None:
        return Estimate()
    return row.by_target.get(column.target, Estimate()) if column.target else row.mean
