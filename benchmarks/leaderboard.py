"""Every method from DRIVE to the seven targets, with `swift` and three seeds, alone and with `rescale`.

python -m benchmarks.leaderboard [METHOD]...

Each method has its own result file, which holds its source-only cells too. Without a name, all are run.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

import typer

from benchmarks.accuracy import rows_of, run_named
from benchmarks.common import save
from benchmarks.splits import SEVEN_TARGETS, catalog
from daseg.analysis.comparison import comparisons
from daseg.core.registry import METHODS
from daseg.methods.links import Link
from daseg.reports.gap_table import gap_table
from daseg.reports.wording import Wording
from daseg.selection.rules import DEFAULT_RULE
from daseg.study.request import Request
from daseg.study.runner import Resources, Runner
from daseg.workspace.records import ORACLE, Cell
from daseg.workspace.store import Store

STUDY = Request(arch="swift", source="drive", targets=SEVEN_TARGETS)
SEEDS = (0, 1, 2)
SWEPT = {
    "adabn": ("share=0.5", "share=0.25"),
    "advent": ("weight=0.00025", "weight=0.004"),
    "cbmt": ("threshold=0.6", "threshold=0.5"),
    "cldice": ("weight=0.05", "weight=0.5"),
    "coral": ("weight=0.1", "weight=10"),
    "cotta": ("rate=0.001, decay=0.99", "rate=0.01, decay=0.9"),
    "dann": ("weight=0.025", "weight=0.4"),
    "fda": ("beta=0.02", "beta=0.09"),
    "grata": ("rate=0.001", "rate=0.01"),
    "meanteacher": ("rate=0.00025", "rate=0.004"),
    "pseudolabel": ("rate=0.00025", "rate=0.004"),
    "randconv": ("probability=0.25", "probability=1"),
    "tent": ("rate=0.00025", "rate=0.004"),
    "vptta": ("rate=0.0125", "rate=0.2"),
}
"""The two settings that compete with each baseline's defaults. They differ in how strongly it acts."""
HEADLINE = ("auto-free", "auto")
"""Their first seed is also scored on the centrelines."""
SEARCHING = ("rescale", *HEADLINE)
"""These choose the scale themselves."""
CONTROLS = {"source-extra": "source-extra", "mixed-batches": "dann(weight=0.0)"}
"""Longer training; and batches that are half the target's, with no loss on that half."""
RANKED = (*SEARCHING, "clutter", "histmatch", *SWEPT, *CONTROLS)


def elected(swept: Sequence[Cell]) -> str:
    """The setting that the default rule selects on the most targets, without labels. A tie goes to the default."""
    votes = Counter[str]()
    for cell in swept:
        votes[cell.method_label] += bool(cell.choice and cell.choice.selected)
    return max(votes, key=lambda label: (votes[label], "(" not in label))


def with_rescale(label: str) -> str:
    """`rescale` comes first, so that the method adapts at its scale, unless the method only trains on the source."""
    name = label.partition("(")[0]
    return f"rescale+{label}" if Link(name, METHODS.load(name)()).adapts else f"{label}+rescale"


def run_method(runner: Runner, method: str) -> None:
    label, swept = CONTROLS.get(method, method), []
    if method in SWEPT:
        request = STUDY.replace(method=[method, *(f"{method}({each})" for each in SWEPT[method])], select=DEFAULT_RULE)
        swept = [cell for cell in run_named(runner, request) if cell.methods]
        label = elected(swept)
    labels = [label] if method in SEARCHING else [label, with_rescale(label)]
    if method in HEADLINE:
        run_named(runner, STUDY.replace(method=labels, measures="cldice"))
    cells = run_named(runner, STUDY.replace(method=labels, seeds=SEEDS))
    save(f"leaderboard/{method}", f"leaderboard {method}", labels=labels, sweep=rows_of(swept), cells=rows_of(cells))


def run_target_trained(runner: Runner) -> None:
    """Those models are scored on the test splits alone, so daseg scores the other rows again on just those images."""
    cells = run_named(runner, STUDY.replace(method="auto", seeds=SEEDS, controls=True))
    (comparison,) = comparisons(cells, runner.store)
    gaps = gap_table(comparison, Wording())
    save(
        f"leaderboard/{ORACLE}",
        f"leaderboard {ORACLE}",
        cells=rows_of([cell for cell in cells if cell.oracle]),
        gaps=[dict(zip(gaps.header, row, strict=True)) for row in gaps.rows],
    )


def main(
    methods: Annotated[list[str] | None, typer.Argument(help=", ".join((*RANKED, ORACLE)))] = None, workers: int = 1
) -> None:
    runner = Runner(catalog(), Store(), Resources(workers=workers))
    for method in methods or (*RANKED, ORACLE):
        if method == ORACLE:
            run_target_trained(runner)
        else:
            run_method(runner, method)


if __name__ == "__main__":
    typer.run(main)
