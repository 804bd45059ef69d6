"""The methods × targets comparison of one study."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from daseg.errors import unknown_name
from daseg.reports.statistics import half_interval, holm, subject_weights, two_sided_p, weighted_measure
from daseg.reports.table import MISSING, Table, duration, measure_name, percent
from daseg.reports.trials import Grid, Trial, grids
from daseg.results import BASELINE, ORACLE, Cell
from daseg.store import Store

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
    gain_low: float | None = None
    gain_high: float | None = None
    p: float | None = None
    """Holm-corrected over the whole table."""
    status: str = "ok"

    def text(self, usual_seeds: int) -> str:
        if self.value is None:
            return MISSING if self.status == "ok" else self.status
        text = percent(self.value) + (f" ±{percent(self.interval)}" if self.interval is not None else "")
        if self.gain is not None:
            text += f" ({percent(self.gain, signed=True)}{'*' * (self.p is not None and self.p < ALPHA)})"
        return (
            text
            + (f" [{self.seeds}]" if self.seeds != usual_seeds else "")
            + ("" if self.status == "ok" else f" {self.status}")
        )


@dataclass
class Row:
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
        self._images = {target: grid.shared_images(target) for target in grid.targets}
        self.others = [target for target in grid.targets if target not in grid.own and self._images[target]]
        self._resampled: dict[str, np.ndarray] = {}
        self._weights: dict[str, np.ndarray | None] = {}
        self.rows = sorted(map(self._row, grid.trials), key=self._rank)
        tested = [each for row in self.rows for each in row.by_target.values() if each.p is not None]
        for each, p in zip(tested, holm([each.p or 0 for each in tested]), strict=True):
            each.p = p
        self.tests = len(tested)

    def _rank(self, row: Row) -> tuple[Any, ...]:
        flawed = row.covered < len(self.others) or row.mean.status != "ok"
        worse = (1 if self.measure == "fdr" else -1) * (row.mean.value or 0)
        return (
            ("method", "external", "oracle").index(row.kind),
            row.method != BASELINE,
            flawed,
            0 if row.kind == "oracle" else worse,
        )

    @property
    def best(self) -> str | None:
        """The top-ranked method other than source-only."""
        return next((row.method for row in self.rows if row.kind == "method" and row.method != BASELINE), None)

    def _values(self, method: str, target: str) -> dict[int, float]:
        ids = None if method == ORACLE else self._images[target]
        scores = {
            seed: trial.score(self.measure, ids, self.store) for seed, trial in self.grid.at(method, target).items()
        }
        return {seed: value for seed, value in scores.items() if value is not None}

    def _row(self, method: str) -> Row:
        grid, sample = self.grid, self.grid.sample(method)
        kind = "oracle" if sample.oracle else "external" if sample.external else "method"
        values = {target: self._values(method, target) for target in grid.targets if target in grid.trials[method]}
        by_target = {target: self._estimate(method, target, found, kind) for target, found in values.items()}
        covered = [target for target in self.others if values.get(target)]
        seeds = set.intersection(*(set(values[target]) for target in covered)) if covered else set()
        means = [fmean(values[target][seed] for target in covered) for seed in seeds]
        gains = [by_target[target].gain for target in covered]
        mean = Estimate(fmean(means) if means else None, half_interval(means), len(means))
        if means and None not in gains:
            mean.gain = fmean(
                values[t][seed] - self._values(BASELINE, t).get(seed, np.nan) for t in covered for seed in seeds
            )
        mean.status = "collapsed" if any(by_target[target].status == "collapsed" for target in covered) else "ok"
        costs = [
            t.first.seconds.get("adapt", 0) + t.first.seconds.get("source", 0)
            for s in grid.trials[method].values()
            for t in s.values()
        ]
        return Row(method, by_target, mean, len(covered), fmean(costs), kind)

    def _estimate(self, method: str, target: str, values: dict[int, float], kind: str) -> Estimate:
        trials, ids = self.grid.at(method, target), self._images[target]
        status = next(
            (s for s in ("failed", "collapsed", "unscored") if any(t.status == s for t in trials.values())), "ok"
        )
        if not values:
            return Estimate(status=status)
        images = len(next(iter(trials.values())).images) if kind == "oracle" else len(ids)
        estimate = Estimate(
            fmean(values.values()), half_interval([*values.values()]), len(values), images, status=status
        )
        base = self._values(BASELINE, target)
        # Another tool has no seeds of ours, so it meets each of the baseline's.
        pairs = [(mine, seed) for mine in values for seed in base if kind == "external" or mine == seed]
        if method == BASELINE or kind == "oracle" or not pairs:
            return estimate
        estimate.gain = fmean(values[mine] - base[seed] for mine, seed in pairs)
        first = trials[pairs[0][0]]
        if target not in self._weights:
            self._weights[target] = subject_weights([first.images[each].subject for each in ids])
        if first.from_counts(self.measure) and (weights := self._weights[target]) is not None:
            baselines = self.grid.at(BASELINE, target)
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

    def table(self) -> Table:
        targets, own = self.grid.targets, self.grid.own
        seeds = max((each.seeds for row in self.rows for each in row.by_target.values()), default=0)
        others = [target for target in targets if target not in own]
        header = ["method", *others, "mean", "worst", "harmed", *(f"{t} (own)" for t in targets if t in own), "cost"]
        table = Table(f"{measure_name(self.measure)} (%): {self.grid.study.title}", header, notes=self._notes(seeds))
        for row in self.rows:
            cells = {target: row.by_target.get(target, Estimate()).text(seeds) for target in targets}
            sign = -1 if self.measure == "fdr" else 1
            gains = row.gains(self.others)
            worst = min(gains, key=lambda target: sign * gains[target], default=None)
            partial = f" ({row.covered} of {len(self.others)})" if 0 < row.covered < len(self.others) else ""
            table.rows.append(
                [
                    row.method + {"oracle": " (oracle)†", "external": "‡"}.get(row.kind, ""),
                    *(cells[target] for target in others),
                    row.mean.text(seeds) + partial,
                    f"{worst} {percent(gains[worst], signed=True)}" if worst else MISSING,
                    f"{sum(sign * gain < 0 for gain in gains.values())} of {len(gains)}" if gains else MISSING,
                    *(cells[target] for target in targets if target in own),
                    duration(row.seconds) if row.kind == "method" and row.method != BASELINE else MISSING,
                ]
            )
        return table

    def _notes(self, seeds: int) -> list[str]:
        kinds = {row.kind for row in self.rows}
        uneven = any(each.seeds not in (0, seeds) for row in self.rows for each in row.by_target.values())
        trimmed = [
            target
            for target, ids in self._images.items()
            if any(
                len(t.images) > len(ids)
                for m in self.grid.trials
                if m != ORACLE
                for t in self.grid.at(m, target).values()
            )
        ]
        notes = {
            f"Mean of {seeds} seeds ± its 95% interval." if seeds > 1 else "One seed.": True,
            "In square brackets: the number of seeds, where fewer.": uneven,
            "In parentheses: the gain over source-only with the same seeds.": len(self.rows) > 1,
            f"*p < {ALPHA} by a paired bootstrap over subjects, Holm-corrected for {self.tests} tests.": self.tests,
            "Cost: time to adapt to one target.": self.best,
            "†Trained on the target's labels and scored on its test split alone: not ranked.": "oracle" in kinds,
            "‡Made elsewhere, from unknown training data: not ranked.": "external" in kinds,
            "The best threshold uses the target's labels: every figure here is an oracle.": self.measure
            == "oracle_dice",
            f"Scored on the images that all rows share: {', '.join(trimmed)}.": trimmed,
            f"{self.grid.outdated} older results left out: their code or data has changed since.": self.grid.outdated,
        }
        return [note for note, applies in notes.items() if applies]

    def gap_table(self) -> Table | None:
        """Each target's distance from a model trained on it, split into what a threshold could mend and the rest."""
        header = ["target", "method", "images", "Dice", "best threshold†", "target-trained†", "calibration", "ranking"]
        table = Table("Where the gap lies (%)", header, text_columns=2)
        table.notes = ["On the target's test split. †Oracles: they use its labels."]
        for target in self.grid.trials.get(ORACLE, {}):
            ids = self.grid.shared_images(target, with_oracle=True)
            for method in filter(None, (BASELINE, self.best)):
                parts = [
                    [trial.score(measure, ids, self.store) for trial in self.grid.at(name, target).values()]
                    for name, measure in ((method, "dice"), (method, "oracle_dice"), (ORACLE, "dice"))
                ]
                if all(part and None not in part for part in parts) and self.grid.sample(method).scores.get(
                    "oracle_dice"
                ):
                    dice, best, ceiling = (fmean(each or 0 for each in part) for part in parts)
                    table.rows.append(
                        [
                            target,
                            method,
                            str(len(ids)),
                            *map(percent, (dice, best, ceiling, best - dice, ceiling - best)),
                        ]
                    )
        return table if table.rows else None

    def tables(self) -> list[Table]:
        return [self.table(), *filter(None, [self.gap_table()])]

    def records(self) -> list[dict[str, Any]]:
        """One per method and target, with scores as fractions."""
        study = self.grid.study
        shared = {"arch": study.architecture.label, "source": study.source, "recipe": study.recipe.label}
        shared |= {"protocol": study.protocol, "weights": study.weights, "measure": self.measure}
        return [
            shared
            | {"method": row.method, "kind": row.kind, "target": target, "own": target in self.grid.own}
            | asdict(estimate)
            | {"seconds": round(row.seconds, 1)}
            for row in self.rows
            for target, estimate in row.by_target.items()
        ]


def comparisons(cells: Sequence[Cell], store: Store | None = None, measure: str = "dice") -> list[Comparison]:
    known = {name for cell in cells for name in cell.scores}
    if known and measure not in known:
        raise unknown_name("measure", measure, known)
    return [Comparison(grid, store, measure) for grid in grids(cells)]
