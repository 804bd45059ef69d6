"""Cells grouped into what may be compared: studies, and within each, method × target × seed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from daseg.analysis.statistics import weighted_measure
from daseg.core.errors import DasegError, unknown_name
from daseg.evaluation.protocols import PROTOCOLS, Protocol
from daseg.measures.confusion import Confusion
from daseg.measures.histogram import Histogram
from daseg.workspace.records import BASELINE, Cell, ScoredImage, Study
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
    outdated: int = 0
    """Cells left out because their plugin's code or their target's files have changed since."""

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
        return self.at(BASELINE, trial.first.target).get(trial.first.seed)

    def shared_images(self, target: str, with_oracle: bool = False) -> list[str]:
        """The images that every compared row has scored."""
        trials = [t for method in self.trials for t in self.at(method, target).values() if t.images]
        sets = [set(trial.images) for trial in trials if with_oracle or not trial.first.oracle]
        return sorted(set.intersection(*sets)) if sets else []


def grids(cells: Iterable[Cell]) -> list[Grid]:
    """One grid per study. Another tool's predictions join every study that scores their target the same way."""
    by_study = defaultdict(list)
    cells = [*cells]
    for cell in (each for each in cells if not each.external):
        by_study[cell.study.identity].append(cell)
    scoring = {identity: {_scoring(cell) for cell in group} for identity, group in by_study.items()}
    for cell in (each for each in cells if each.external):
        hosts = [identity for identity, ways in scoring.items() if _scoring(cell) in ways]
        for identity in hosts or [cell.study.identity]:
            by_study[identity].append(cell)
    return [_grid(group) for group in by_study.values()]


def _scoring(cell: Cell) -> tuple[str, ...]:
    return cell.target, cell.study.protocol, cell.study.region


def _grid(cells: list[Cell]) -> Grid:
    by_age = sorted(cells, key=lambda cell: cell.provenance.finished if cell.provenance else float("inf"))

    def data_slot(cell: Cell) -> tuple[object, ...]:
        return cell.target, cell.fold, cell.oracle, cell.external and cell.method

    def code_slot(cell: Cell) -> tuple[object, ...]:
        return cell.method_label, cell.external and cell.target

    def code(cell: Cell) -> list[object]:
        return [method.identity for method in cell.methods]

    newest_data = {data_slot(cell): cell.target_data for cell in by_age}
    newest_code = {code_slot(cell): code(cell) for cell in by_age}
    current = [c for c in cells if c.target_data == newest_data[data_slot(c)] and code(c) == newest_code[code_slot(c)]]
    trials: dict[str, dict[str, dict[int, Trial]]] = {}
    for cell in sorted(current, key=lambda cell: (bool(cell.methods), cell.seed, cell.fold)):
        by_seed = trials.setdefault(cell.method_label, {}).setdefault(cell.target, {})
        by_seed.setdefault(cell.seed, Trial([])).cells.append(cell)
    return Grid(cells[0].study, trials, {cell.target for cell in current if cell.own}, len(cells) - len(current))


def select(
    store: Store,
    arch: str | None = None,
    method: str | None = None,
    source: str | None = None,
    targets: str | None = None,
) -> list[Cell]:
    """A workspace's cells, narrowed by comma lists. Source-only always stays, since gains are measured from it."""
    cells = store.cells()
    if not cells:
        raise DasegError(f"The workspace {store.root} holds no results yet. Run `daseg run` first.")
    filters: list[tuple[str, list[str], Callable[[Cell], str], Callable[[Cell], bool]]] = [
        ("architecture", _names(arch), lambda cell: cell.study.architecture.name, lambda cell: cell.external),
        ("source", [source] if source else [], lambda cell: cell.study.source, lambda cell: cell.external),
        ("method", _names(method), lambda cell: cell.method, lambda cell: cell.method == BASELINE),
        ("target", _names(targets), lambda cell: cell.target, lambda cell: False),
    ]
    for kind, wanted, value, exempt in filters:
        if stray := set(wanted) - (present := set(map(value, cells))):
            raise unknown_name(f"{kind} in these results", min(stray), present)
        cells = [cell for cell in cells if not wanted or value(cell) in wanted or exempt(cell)]
    return sorted(cells, key=lambda cell: (cell.study.title, cell.target, cell.method_label))


def _names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []
