"""The HTML report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from daseg.analysis.comparison import Comparison, comparisons
from daseg.analysis.trials import Trial
from daseg.core.errors import DasegError
from daseg.core.files import write_atomically
from daseg.core.progress import track
from daseg.core.tasks import TASKS
from daseg.images.overlay import FALSE, HIT, MISSED, SWAPPED
from daseg.reports import figures
from daseg.reports.comparison_tables import tables_of
from daseg.reports.gallery import RANKS_SAMPLED, Picture, Revisit, gallery
from daseg.reports.html import embedded, render
from daseg.reports.table import Table
from daseg.workspace.records import Cell
from daseg.workspace.store import Store

_MOST_CURVES = 7


@dataclass
class Section:
    title: str
    tables: list[Table]
    legend: dict[str, tuple[int, int, int]]
    figures: list[Picture] = field(default_factory=list)
    galleries: dict[str, list[Picture]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def write_report(cells: Sequence[Cell], store: Store, path: Path, revisit: Revisit, notice: str = "") -> Path:
    """The figures are also saved as PDF, in a folder beside the page."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise DasegError(f"The report's name must end in .html, not be '{path.name}'.")
    folder = path.with_name(f"{path.stem}-figures")
    studies = enumerate(comparisons(cells, store), 1)
    sections = [_section(study, store, revisit, folder / str(number)) for number, study in studies]
    write_atomically(path, render("report.html", "daseg.reports", sections=sections, notice=notice))
    return path


def _first_seeds(comparison: Comparison, methods: Sequence[str], target: str) -> dict[str, Trial]:
    firsts = {method: next(iter(comparison.grid.at(method, target).values()), None) for method in methods}
    return {method: trial for method, trial in firsts.items() if trial and trial.images}


def _section(comparison: Comparison, store: Store, revisit: Revisit, prefix: Path) -> Section:
    grid = comparison.grid
    legend = {"found": HIT, "false": FALSE, "missed": MISSED}
    legend |= {"artery and vein swapped": SWAPPED} if TASKS[grid.study.task].classes > 1 else {}
    section = Section(grid.title, tables_of(comparison), legend)
    methods = [row.method for row in comparison.rows if row.kind != "oracle"][:_MOST_CURVES]
    histograms, widths = {}, {}
    for target in track([each for each in grid.targets if grid.shared_images(each)], "report"):
        histograms[target] = {m: trial.pooled(store) for m, trial in _first_seeds(comparison, methods, target).items()}
        if pair := _first_seeds(comparison, [comparison.baseline, comparison.best or comparison.baseline], target):
            try:
                section.galleries[target], widths[target] = gallery(pair, store, revisit)
            except DasegError as error:
                section.notes.append(f"No pictures for {target}: {error}")

    def add(name: str, title: str, caption: str, figure: Figure | None) -> None:
        if figure:
            png, pdf = figures.png_and_pdf(figure)
            write_atomically(prefix.with_name(f"{prefix.name}-{name}.pdf"), pdf)
            section.figures.append(Picture(title, embedded(png, "image/png"), caption))

    add(
        "gains",
        f"Gain over {comparison.baseline}",
        "Purple helps and orange harms. *Significant after correction.",
        figures.gain_map(comparison),
    )
    if histograms:
        pooled = "First seed, pooled over the pixels inside the FOV of all images that each method scored."
        add("roc", "ROC", f"{pooled} The horizontal axis is logarithmic.", figures.roc_curves(histograms))
        add("precision-recall", "Precision and recall", pooled, figures.precision_recall_curves(histograms))
    if widths:
        sampled = f"First seed, on {RANKS_SAMPLED} images of each target, from the best to the worst before adapting."
        add("recall-by-width", "Recall by vessel width", sampled, figures.recall_by_width(widths))
    return section
