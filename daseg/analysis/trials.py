"""One method's result on one target with one seed, scored on all its images or on some of them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from daseg.analysis.scales import measure_of
from daseg.analysis.statistics import weighted_mean, weighted_measure
from daseg.evaluation.protocols import PROTOCOLS, Protocol
from daseg.measures.base import Measure, figure_of
from daseg.measures.confusion import Confusion
from daseg.measures.histogram import Histogram
from daseg.workspace.records import Cell, ScoredImage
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
        elif added := self._added(measure):
            return figure_of(added, self._summaries(measure, ids))
        elif store and measure == "auc" and not self.protocol.pooled:
            value = np.nanmean([histogram.auc() for histogram in self.histograms(store, ids)])
        elif store and measure in ("auc", "oracle_dice"):
            histogram = self.pooled(store, ids)
            value = histogram.auc() if measure == "auc" else histogram.at(histogram.best_threshold()).dice
        else:
            return None
        return float(value) if np.isfinite(value) else None

    def resampled(self, measure: str, ids: Sequence[str], weights: np.ndarray) -> np.ndarray | None:
        """Its score under each row of `weights`, which is (resamples, images). None where that would be slow."""
        if self.from_counts(measure):
            return weighted_measure(self.counts(ids), weights, measure, self.protocol.pooled)
        if (added := self._added(measure)) and type(added).reduce is Measure.reduce:
            return weighted_mean(np.array(self._summaries(measure, ids), float)[:, 0], weights)
        return None

    def _added(self, measure: str) -> Measure | None:
        held = [next((each for each in cell.measures if each.label == measure), None) for cell in self.cells]
        return measure_of(held[0]) if held[0] and all(held) else None

    def _summaries(self, measure: str, ids: Iterable[str]) -> list[list[float | None]]:
        return [self.images[each].summaries[measure] for each in ids]


Trials = dict[str, dict[int, Trial]]
"""By a table's column, then by seed."""
