"""The docs' tables, from the result files."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from benchmarks.common import load
from daseg.reports.comparison import ALPHA
from daseg.reports.statistics import half_interval
from daseg.reports.table import MISSING, Table, duration, measure_name, percent
from daseg.reproduce import published_figures
from daseg.training.recipes import Fast, Paper

TARGETS = ("chase", "stare", "hrf")
BASELINE = "source-only"


def origin(result: dict, timed: bool = False) -> str:
    machine = result["machine"]
    cpu = f"{machine['logical_cores']} logical cores of an {machine['cpu']}"
    hardware = f" on an {machine['gpu']}" if machine["gpu"] else f" on {cpu} with {machine['kernel'] or 'no kernel'}"
    return f"From: {result['command']}{hardware if timed or machine['gpu'] else ''}."


def by_seed(cells: Sequence[dict], method: str, targets: Sequence[str], measure: str = "dice") -> list[float]:
    """For each seed, the mean over `targets`."""
    found = [cell for cell in cells if cell.get("label", cell["method"]) == method and cell["target"] in targets]
    return [
        fmean(cell[measure] for cell in found if cell["seed"] == seed)
        for seed in sorted({cell["seed"] for cell in found})
    ]


def mean_text(values: Sequence[float], interval: bool = False) -> str:
    half = half_interval(values) if interval else None
    return percent(fmean(values)) + (f" ±{percent(half)}" if half is not None else "") if values else MISSING


def paper_row(method: str, measure: str = "dice") -> list[str]:
    scores = {
        f.target: f.scores
        for f in reversed(published_figures())
        if (f.arch, f.source, f.method) == ("wnet", "drive", method)
    }
    values = [scores[target][measure] for target in TARGETS]
    return [
        f"Galdran et al., {method}",
        *(f"{value:.2f}" for value in (*values, fmean(values), scores["drive"][measure])),
    ]


def headline(measure: str = "dice") -> Table:
    cells = load("leaderboard")["cells"]
    rows = [paper_row(method, measure) for method in (BASELINE, "pseudolabel")]
    for method in (BASELINE, "pseudolabel", "auto-free"):
        columns = [*([target] for target in TARGETS), TARGETS, ["drive"]]
        rows.append(
            [
                f"daseg, {method}",
                *(mean_text(by_seed(cells, method, each, measure), each == TARGETS) for each in columns),
            ]
        )
    return Table(
        "", [f"{measure_name(measure)} (%), W-Net from DRIVE", "CHASE", "STARE", "HRF", "mean", "DRIVE test"], rows
    )


def comparison(name: str, cost: bool = False) -> Table:
    result = load(name)
    records = [each for each in result["comparison"] if not each["own"]]
    columns = [*dict.fromkeys((each["source"], each["target"]) for each in records)]
    one_source = len({source for source, _ in columns}) == 1
    header = [
        "method",
        *(target if one_source else f"{source} to {target}" for source, target in columns),
        "mean",
        "seeds",
    ]
    table = Table("", header + ["cost"] * cost, notes=[origin(result)])
    for method in dict.fromkeys(each["method"] for each in records):
        found = {(each["source"], each["target"]): each for each in records if each["method"] == method}
        row = [found[column] for column in columns]
        seconds = [duration(row[0]["seconds"]) if method != BASELINE else MISSING] * cost
        table.rows.append(
            [
                method,
                *map(_estimate, row),
                percent(fmean(each["value"] for each in row)),
                str(row[0]["seeds"]),
                *seconds,
            ]
        )
    return table


def _estimate(record: dict) -> str:
    star = "*" if record["p"] is not None and record["p"] < ALPHA else ""
    gain = "" if record["gain"] is None else f" ({percent(record['gain'], signed=True)}{star})"
    return percent(record["value"]) + gain + ("" if record["status"] == "ok" else f" {record['status']}")


def first_command() -> Table:
    result, columns = load("headline"), [*([target] for target in TARGETS), TARGETS, ["drive"]]
    rows = [
        [method, *(mean_text(by_seed(result["cells"], method, each)) for each in columns)]
        for method in (BASELINE, "pseudolabel")
    ]
    note = (
        f"It took {duration(result['seconds'])}, of which training {duration(result['training_seconds'])}, and at most "
        f"{result['peak_megabytes'] / 1024:.1f} GB; run again, {duration(result['cached_seconds'])}."
    )
    return Table(
        "",
        ["Dice (%), seed 0", "CHASE", "STARE", "HRF", "mean", "DRIVE test"],
        rows,
        [note, origin(result, timed=True)],
    )


def gap() -> Table:
    cells = load("leaderboard")["cells"]
    measures = {"at the source's threshold": "dice", "at the best threshold (oracle)": "oracle_dice"}
    rows = [
        [f"{method}, {name}", *(mean_text(by_seed(cells, method, [target], measure)) for target in TARGETS)]
        for method in (BASELINE, "auto-free")
        for name, measure in measures.items()
    ]
    return Table("", ["Dice (%), three seeds", "CHASE", "STARE", "HRF"], rows)


def speed() -> Table:
    result = load("speed")
    cases = {(row["case"], row["way"]): row for row in result["cases"]}
    names = {
        "paper_step": "a training step of the paper recipe",
        "fast_step": "a training step of the fast recipe",
        "predict": "predicting a DRIVE image with four flips",
        "score": "scoring an HRF image",
    }

    def text(row: dict | None) -> str:
        if row is None:
            return MISSING
        ratio = row.get("speedup") if row["way"] != "baseline" else None
        return f"{row['seconds']['median']:.3f} s" + (
            f", {ratio['median']:.1f}× ({ratio['least']:.1f} to {ratio['most']:.1f})" if ratio else ""
        )

    ways = ("baseline", "daseg", "portable", "onnxruntime")
    rows = [[name, *(text(cases.get((case, way))) for way in ways)] for case, name in names.items()]
    plain, trained = (
        Paper().steps * cases["paper_step", "baseline"]["seconds"]["median"],
        load("headline")["training_seconds"],
    )
    portable = Fast().steps * cases["fast_step", "portable"]["seconds"]["median"]
    memory, starts = result["scoring_megabytes"], result["start_seconds"]
    notes = [
        f"Medians of {result['rounds']} rounds, with the range of the ratio.",
        f"The baseline's {Paper().steps:,} steps would take {duration(plain)}.",
        f"The whole fast recipe took {duration(trained)}, "
        f"{plain / trained:.0f}× sooner. On the portable path its steps would take {duration(portable)}.",
        f"Dice on the three timed images: {percent(cases['predict', 'baseline']['dice'])} for the baseline, "
        f"{percent(cases['predict', 'daseg']['dice'])} for daseg.",
        f"Scoring 45 and 450 images peaks at {memory['45']:.0f} and {memory['450']:.0f} MB.",
        f"daseg --help takes {starts['--help']['median']:.2f} s,",
        f"and daseg data list {starts['data list']['median']:.2f} s.",
        origin(result, timed=True),
    ]
    return Table("", ["", "baseline", "daseg", "portable", "ONNX Runtime"], rows, notes)


def ranking() -> Table:
    result = load("clinic-accuracy")
    rows = [
        [each["set"], str(each["images"]), f"{each['spearman']:.2f}", f"{each['caught']} of {each['worst_fifth']}"]
        for each in (*result["sets"], result["together"] | {"set": "together"})
    ]
    return Table("", ["set", "images", "Spearman's ρ", "worst fifth found in the first fifth"], rows, [origin(result)])


def default_model() -> Table:
    result = load("clinic-accuracy")
    rows = [[each["set"], str(each["images"]), percent(each["dice"]), str(each["flagged"])] for each in result["sets"]]
    return Table("", ["test split", "images", "Dice (%)", "flagged as no retina"], rows, [origin(result)])


def clinic_speed() -> Table:
    result, memory = load("clinic-speed"), load("clinic-memory")
    rows = [
        [
            "a 3504×2336 photograph, read to written",
            f"{result['hrf_seconds']:.2f} s",
            f"{result['hrf_megabytes']:.0f} MB",
        ],
        ["starting the command", f"{result['start_seconds']:.1f} s", MISSING],
        [
            "a 100-megapixel photograph, with the start",
            f"{result['huge_seconds']:.0f} s",
            f"{result['huge_megabytes']:.0f} MB",
        ],
        *(
            [f"{int(count):,} small photographs", MISSING, f"{megabytes:.0f} MB"]
            for count, megabytes in memory["megabytes"].items()
        ),
        ["daseg adapt on HRF", duration(result["adapt_seconds"]), MISSING],
        ["daseg demo", duration(result["demo_seconds"]), MISSING],
    ]
    return Table("", ["", "time", "peak memory"], rows, [origin(result, timed=True), origin(memory)])


TABLES: dict[str, Callable[[], Table]] = {
    "headline": headline,
    "headline-auc": partial(headline, "auc"),
    "first-command": first_command,
    "leaderboard": partial(comparison, "leaderboard", cost=True),
    **{name: partial(comparison, name) for name in ("ablation", "guards", "directions")},
    "gap": gap,
    "speed": speed,
    "ranking": ranking,
    "default-model": default_model,
    "clinic-speed": clinic_speed,
}
