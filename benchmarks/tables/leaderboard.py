"""Every method on the seven targets."""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.common import load
from benchmarks.leaderboard import CONTROLS, RANKED, SEARCHING, SWEPT
from benchmarks.splits import SEVEN_TARGETS
from benchmarks.tables.cells import SET_NAMES, by_seed, interval_text, mean_text, origin
from daseg.reports.comparison_notes import RECALIBRATED_MARK
from daseg.reports.notation import MISSING, difference
from daseg.reports.table import Table
from daseg.workspace.records import BASELINE, ORACLE

Cells = Sequence[dict]


def _results() -> dict[str, dict]:
    """Their gains are comparable only if they all started from the same three models."""
    results = {method: load(f"leaderboard/{method}") for method in RANKED}
    starts = {(*by_seed(result["cells"], BASELINE, SEVEN_TARGETS),) for result in results.values()}
    if len(starts) > 1:
        raise SystemExit("The leaderboard's results start from different source models. Run them on one machine.")
    return results


def _origin(results: dict[str, dict]) -> str:
    return origin(*(result | {"command": "python -m benchmarks.leaderboard"} for result in results.values()))


def _of(cells: Cells, label: str) -> list[dict]:
    return [cell for cell in cells if cell["label"] == label]


def _means(cells: Cells, targets: Sequence[str], measure: str = "dice") -> list[float]:
    return by_seed(cells, cells[0]["label"], targets, measure)


def _ranking(title: str, reference: Cells, rows: Sequence[Cells], targets: Sequence[str], *notes: str) -> Table:
    """Each row is the cells of one chain."""

    def texts(cells: Cells) -> list[str]:
        collapsed = {cell["target"] for cell in cells if cell["status"] == "collapsed"}
        name = cells[0]["label"] + " ‡" * any(each in cells[0]["label"] for each in CONTROLS.values())
        scores = [mean_text(_means(cells, [each])) + " collapsed" * (each in collapsed) for each in targets]
        gain = MISSING if cells is reference else _gain(_means(cells, targets), _means(reference, targets))
        return [name, *scores, mean_text(_means(cells, targets)), gain, mean_text(_means(cells, targets, "auc"))]

    ranked = sorted(rows, key=lambda cells: -fmean(_means(cells, targets)))
    header = [title, *map(SET_NAMES.get, targets), "mean", "gain", "mean AUC"]
    return Table("", header, [*map(texts, [reference, *ranked])], [*notes])


def _gain(means: Sequence[float], reference: Sequence[float]) -> str:
    gains = [ours - theirs for ours, theirs in zip(means, reference, strict=True)]
    return difference(fmean(means), fmean(reference)) + interval_text(gains)


def alone() -> Table:
    results = _results()
    rows = [_of(result["cells"], result["labels"][0]) for result in results.values()]
    return _ranking("Dice (%)", _of(results["auto"]["cells"], BASELINE), rows, SEVEN_TARGETS, _origin(results))


def with_rescale() -> Table:
    results = _results()
    rows = [_of(result["cells"], result["labels"][1]) for name, result in results.items() if name not in SEARCHING]
    return _ranking("Dice (%)", _of(results["rescale"]["cells"], "rescale"), rows, SEVEN_TARGETS, _origin(results))


def sweeps() -> Table:
    ranked = _results()
    results = {method: result for method, result in ranked.items() if method in SWEPT}

    def text(result: dict, label: str) -> str:
        cells = _of(result["sweep"], label)
        votes = sum(bool(cell["selected"]) for cell in cells)
        return f"{mean_text(_means(cells, SEVEN_TARGETS))} ({votes})" + "*" * (label == result["labels"][0])

    rows = []
    for method, result in results.items():
        default, *others = dict.fromkeys(cell["label"] for cell in result["sweep"])
        named = (f"{label.removeprefix(method).strip('()')}: {text(result, label)}" for label in others)
        rows.append([method, text(result, default), *named])
    unadapted = by_seed(ranked["auto"]["cells"], BASELINE, SEVEN_TARGETS)[:1]
    notes = [
        f"Source-only scores {mean_text(unadapted)}.",
        "In parentheses: the targets on which the rule selected it. *Elected.",
        _origin(results),
    ]
    return Table("", ["mean Dice (%), one seed", "defaults", "second setting", "third setting"], rows, notes)


def target_trained() -> Table:
    result = load(f"leaderboard/{ORACLE}")
    gaps = {(row["method"].removesuffix(RECALIBRATED_MARK), row["target"]): row for row in result["gaps"]}
    lines = {
        BASELINE: (BASELINE, "Dice"),
        "source-only at the best threshold (oracle)": (BASELINE, "best threshold†"),
        "auto": ("auto", "Dice"),
        "trained on the target (oracle)": ("auto", "target-trained†"),
    }
    rows = []
    for name, (method, column) in lines.items():
        texts = [gaps[method, target][column] for target in SEVEN_TARGETS]
        rows.append([name, *texts, f"{fmean(map(float, texts)):.2f}"])
    return Table("", ["Dice (%), test splits", *map(SET_NAMES.get, SEVEN_TARGETS), "mean"], rows, [origin(result)])


def study(name: str, title: str, targets: Sequence[str]) -> Table:
    """Of one experiment file."""
    result = load(name)
    reference, *rows = (_of(result["cells"], each) for each in dict.fromkeys(c["label"] for c in result["cells"]))
    return _ranking(title, reference, rows, targets, origin(result))


def costs() -> Table:
    result = load("speed-methods")
    phases = {"source": "further training on the source", "adapt": "adapting", "score": "predicting and scoring"}
    spent = {cell["method"]: [cell[f"{phase}_seconds"] for phase in phases] for cell in result["cells"]}
    rows = [
        [method, *(f"{each:.1f}" if each else MISSING for each in (*seconds, sum(seconds)))]
        for method, seconds in sorted(spent.items(), key=lambda item: sum(item[1]))
    ]
    return Table("", ["seconds, on CHASE", *phases.values(), "in all"], rows, [origin(result, timed=True)])
