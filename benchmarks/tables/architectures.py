"""Architectures and tasks."""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.common import load
from benchmarks.tables.cells import TARGETS, origin
from daseg.reports.notation import measure_name, percent
from daseg.reports.table import Table
from daseg.workspace.records import EXTERNAL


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
    header = ["tested on", "model", "method", *map(measure_name, measures)]
    return Table("", header, rows, [origin(result)], text_columns=3)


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
