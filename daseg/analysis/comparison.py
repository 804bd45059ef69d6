"""The methods × targets comparison of one study: means, gains, intervals and tests."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from daseg.analysis.statistics import half_interval, holm, subject_weights, two_sided_p, weighted_measure
from daseg.analysis.trials import Grid, Trial, grids
from daseg.core.errors import unknown_name
from daseg.workspace.records import ORACLE, Cell
from daseg.workspace.store import Store

ALPHA = 0.05


@dataclass
class Estimate:
    value: float | None = None
    interval: float | None = None
    """Half the width of the 95% interval over seeds."""
    seeds: int = 0
    images: int = 0
    gain: float | None = None
    """Over source-only, with the same seeds and images."""
    baseline: float | None = None
    """What the gain is measured from: source-only's mean over those seeds."""
    gain_low: float | None = None
    gain_high: float | None = None
    p: float | None = None
    """Holm-corrected over the whole table."""
    status: str = "ok"
    notes: str = ""


@dataclass
class MethodRow:
    method: str
    by_target: dict[str, Estimate]
    mean: Estimate
    covered: int
    """Targets in its mean."""
    seconds: float
    kind: str
    """`method`, `oracle` or `external`."""

    def gains(self, targets: list[str]) -> dict[str, float]:
        return {
            name: gain for name, each in self.by_target.items() if name in targets and (gain := each.gain) is not None
        }


