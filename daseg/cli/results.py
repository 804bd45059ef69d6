"""Commands that read results."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from daseg.cli import options
from daseg.cli.run import exit_if_failed
from daseg.core.errors import DasegError

Only = Annotated[str | None, Option(help="Keep only these; a comma list.")]


class Format(StrEnum):
    terminal = "terminal"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"


_BY_SUFFIX = {".csv": Format.csv, ".tex": Format.latex} | dict.fromkeys(
    (".md", ".markdown", ".txt", ""), Format.markdown
)


def _format_of(output: Path | None) -> Format:
    if output and output.suffix.lower() not in _BY_SUFFIX:
        raise DasegError(
            f"A table cannot be written as '{output.suffix}'. Name a .csv, .md or .tex file, or give --format."
        )
    return _BY_SUFFIX[output.suffix.lower()] if output else Format.terminal


def compare(
    workspace: options.Workspace = None,
    measure: Annotated[
        str, Option("--measure", "--metric", help="dice, auc, mcc, or any other that was scored.")
    ] = "dice",
    form: Annotated[
        Format | None, Option("--format", help="terminal, markdown, csv or latex. Default: by the output's suffix.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write to this file.")] = None,
    arch: Only = None,
    method: Only = None,
    source: Annotated[str | None, Option(help="Keep only results from this source.")] = None,
    targets: Only = None,
    controls: Annotated[
        bool,
        Option("--controls", help="First run the controls: adabn, source-extra, and a model trained on each target."),
    ] = False,
    data: options.Data = None,
    device: options.Device = "auto",
    workers: options.Workers = 1,
) -> None:
    """Tabulate methods against targets, with intervals and tests."""
    from daseg.analysis.comparison import comparisons
    from daseg.analysis.filters import select
    from daseg.core.files import write_atomically
    from daseg.reports.comparison_tables import tables_of
    from daseg.reports.table import as_csv
    from daseg.workspace.store import Store

    form = form or _format_of(output)
    store = Store(workspace).require()
    cells, added = select(store, arch, method, source, targets), []
    if controls:
        from daseg.study.runner import Runner

        added = Runner.open(data, workspace, device, workers).run_controls(cells)
    studies = comparisons([*{cell.key: cell for cell in cells + added}.values()], store, measure)
    tables = [table for study in studies for table in tables_of(study)]
    if form == Format.terminal and not output:
        for table in tables:
            table.show()
    else:
        pages = (table.latex() if form == Format.latex else table.markdown() for table in tables)
        text = as_csv([row for study in studies for row in study.flat()]) if form == Format.csv else "\n".join(pages)
        write_atomically(output, text) if output else print(text, end="")
    exit_if_failed(added)


def report(
    workspace: options.Workspace = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: report.html in the workspace.")] = None,
    arch: Only = None,
    method: Only = None,
    source: Annotated[str | None, Option(help="Keep only results from this source.")] = None,
    targets: Only = None,
) -> None:
    """Write one self-contained HTML page, and its figures as PDF."""
    from daseg.analysis.filters import select
    from daseg.reports.page import write_report
    from daseg.study.revisit import revisit
    from daseg.workspace.store import Store

    store = Store(workspace).require()
    cells = select(store, arch, method, source, targets)
    print(write_report(cells, store, output or store.root / "report.html", revisit))


def evaluate(
    dataset: Annotated[str, Option(help="The set that was predicted.")],
    predictions: Annotated[
        Path | None, Argument(help="A folder of probability maps or masks, named as the images.")
    ] = None,
    observer: Annotated[str | None, Option(help="Score this observer's labels instead, such as 2nd.")] = None,
    name: Annotated[str | None, Option(help="The row's name. Default: the folder's.")] = None,
    threshold: Annotated[
        float, Option(help="For probability maps: the one fixed on the tool's own training set.")
    ] = 0.5,
    protocol: options.Protocol = None,
    test_split: Annotated[bool, Option("--test-split", help="Score only the set's test split.")] = False,
    all_protocols: Annotated[
        bool, Option("--all-protocols", help="Also show how the way of scoring moves it.")
    ] = False,
    data: options.Data = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Score another tool's predictions, and put them in the same table."""
    from daseg.datasets.catalog import Catalog
    from daseg.reports.every_way_table import every_way_table
    from daseg.reports.run_table import run_tables
    from daseg.study.external import ExternalEvaluation
    from daseg.workspace.store import Store

    evaluation = ExternalEvaluation(
        Catalog(data), Store(workspace), dataset, predictions, observer, name, threshold, protocol, test_split
    )
    cell = evaluation.cell()
    if as_json:
        print(json.dumps([cell.flat()], indent=1))
        return
    for table in run_tables([cell], 1) + (
        [every_way_table(evaluation.all_protocols(), dataset)] if all_protocols else []
    ):
        table.show()
