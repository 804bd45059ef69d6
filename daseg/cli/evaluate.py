"""Score predictions that were made elsewhere."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from daseg.cli import options


def evaluate(
    predictions: Annotated[
        Path | None,
        Argument(help="A folder of probability maps or masks, named as the images; or one cell's saved predictions."),
    ] = None,
    dataset: Annotated[
        str | None, Option(help="The set that was predicted, or its path. Saved predictions name their own.")
    ] = None,
    observer: Annotated[str | None, Option(help="Score this observer's labels instead, such as 2nd.")] = None,
    name: Annotated[str | None, Option(help="The row's name. Default: the folder's, or the saved cell's.")] = None,
    threshold: Annotated[
        float | None,
        Option(
            help="For probability maps: the one fixed on the tool's training set. Default: 0.5, or the saved cell's."
        ),
    ] = None,
    protocol: options.Protocol = None,
    test_split: Annotated[bool, Option("--test-split", help="Score only the set's test split.")] = False,
    measures: Annotated[str | None, Option(help="Comma list of further measures, such as cldice,hd95,betti.")] = None,
    settings: options.Set = None,
    all_protocols: Annotated[
        bool, Option("--all-protocols", help="Also show how the way of scoring moves it.")
    ] = False,
    data: options.Data = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Score another tool's predictions, or saved ones, and put them in the same table."""
    from daseg.datasets.catalog import Catalog
    from daseg.reports.every_way_table import every_way_table
    from daseg.reports.run_table import run_tables
    from daseg.study.external import ExternalEvaluation
    from daseg.workspace.store import Store

    evaluation = ExternalEvaluation(
        Catalog(data),
        Store(workspace),
        dataset,
        predictions,
        observer,
        name,
        threshold,
        protocol,
        test_split,
        measures or (),
        settings or (),
    )
    cell = evaluation.cell()
    if as_json:
        print(json.dumps([cell.flat()], indent=1))
        return
    for table in run_tables([cell], 1) + (
        [every_way_table(evaluation.all_protocols(), cell.target)] if all_protocols else []
    ):
        table.show()