class Comparison:
    def __init__(self, grid: Grid, store: Store | None = None, measure: str = "dice") -> None:
        self.grid, self.store, self.measure = grid, store, measure
        self.baseline = grid.study.baseline
        self.images = {target: grid.shared_images(target) for target in grid.targets}
        self.others = [target for target in grid.targets if target not in grid.own and self.images[target]]
        self._resampled: dict[str, np.ndarray] = {}
        self._weights: dict[str, np.ndarray | None] = {}
        self.rows = sorted(map(self._row, grid.trials), key=self._rank)
        tested = [each for row in self.rows for each in row.by_target.values() if each.p is not None]
        for each, p in zip(tested, holm([each.p or 0 for each in tested]), strict=True):
            each.p = p
        self.tests = len(tested)

    def _rank(self, row: MethodRow) -> tuple[Any, ...]:
        flawed = row.covered < len(self.others) or row.mean.status != "ok"
        # By the gain, which a row with fewer seeds than the others does not owe to a lucky one.
        merit = row.mean.value if row.mean.gain is None else row.mean.gain
        worse = (1 if self.measure == "fdr" else -1) * (merit or 0)
        return (
            ("method", "external", "oracle").index(row.kind),
            row.method != self.baseline,
            flawed,
            row.mean.gain is None,
            0 if row.kind == "oracle" else worse,
        )

    @property
    def best(self) -> str | None:
        """The top-ranked method other than source-only."""
        return next((row.method for row in self.rows if row.kind == "method" and row.method != self.baseline), None)

    def _values(self, method: str, target: str) -> dict[int, float]:
        ids = None if method == ORACLE else self.images[target]
        scores = {
            seed: trial.score(self.measure, ids, self.store) for seed, trial in self.grid.at(method, target).items()
        }
        return {seed: value for seed, value in scores.items() if value is not None}

    def _row(self, method: str) -> MethodRow:
        grid, sample = self.grid, self.grid.sample(method)
        kind = "oracle" if sample.oracle else "external" if sample.external else "method"
        values = {target: self._values(method, target) for target in grid.targets if target in grid.trials[method]}
        has_gains = method != self.baseline and kind != "oracle"
        base = {target: self._values(self.baseline, target) if has_gains else {} for target in values}
        if kind == "method":  # a score and its gain are of the same seeds
            values = {t: {s: each for s, each in found.items() if s in base[t]} or found for t, found in values.items()}
        by_target = {t: self._estimate(method, t, found, base[t], kind) for t, found in values.items()}
        covered = [target for target in self.others if values.get(target)]
        seeds = set.intersection(*(set(values[target]) for target in covered)) if covered else set()
        means = [fmean(values[target][seed] for target in covered) for seed in seeds]
        mean = Estimate(fmean(means) if means else None, half_interval(means), len(means))
        if means and all(by_target[target].gain is not None for target in covered):
            mean.baseline = fmean(fmean(base[t][seed] for _, seed in _pairs(seeds, base[t], kind)) for t in covered)
            mean.gain = fmean(means) - mean.baseline
        mean.status = "collapsed" if any(by_target[target].status == "collapsed" for target in covered) else "ok"
        costs = [t.first.seconds.get("adapt", 0) + t.first.seconds.get("source", 0) for t in grid.trials_of(method)]
        return MethodRow(method, by_target, mean, len(covered), fmean(costs), kind)

    def _estimate(
        self, method: str, target: str, values: dict[int, float], base: dict[int, float], kind: str
    ) -> Estimate:
        trials, ids = self.grid.at(method, target), self.images[target]
        status = next(
            (s for s in ("failed", "collapsed", "unscored") if any(t.status == s for t in trials.values())), "ok"
        )
        notes = "; ".join(dict.fromkeys(note for trial in trials.values() for note in trial.caveats))
        if not values:
            return Estimate(status=status, notes=notes)
        images = len(next(iter(trials.values())).images) if kind == "oracle" else len(ids)
        estimate = Estimate(
            fmean(values.values()), half_interval([*values.values()]), len(values), images, status=status, notes=notes
        )
        if not (pairs := _pairs(values, base, kind)):
            return estimate
        estimate.baseline = fmean(base[seed] for _, seed in pairs)
        estimate.gain = fmean(values.values()) - estimate.baseline
        first = trials[pairs[0][0]]
        if target not in self._weights:
            self._weights[target] = subject_weights([first.images[each].subject for each in ids])
        if first.from_counts(self.measure) and (weights := self._weights[target]) is not None:
            baselines = self.grid.at(self.baseline, target)
            draws = np.mean(
                [self._draw(trials[m], ids, weights) - self._draw(baselines[s], ids, weights) for m, s in pairs], 0
            )
            estimate.gain_low, estimate.gain_high = np.nanpercentile(draws, [2.5, 97.5]).tolist()
            estimate.p = two_sided_p(draws)
        return estimate

    def _draw(self, trial: Trial, ids: list[str], weights: np.ndarray) -> np.ndarray:
        if trial.first.key in self._resampled:
            return self._resampled[trial.first.key]
        draws = weighted_measure(trial.counts(ids), weights, self.measure, trial.protocol.pooled)
        if not trial.first.methods:
            self._resampled[trial.first.key] = draws
        return draws

    def flat(self) -> list[dict[str, Any]]:
        """The rows of a CSV or a data frame: one per method and target, with scores as fractions."""
        study = self.grid.study
        shared = {"arch": study.architecture.label, "source": study.source, "recipe": study.recipe.label}
        shared |= {"protocol": study.protocol, "weights": study.weights, "measure": self.measure}
        shared |= {"region": study.region, "precision": study.precision}
        return [
            shared
            | {"method": row.method, "kind": row.kind, "target": target, "own": target in self.grid.own}
            | asdict(estimate)
            | {"seconds": round(row.seconds, 1), "results_version": study.results_version}
            for row in self.rows
            for target, estimate in row.by_target.items()
        ]


def _pairs(seeds: Iterable[int], base: dict[int, float], kind: str) -> list[tuple[int, int]]:
    """A row's seeds with the baseline's. Another tool has no seeds of ours, so it meets each of the baseline's."""
    return [(mine, seed) for mine in seeds for seed in base if kind == "external" or mine == seed]


def comparisons(cells: Sequence[Cell], store: Store | None = None, measure: str = "dice") -> list[Comparison]:
    known = {name for cell in cells for name in cell.scores}
    if known and measure not in known:
        raise unknown_name("measure", measure, known)
    return [Comparison(grid, store, measure) for grid in grids(cells)]
