"""The HTML report."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from daseg.analysis.comparison import Comparison, comparisons
from daseg.analysis.view import View
from daseg.core.errors import DasegError, describe
from daseg.core.files import write_atomically
from daseg.core.progress import track
from daseg.reports.comparison_tables import refuse_unknown_columns, tables_of
from daseg.reports.figures.chart import Chart, styled
from daseg.reports.figures.curves import precision_recall_curves, recall_by_width, roc_curves
from daseg.reports.figures.heat_maps import gain_map, matrix_map
from daseg.reports.figures.image_gains import gains_per_image
from daseg.reports.figures.losses import loss_terms
from daseg.reports.figures.shots import shots_curve
from daseg.reports.figures.sweeps import sweep_curve
from daseg.reports.gallery import Gallery, Revisit, Scene, gallery, scenes
from daseg.reports.html import embedded, render
from daseg.reports.table import Table
from daseg.workspace.records import Cell, ModelRecord
from daseg.workspace.store import Store

_PLAIN = View()


class Picture(NamedTuple):
    title: str
    source: str
    caption: str
    file: str


@dataclass
class Section:
    title: str
    tables: list[Table]
    stem: Path
    """What the paths of its figures start with."""
    figures: list[Picture] = field(default_factory=list)
    galleries: dict[str, list[Picture]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _files: set[str] = field(default_factory=set)

    def add(self, chart: Chart | None) -> None:
        if chart:
            self.figures.append(self.saved(chart))

    def saved(self, chart: Chart) -> Picture:
        """A chart's name holds users' text, of which a file's name keeps only what is safe everywhere."""
        words = re.findall(r"[a-z0-9_]+", f"{self.stem.name} {chart.name}".lower())
        name = "-".join(word[:30] for word in words[:4] + words[4:][-3:])
        file = next(each for n in count(1) if (each := f"{name}{f'-{n}' * (n > 1)}.pdf") not in self._files)
        self._files.add(file)
        raster, pdf = chart.encoded()
        write_atomically(self.stem.with_name(file), pdf)
        return Picture(chart.title, embedded(raster, f"image/{chart.raster}"), chart.caption, file)


def write_report(
    cells: Sequence[Cell], store: Store, path: Path, revisit: Revisit, notice: str = "", view: View = _PLAIN
) -> Path:
    """The figures are also saved as PDF, in a folder beside the page."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise DasegError(f"The report's name must end in .html, not be '{path.name}'.")
    folder, studies, sections = path.with_name(f"{path.stem}-figures"), comparisons(cells, store, view), []
    refuse_unknown_columns(studies)
    models = [record for key in store.keys("models") if (record := store.model_record(key))]
    # Runs with other numbers of shots are other studies, and one curve joins them.
    few_labels = comparisons([cell for cell in cells if cell.study.reserved], store, _by_shots(cells, view))
    with styled():
        for number, study in enumerate(studies, 1):
            section = Section(study.grid.title, tables_of(study), folder / str(number))
            joined = [each for each in few_labels if _keys(each) & _keys(study)]
            few_labels = [each for each in few_labels if each not in joined]
            for chart in _from_scores(study, joined, models):
                section.add(chart)
            _add_from_maps(section, study, store, revisit)
            sections.append(section)
    page = render("report.html", "daseg.reports", sections=sections, notice=notice, folder=folder.name)
    write_atomically(path, page)
    return path


def _by_shots(cells: Sequence[Cell], view: View) -> View:
    held = {name for cell in cells if cell.study.reserved for name in cell.scores}
    return View(measures=tuple(each for each in view.measures[:1] if each in held), rows="shots")


def _cells(comparison: Comparison, row: str) -> list[Cell]:
    return [cell for trial in comparison.grid.trials_of(row) for cell in trial.cells]


def _keys(comparison: Comparison) -> set[str]:
    return {cell.key for row in comparison.grid.trials for cell in _cells(comparison, row)}


def _from_scores(
    comparison: Comparison, few_labels: Sequence[Comparison], models: Sequence[ModelRecord]
) -> Iterator[Chart | None]:
    grid = comparison.grid
    yield matrix_map(comparison)
    yield from (gain_map(comparison, scale) for scale in (*comparison.scales, *comparison.extras))
    yield gains_per_image(comparison)
    yield from (sweep_curve(comparison, sweep) for sweep in grid.sweeps)
    yield from map(shots_curve, few_labels)
    by_method: dict[str, list[Cell]] = {}
    for row in (each.method for each in comparison.rows if each.kind == "method"):
        name = row if grid.axis == "architectures" else grid.rows[row].method
        by_method.setdefault(name, []).extend(_cells(comparison, row))
    yield loss_terms(by_method, models)


def _add_from_maps(section: Section, comparison: Comparison, store: Store, revisit: Revisit) -> None:
    histograms, widths, staged = {}, {}, [*scenes(comparison)]
    for scene in track(staged, "report"):
        try:
            histograms[scene.title] = {name: trial.pooled(store, scene.ids) for name, trial in scene.trials.items()}
        except OSError as error:
            section.notes.append(f"No curves for {scene.title}: {describe(error)}")
        if found := _gallery(scene, store, revisit, section.notes):
            section.galleries[scene.title] = [*map(section.saved, found.examples)]
            widths[scene.title] = found.by_width
    order = [comparison.baseline, *(method for scene in staged for method in scene.trials)]
    if histograms:
        section.add(roc_curves(histograms, order))
        section.add(precision_recall_curves(histograms, order))
    if widths:
        section.add(recall_by_width(widths, order))


def _gallery(scene: Scene, store: Store, revisit: Revisit, notes: list[str]) -> Gallery | None:
    """If the method's model cannot be opened, the baseline's still may."""
    found, reason = None, ""
    for methods in (scene.shown[:number] for number in range(len(scene.shown), 0, -1)):
        try:
            found = gallery(scene, methods, store, revisit)
            break
        except (DasegError, OSError) as error:
            reason = describe(error)
    if reason:
        notes.append(f"No pictures for {scene.title}{' after adapting' if found else ''}: {reason}")
    return found
