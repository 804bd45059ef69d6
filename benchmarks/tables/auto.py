"""`auto` on the seven targets."""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.common import load
from benchmarks.leaderboard import HEADLINE
from benchmarks.splits import SEVEN_TARGETS
from benchmarks.tables.cells import SET_NAMES, by_seed, mean_text, origin
from daseg.reports.notation import percent
from daseg.reports.table import Table
from daseg.workspace.records import BASELINE

METHODS = (BASELINE, *HEADLINE)
COLUMNS = [*map(SET_NAMES.get, SEVEN_TARGETS), "mean"]


def _row(name: str, values: Sequence[float]) -> list[str]:
    return [name, *map(percent, (*values, fmean(values)))]


def _signed_row(name: str, values: Sequence[float]) -> list[str]:
    return [name, *(f"{100 * value:+.2f}" for value in (*values, fmean(values)))]


def _by_target(cells: Sequence[dict], method: str, measure: str = "dice") -> list[float]:
    return [fmean(by_seed(cells, method, [target], measure)) for target in SEVEN_TARGETS]


def _from_leaderboard() -> tuple[list[dict], str]:
    """The cells of `METHODS`, and their origin."""
    free, whole = (load(f"leaderboard/{method}") for method in HEADLINE)
    return [*free["cells"], *(cell for cell in whole["cells"] if cell["method"] != BASELINE)], origin(free, whole)


def headline() -> Table:
    cells, note = _from_leaderboard()
    rows = [
        [*_row(method, _by_target(cells, method))[:-1], mean_text(by_seed(cells, method, SEVEN_TARGETS), interval=True)]
        for method in METHODS
    ]
    return Table("", ["Dice (%), swift from DRIVE, three seeds", *COLUMNS], rows, [note])


def kinds_of_error() -> Table:
    every_seed, note = _from_leaderboard()
    cells = [cell for cell in every_seed if cell["seed"] == 0]
    names = {"auc": "AUC", "cldice": "clDice", "dice": "Dice", "oracle_dice": "Dice at the best threshold (oracle)"}
    rows = [
        _row(f"{name}, {method}", _by_target(cells, method, key)) for key, name in names.items() for method in METHODS
    ]
    return Table("", ["%, one seed", *COLUMNS], rows, [note])


def parts() -> Table:
    result = load("strokes")
    whole = result["parts"]["auto"]
    rows = [
        _row(name, scores) if name == "auto" else _signed_row(name, [a - b for a, b in zip(scores, whole, strict=True)])
        for name, scores in result["parts"].items()
    ]
    return Table("", ["Dice (%)", *COLUMNS], rows, [origin(result)])


def left_out() -> Table:
    result = load("strokes")
    rows = [
        _row("the defaults", result["parts"]["auto"]),
        _row("chosen on the other six", [each["left_out"] for each in result["targets"]]),
        _row("the best margin and threshold (oracle)", [each["oracle"] for each in result["targets"]]),
    ]
    return Table(
        "", ["Dice (%)", *COLUMNS], rows, [f"The choice is among {result['settings']} settings.", origin(result)]
    )


def guards() -> Table:
    result = load("guards")
    gains = {(each["method"], *each["target"].split("-")): each["gain"] for each in result["comparison"]}
    changes = dict.fromkeys(change for _, _, change in gains)
    rows = [
        _signed_row(f"{change}, {method}", [gains[method, target, change] for target in SEVEN_TARGETS])
        for change in changes
        for method in HEADLINE
    ]
    return Table("", ["gain in Dice (%)", *COLUMNS], rows, [origin(result)])


def elsewhere() -> Table:
    result = load("elsewhere")

    def scores(cell: dict) -> str:
        kinds = f" ({percent(cell['centreline_accuracy'])})" if cell.get("centreline_accuracy") else ""
        return percent(cell["dice"]) + kinds

    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for cell in result["cells"]:
        rows.setdefault((cell["arch"], cell["source"], cell["target"]), {})[cell["method"]] = scores(cell)
    lines = [[*row, *(found.get(method, percent(None)) for method in METHODS)] for row, found in rows.items()]
    notes = ["In parentheses: how often artery and vein are told apart on the centrelines.", origin(result)]
    return Table("", ["Dice (%), one seed", "source", "target", *METHODS], lines, notes, text_columns=3)


def shots() -> Table:
    result = load("shots")

    def dice(**wanted: object) -> list[float]:
        found = {cell["target"]: cell["dice"] for cell in result["cells"] if wanted.items() <= cell.items()}
        return [found[target] for target in SEVEN_TARGETS]

    free, trained = dice(method="auto"), dice(own=True)
    rows = [[*_row(BASELINE, dice(method=BASELINE, own=False)), ""], [*_row("auto", free), ""]]
    for count, name in ((1, "and one label"), (3, "and three labels")):
        closed = (fmean(dice(shots=count)) - fmean(free)) / (fmean(trained) - fmean(free))
        rows.append([*_row(name, dice(shots=count)), f"{closed:.0%}"])
    rows.append([*_row("trained on the target", trained), ""])
    return Table("", ["Dice (%), test splits, one seed", *COLUMNS, "distance closed"], rows, [origin(result)])


def suggest() -> Table:
    result = load("suggest")
    rows = [[*_signed_row(each["rule"], each["gains"]), f"{each['p']:.2f}"] for each in result["rules"]]
    return Table("", ["gain in Dice (%) over a random pick", *COLUMNS, "p"], rows, [origin(result)])
