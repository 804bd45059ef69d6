"""Our figures beside the papers'."""

from collections import ChainMap
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from benchmarks.common import load
from benchmarks.tables.cells import TARGETS, origin
from daseg.analysis.published import Published
from daseg.reports.notation import MISSING, measure_name, percent
from daseg.reports.table import Table
from daseg.study.experiment_file import ExperimentFile
from daseg.study.papers import table_file
from daseg.workspace.records import BASELINE

_RESULTS = ("architectures", "own-sets", "three-stage", "stare-folds", "artery-vein", "hrf-av")
_RULES = {
    "training": "best on the training images (default)",
    "validation": "best on the validation images",
    "both": "best on both",
    "expected": "best if the model's probabilities were true",
    "half": "0.5",
    "oracle": "best on the test images (oracle)",
}


def _figures(*names: str) -> list[Published]:
    return [figure for name in names for figure in ExperimentFile.read(table_file(name)).published]


def _ours(figure: Published, cells: Sequence[dict]) -> list[dict]:
    """One cell, or one for each fold."""
    wanted = (figure.arch, figure.source, figure.target, figure.method)
    return [
        cell
        for cell in cells
        if wanted == (cell["arch"], cell["source"], cell["target"], cell["method"])
        and (cell["protocol"] == figure.protocol if figure.protocol else "yan" not in cell["protocol"])
        and not (cell["weights"] or cell["region"])
    ]


def _beside(cells: Sequence[dict], measure: str, published: float) -> str:
    return f"{percent(fmean(cell[measure] for cell in cells))} ({published:.2f})"


def _row_name(figure: Published) -> tuple[str, str, str]:
    return figure.arch, figure.source, figure.target


def beside_paper(*names: str) -> Table:
    """The rows of these tables that were run, as ours and (the paper's). A note names the rest."""
    results, figures, used = [*map(load, _RESULTS)], _figures(*names), []
    measures = [*dict.fromkeys(measure for figure in figures for measure in figure.scores)]
    table = Table("", ["architecture", "trained on", "tested on", *map(measure_name, measures)], text_columns=3)
    not_run = []
    for (arch, source, target), group in groupby(sorted(figures, key=_row_name), _row_name):
        same = [*group]
        if not (result := next((each for each in results if _ours(same[0], each["cells"])), None)):
            not_run.append(f"{arch} on {source}" if source == target else f"{arch} from {source} to {target}")
            continue
        used.append(result)
        ours = _ours(same[0], result["cells"])
        texts = {name: _beside(ours, name, value) for name, value in ChainMap(*(f.scores for f in same)).items()}
        tested = f"{target}, {len(ours)} folds of {ours[0]['settings']}" if len(ours) > 1 else target
        table.rows.append([arch, source, tested, *(texts.get(measure, MISSING) for measure in measures)])
    if not_run:
        table.notes.append(f"Not run on real data: {', '.join(not_run)}.")
    table.notes.append(origin(*(each for each in results if each in used)))
    return table


def paper_recipe() -> Table:
    result, figures = load("paper"), {(each.method, each.target): each for each in _figures("galdran-4")}
    table = Table("", ["W-Net from DRIVE (%)", "DRIVE test", "CHASE", "STARE", "HRF", "mean"], notes=[origin(result)])
    for measure in ("dice", "auc"):
        for method in (BASELINE, "pseudolabel"):
            texts = []
            for targets in (["drive"], *([each] for each in TARGETS), TARGETS):
                wanted = [figures[method, each] for each in targets]
                ours = [cell for figure in wanted for cell in _ours(figure, result["cells"])]
                texts.append(_beside(ours, measure, fmean(figure.scores[measure] for figure in wanted)))
            table.rows.append([f"{measure_name(measure)}, {method}", *texts])
    return table


def thresholds() -> Table:
    result = load("thresholds")
    by_set = {name: [*rows] for name, rows in groupby(result["rows"], lambda row: row["set"])}

    def text(rule: str, rows: Sequence[dict]) -> str:
        dice, threshold = (fmean(row[field][rule] for row in rows) for field in ("dice", "thresholds"))
        return f"{percent(dice)} at {threshold:.2f}"

    def spread(field: str, rows: Sequence[dict]) -> str:
        each_image = [*map(fmean, zip(*(row[field] for row in rows), strict=True))]
        return f"{min(each_image):.2f} to {max(each_image):.2f}"

    rows = [[name, *(text(rule, each) for each in by_set.values())] for rule, name in _RULES.items()]
    for field, images in (("best_of_each_known", "training and validation"), ("best_of_each_tested", "test")):
        rows.append([f"each {images} image's own best", *(spread(field, each) for each in by_set.values())])
    header = [name + f", {len(each)} seeds" * (len(each) > 1) for name, each in by_set.items()]
    return Table("", ["W-Net's test Dice (%) at the threshold", *header], rows, [origin(result)])
