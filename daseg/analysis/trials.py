"""Cells grouped into what may be compared: studies, and within each, method × target × seed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from daseg.analysis.statistics import weighted_measure
from daseg.evaluation.protocols import PROTOCOLS, Protocol
from daseg.measures.confusion import Confusion
from daseg.measures.histogram import Histogram
from daseg.workspace.records import Cell, ScoredImage, Study
from daseg.workspace.store import HISTOGRAMS_FILE, Store


@dataclass
class Trial:
    """One method on one target with one seed: a cell, or the folds of a cross-validation."""

    cells: list[Cell]

    @property
    def first(self) -> Cell:
        return self.cells[0]

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.first.study.protocol]

    @property
    def status(self) -> str:
        states = {cell.status for cell in self.cells}
        return next(state for state in ("failed", "collapsed", "ok", "unscored") if state in states)

    @cached_property
    def images(self) -> dict[str, ScoredImage]:
        return {image.id: image for cell in self.cells for image in cell.images}

    def from_counts(self, measure: str) -> bool:
        return isinstance(getattr(Confusion, measure, None), property) and (
            self.protocol.classes == 1 or measure == "dice"
        )

    @property
    def caveats(self) -> list[str]:
        """Why its figure is not the plain one of its target."""
        return [*dict.fromkeys(note for cell in self.cells for note in cell.notes)]

    def counts(self, ids: Iterable[str]) -> np.ndarray:
        return np.array([self.images[each].confusions for each in ids])

    def histograms(self, store: Store, ids: Collection[str] | None = None) -> list[Histogram]:
        found = []
        for cell in self.cells:
            with np.load(store.folder("cells", cell.key) / HISTOGRAMS_FILE) as stored:
                pairs = zip(cell.images, stored["counts"].astype(np.int64), strict=True)
                found += [Histogram(counts) for image, counts in pairs if ids is None or image.id in ids]
        return found

    def pooled(self, store: Store, ids: Collection[str] | None = None) -> Histogram:
        return sum(self.histograms(store, ids), Histogram.empty())

    def score(self, measure: str, ids: Sequence[str] | None = None, store: Store | None = None) -> float | None:
        """On all its images, or on `ids` alone, which AUC needs the `store` for."""
        if self.status == "failed" or not self.images or ids == []:
            return None
        if ids is None or len(ids) == len(self.images):
            known = [(each, len(cell.images)) for cell in self.cells if (each := cell.scores.get(measure)) is not None]
            return sum(each * count for each, count in known) / sum(count for _, count in known) if known else None
        if self.from_counts(measure):
            value = weighted_measure(self.counts(ids), np.ones((1, len(ids))), measure, self.protocol.pooled)[0]
        elif store and measure == "auc" and not self.protocol.pooled:
            value = np.nanmean([histogram.auc() for histogram in self.histograms(store, ids)])
        elif store and measure in ("auc", "oracle_dice"):
            histogram = self.pooled(store, ids)
            value = histogram.auc() if measure == "auc" else histogram.at(histogram.best_threshold()).dice
        else:
            return None
        return float(value) if np.isfinite(value) else None


@dataclass
class Grid:
    study: Study
    trials: dict[str, dict[str, dict[int, Trial]]]
    """By method, target and seed."""
    own: set[str]
    title: str
    """The study's, with whatever else tells it from the studies beside it."""

    @cached_property
    def targets(self) -> list[str]:
        """The source's own last."""
        names = dict.fromkeys(target for by_target in self.trials.values() for target in by_target)
        return sorted(names, key=lambda name: name in self.own)

    def at(self, method: str, target: str) -> dict[int, Trial]:
        return self.trials.get(method, {}).get(target, {})

    def trials_of(self, method: str) -> list[Trial]:
        return [trial for by_seed in self.trials[method].values() for trial in by_seed.values()]

    def sample(self, method: str) -> Cell:
        return self.trials_of(method)[0].first

    def baseline(self, trial: Trial) -> Trial | None:
        return self.at(self.study.baseline, trial.first.target).get(trial.first.seed)

    def shared_images(self, target: str, with_oracle: bool = False) -> list[str]:
        """The images that every compared row has scored."""
        trials = [t for method in self.trials for t in self.at(method, target).values() if t.images]
        sets = [set(trial.images) for trial in trials if with_oracle or not trial.first.oracle]
        return sorted(set.intersection(*sets)) if sets else []


def grids(cells: Iterable[Cell]) -> list[Grid]:
    """One grid per study, of current cells. Another tool's join every study that scores their target the same way."""
    by_study = defaultdict(list)
    cells = [*cells]
    for cell in (each for each in cells if not each.external):
        by_study[cell.study.identity].append(cell)
    scoring = {identity: {_scoring(cell) for cell in group} for identity, group in by_study.items()}
    for cell in (each for each in cells if each.external):
        hosts = [identity for identity, ways in scoring.items() if _scoring(cell) in ways]
        for identity in hosts or [cell.study.identity]:
            by_study[identity].append(cell)
    studies = [group[0].study for group in by_study.values()]
    return [_grid(group, _title(group[0].study, studies)) for group in by_study.values()]


def _scoring(cell: Cell) -> tuple[object, ...]:
    return cell.target, cell.study.protocol, cell.study.region, cell.study.results_version


def _title(study: Study, studies: Sequence[Study]) -> str:
    def facets(each: Study) -> list[str]:
        return [each.precision, f"source data {each.source_data[:8]}", f"code {each.architecture.code[:8]}"]

    namesakes = zip(*(facets(each) for each in studies if each.title == study.title), strict=True)
    telling = [ours for ours, theirs in zip(facets(study), namesakes, strict=True) if len({*theirs}) > 1]
    return ", ".join([study.title, *telling])


def _grid(cells: list[Cell], title: str) -> Grid:
    trials: dict[str, dict[str, dict[int, Trial]]] = {}
    for cell in sorted(cells, key=lambda cell: (bool(cell.methods), cell.seed, cell.fold)):
        by_seed = trials.setdefault(cell.method_label, {}).setdefault(cell.target, {})
        by_seed.setdefault(cell.seed, Trial([])).cells.append(cell)
    return Grid(cells[0].study, trials, {cell.target for cell in cells if cell.own}, title)
