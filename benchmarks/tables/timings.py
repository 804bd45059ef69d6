"""Speed, on one machine and at scale."""

from benchmarks.common import load
from benchmarks.tables.cells import origin
from daseg.reports.table import MISSING, Table, duration, percent
from daseg.training.recipes import Fast, Paper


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


def scale() -> Table:
    result = load("scale")
    rows = [
        [
            f"{study['cells']:,}",
            *(f"{study[name]:.1f} s" for name in ("plan", "resume", "compare")),
            f"{1000 * study['log'] / study['cells']:.0f} ms",
        ]
        for study in result["studies"]
    ]
    header = ["cells", "run --dry-run", "run, with all done", "compare", "logging a cell"]
    return Table("", header, rows, [origin(result, timed=True)])
