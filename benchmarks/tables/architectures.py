"""Architectures and tasks, beside the papers' figures."""

from collections import ChainMap
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from benchmarks.common import load
from benchmarks.tables.cells import TARGETS, origin
from daseg.analysis.published import Published
from daseg.reports.table import MISSING, Table, duration, measure_name, percent
from daseg.study.experiment_file import ExperimentFile
from daseg.study.papers import table_file
from daseg.workspace.records import EXTERNAL

_PAPER_RESULTS = ("architectures", "own-sets", "artery-vein")


def _cells(*names: str) -> list[dict]:
    return [cell for name in names for cell in load(name)["cells"]]


def _scores(cell: dict, measures: Sequence[str]) -> list[str]:
    return [percent(cell[measure]) for measure in measures]


def from_drive() -> Table:
    cells, sizes = _cells("architectures", "pretrained"), load("sizes")
    header = ["architecture", "parameters", "file", "time an image", "DRIVE AUC", "DRIVE", "CHASE", "STARE", "HRF"]
    notes = [origin(load("architectures"), load("pretrained"), sizes, timed=True)]
    table = Table("", [*header, "targets' mean"], notes=notes)
    for size in sizes["architectures"]:
        found = {cell["target"]: cell for cell in cells if (cell["arch"], cell["source"]) == (size["arch"], "drive")}
        dice = [found[target]["dice"] for target in TARGETS]
        cost = [f"{size['parameters']:,}", f"{size['bytes'] / 1e3:,.0f} kB", f"{size['seconds']:.2f} s"]
        scores = [*_scores(found["drive"], ("auc", "dice")), *map(percent, (*dice, fmean(dice)))]
        table.rows.append([size["arch"], *cost, *scores])
    return table


def _ours(figure: Published, cells: Sequence[dict]) -> dict | None:
    wanted = (figure.arch, figure.source, figure.target, figure.method)
    for cell in (each for each in cells if not each["weights"] and not each["region"]):
        same_protocol = cell["protocol"] == figure.protocol if figure.protocol else "yan" not in cell["protocol"]
        if same_protocol and wanted == (cell["arch"], cell["source"], cell["target"], cell["method"]):
            return cell
    return None


def _row_name(figure: Published) -> tuple[str, str, str]:
    return figure.arch, figure.source, figure.target


def beside_paper(*names: str) -> Table:
    """The rows of these tables that were run, as ours and (the paper's). A note names the rest."""
    results, cells = [*map(load, _PAPER_RESULTS)], _cells(*_PAPER_RESULTS)
    figures = [f for name in names for f in ExperimentFile.read(table_file(name)).published]
    measures = [*dict.fromkeys(measure for figure in figures for measure in figure.scores)]
    table = Table("", ["architecture", "trained on", "tested on", *map(measure_name, measures)], text_columns=3)
    not_run = []
    for row, group in groupby(sorted(figures, key=_row_name), _row_name):
        same = [*group]
        cell, published = _ours(same[0], cells), ChainMap(*(figure.scores for figure in same))
        if cell is None:
            arch, source, target = row
            not_run.append(f"{arch} on {source}" if source == target else f"{arch} from {source} to {target}")
            continue
        texts = {m: f"{percent(cell[m])} ({value:.2f})" for m, value in published.items()}
        table.rows.append([*row, *(texts.get(measure, MISSING) for measure in measures)])
    if not_run:
        table.notes.append(f"Not run on real data: {', '.join(not_run)}.")
    used = [each for each in results if any(_ours(figure, each["cells"]) for figure in figures)]
    table.notes.append(origin(*used))
    return table


def chase_seeds() -> Table:
    result, measures = load("chase-seeds"), ("auc", "dice", "oracle_dice")
    cells = sorted(result["cells"], key=lambda cell: cell["seed"])
    rows = [[f"seed {cell['seed']}", *_scores(cell, measures)] for cell in cells]
    rows.append(["mean", *(percent(fmean(cell[measure] for cell in cells)) for measure in measures)])
    return Table(
        "", ["W-Net on CHASE", "AUC", "Dice", "Dice at the test labels' best threshold"], rows, [origin(result)]
    )


def artery_vein() -> Table:
    result = load("artery-vein")
    measures = ("artery_dice", "vein_dice", "centreline_accuracy", "weighted_f1", "mcc")
    rows = [
        [
            cell["target"] + ", ring" * bool(cell["region"]),
            "Galdran et al.'s weights" if cell["weights"] else "ours",
            cell["method"],
            *_scores(cell, measures),
        ]
        for cell in sorted(result["cells"], key=lambda cell: (cell["target"], cell["region"], not cell["weights"]))
    ]
    notes = [f"Ours trained in {duration(result['training_seconds'])} on one core.", origin(result, timed=True)]
    return Table("", ["tested on", "model", "method", *map(measure_name, measures)], rows, notes, text_columns=3)


def octa() -> Table:
    names, measures = ("octa", "pretrained", "frangi"), ("auc", "dice", "accuracy", "gmean", "kappa", "fdr")
    rows = [
        [cell["method"] if cell["arch"] == EXTERNAL else cell["arch"], *_scores(cell, measures)]
        for cell in _cells(*names)
        if cell["target"] == "rossa"
    ]
    return Table("", ["ROSSA's test split (%)", *map(measure_name, measures)], rows, [origin(*map(load, names))])


def swift_tasks() -> Table:
    result, measures = load("swift-tasks"), ("dice", "artery_dice", "vein_dice", "centreline_accuracy")
    rows = [
        [cell["source"], cell["target"], *(percent(cell.get(each)) for each in measures)] for cell in result["cells"]
    ]
    return Table(
        "", ["swift, trained on", "tested on", *map(measure_name, measures)], rows, [origin(result)], text_columns=2
    )
