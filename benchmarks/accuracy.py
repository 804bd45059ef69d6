"""Run an experiment file from `experiments/`, and record every cell and the comparison.

python -m benchmarks.accuracy wnet --workers 2
"""

from collections.abc import Sequence
from pathlib import Path

import typer

from benchmarks.common import row_of, save
from benchmarks.splits import catalog
from daseg.analysis.comparison import comparisons
from daseg.inference.model import Model
from daseg.reports.comparison_tables import tables_of
from daseg.study.experiment_file import ExperimentFile
from daseg.study.jobs import with_parents
from daseg.study.local import run_here
from daseg.study.request import Request
from daseg.study.runner import Resources, Runner
from daseg.workspace.records import Cell
from daseg.workspace.store import MODEL_FILE, Store

EXPERIMENTS = Path(__file__).parent / "experiments"


def rows_of(cells: Sequence[Cell]) -> list[dict]:
    if failed := [cell.error for cell in cells if cell.error]:
        raise SystemExit(f"Nothing recorded: {failed[0]}")
    return [row_of(cell.flat()) | {"label": cell.method_label, "threads": cell.provenance.threads} for cell in cells]


def record(name: str, command: str, cells: Sequence[Cell], store: Store, **more: object) -> None:
    cells = [*{cell.key: cell for cell in cells}.values()]
    rows, studies = rows_of(cells), comparisons(cells, store)
    for table in (table for study in studies for table in tables_of(study)):
        table.show()
    save(name, command, cells=rows, comparison=[row for study in studies for row in study.flat()], **more)


def run_named(runner: Runner, request: Request) -> list[Cell]:
    """Only the targets that the request names: the source's own row would add a third to the time."""
    return runner.run(runner.plan(request.replace(own=False)))


def trained(request: Request) -> Model:
    """The model that the request's last cell starts from, with no cell scored."""
    runner = Runner(catalog(), Store())
    plan = runner.plan(request)
    model = plan.cells[-1].parent
    for _, error in run_here(plan, with_parents([model]), runner.store.create(), "auto"):
        if error:
            raise SystemExit(error)
    return Model.load(runner.store.folder("models", model.key) / MODEL_FILE)


def main(name: str, workers: int = 1) -> None:
    runner = Runner(catalog(), Store(), Resources(workers=workers))
    requests = ExperimentFile.read(EXPERIMENTS / f"{name}.toml").run
    record(
        name, f"accuracy {name}", [cell for request in requests for cell in run_named(runner, request)], runner.store
    )


if __name__ == "__main__":
    typer.run(main)
