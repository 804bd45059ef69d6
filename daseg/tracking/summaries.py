"""A summary run for each row of the tables that `compare` prints, with a metric per target."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

from daseg.analysis.arrangement import arranged
from daseg.analysis.grid import ARROW, LEAVE_ONE_OUT, MATRIX, Grid
from daseg.analysis.view import View
from daseg.core.hashing import make_key
from daseg.tracking.runs import SLOT, Run, data_sets_of, own_seconds, study_params
from daseg.workspace.records import EXTERNAL, Cell

MEAN_DICE = "mean_dice"
ORACLE_DICE = "mean_dice_oracle"
"""An oracle has this in place of a mean, so that sorting never ranks it. A sweep has both."""
STUDY = "daseg.study"
"""A tag to filter by, since a study's title may hold quotes."""
_MEASURES = ("dice", "auc", "mcc")


def summary_runs(cells: Iterable[Cell], among_others: bool = False) -> list[Run]:
    """`among_others` is for a place that also holds the summaries of other cells, which these must be told from."""
    grids, runs = arranged(cells, View()), {}
    for grid in grids:
        study_name = _study_name(grid, grids, among_others)
        merged = {sweep.oracle_row.name for sweep in grid.sweeps if sweep.row.name in grid.rows}
        most = max((len(_compared(grid, row, "dice")) for row in grid.rows), default=0)
        for row in (each for each in grid.rows if each not in merged):
            run = _summary(grid, row, _name(grid, row, study_name, most))
            runs[run.key] = run  # another tool's predictions may stand in several tables
    return [*runs.values()]


def _summary(grid: Grid, row: str, name: str) -> Run:
    trials = grid.trials_of(row)
    cells = [cell for trial in trials for cell in trial.cells]
    is_oracle, added = grid.rows[row].kind == "oracle", dict.fromkeys(m.label for c in cells for m in c.measures)
    seeds, targets = sorted({cell.seed for cell in cells}), [t for t in grid.trials[row] if not grid.is_own(row, t)]
    shown = [cell for cell in cells if not cell.own] or cells
    tags = {
        "kind": "summary",
        "study": grid.title,
        STUDY: make_key(grid.title),
        "status": "collapsed" if any(trial.status == "collapsed" for trial in trials) else "ok",
        "oracle": str(is_oracle),
        "recalibrated": str(any(cell.recalibrated for cell in cells)),
        SLOT: make_key(cells[0].study.title if cells[0].external else grid.title, row),
    }
    return Run(
        key=make_key(grid.rows[row].pick, sorted(cell.key for cell in cells)),
        name=name,
        params=_common_params(grid, cells) | {"seeds": seeds, "targets": ",".join(sorted(targets))},
        scores=_figures(grid, row, _MEASURES, with_means=not is_oracle),
        other_metrics=_figures(grid, row, added, with_means=not is_oracle) | _oracle_mean(grid, row),
        tags=tags | _selection(grid, row),
        data_sets=sorted({each for cell in shown for each in data_sets_of(cell)}),
        seconds=sum(map(own_seconds, cells)),
        finished=max((cell.provenance.finished for cell in cells if cell.provenance), default=None),
    )


def _by_target(grid: Grid, row: str, measure: str) -> dict[str, float]:
    """Over seeds."""
    scores = {
        target: [score for trial in grid.at(row, target).values() if (score := trial.score(measure)) is not None]
        for target in sorted(grid.trials[row])
    }
    return {target: fmean(values) for target, values in scores.items() if values}


def _compared(grid: Grid, row: str, measure: str) -> list[float]:
    return [value for target, value in _by_target(grid, row, measure).items() if not grid.is_own(row, target)]


def _figures(grid: Grid, row: str, measures: Iterable[str], with_means: bool) -> dict[str, float]:
    figures = {}
    for measure in measures:
        if with_means and (compared := _compared(grid, row, measure)):
            figures[f"mean_{measure}"] = fmean(compared)
        for target, value in _by_target(grid, row, measure).items():
            figures[f"{measure}/{target.replace(ARROW, ' to ')}"] = value
    return figures


def _oracle_mean(grid: Grid, row: str) -> dict[str, float]:
    oracle = grid.sweep_of[row].oracle_row.name if row in grid.sweep_of else row
    if oracle not in grid.rows or grid.rows[oracle].kind != "oracle":
        return {}
    return {ORACLE_DICE: fmean(compared)} if (compared := _compared(grid, oracle, "dice")) else {}


def _selection(grid: Grid, row: str) -> dict[str, str]:
    sweep = grid.sweep_of.get(row)
    if not sweep or sweep.row.name != row:
        return {}
    settings = sorted(sweep.selected.items(), key=lambda each: (each[0] in grid.own, each[0]))
    selected = "; ".join(f"{target}: {setting}" for target, setting in settings)
    return {"sweep": sweep.row.label, "rule": sweep.rule, "selected": selected}


def _common_params(grid: Grid, cells: Sequence[Cell]) -> dict[str, Any]:
    """A sweep's settings, and a leave-one-out study's sources, differ from target to target."""
    first, *others = map(study_params, cells)
    common = {name: value for name, value in first.items() if all(each.get(name) == value for each in others)}
    return {"source": grid.study.source} | common


def _name(grid: Grid, row: str, study_name: str, most_targets: int) -> str:
    """MLflow cuts a name short, so what a reader must know before trusting its mean comes before its study."""
    kind, covered = grid.rows[row].kind, len(_compared(grid, row, "dice"))
    parts = [
        grid.study.marked(f"oracle: {row}" if kind == "oracle" else row),
        "collapsed" if any(trial.status == "collapsed" for trial in grid.trials_of(row)) else "",
        f"{covered} of {most_targets} targets" if covered < most_targets else "",
        "" if kind == "external" else study_name,
    ]
    return ", ".join(filter(None, parts))


def _study_name(grid: Grid, grids: Sequence[Grid], among_others: bool) -> str:
    """Only what tells it from the other studies, which is nothing if there are none."""
    rivals = [each for each in grids if each.study.architecture.name != EXTERNAL]
    outline = _outline(grid)
    namesakes = [
        each for each in rivals if (_outline(each), each.study.results_version) == (outline, grid.study.results_version)
    ]
    parts = outline if among_others else _differing(_outline, grid, rivals)
    return ", ".join(filter(None, parts + _differing(_details, grid, namesakes)))


def _differing(facets: Callable[[Grid], list[str]], grid: Grid, rivals: Sequence[Grid]) -> list[str]:
    return [ours for ours, *theirs in zip(facets(grid), *map(facets, rivals), strict=True) if {*theirs} - {ours}]


def _outline(grid: Grid) -> list[str]:
    study = grid.study
    return [
        study.architecture.name,
        {MATRIX: "", LEAVE_ONE_OUT: LEAVE_ONE_OUT}.get(grid.design, f"from {study.source}"),
        "held out" if study.held_out else "",
        study.protocol,
        study.region,
        study.weights,
    ]


def _details(grid: Grid) -> list[str]:
    study = grid.study
    return [
        study.architecture.label,
        study.recipe.label,
        f"{study.reserved} reserved" if study.reserved else "",
        study.precision,
        f"data {study.source_data[:8]}",
        f"code {study.architecture.code[:8]}",
    ]
