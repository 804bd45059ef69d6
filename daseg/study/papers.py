"""The papers' tables, which are experiment files that ship with daseg."""

from functools import cache
from pathlib import Path

from daseg.analysis.published import Published
from daseg.core.errors import DasegError, unknown_name
from daseg.core.progress import say
from daseg.datasets.catalog import MissingData
from daseg.study.experiment_file import ExperimentFile
from daseg.study.plan import Plan
from daseg.study.runner import Runner

TABLES = Path(__file__).parent / "tables"


def table_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(TABLES.glob("*.toml"))}


def table_file(name: str) -> Path:
    if name not in table_files():
        raise unknown_name("table", name, table_files())
    return table_files()[name]


@cache
def published_figures() -> tuple[Published, ...]:
    """Table 4 comes first: it is the one that cross-dataset runs stand beside."""
    files = sorted(table_files().values(), key=lambda path: path.stem != "galdran-4")
    return tuple(figure for path in files for figure in ExperimentFile.read(path).published)


def plan_present(runner: Runner, experiment: ExperimentFile) -> list[Plan]:
    """A paper's table needs sets that few users have all of, so a run that lacks one is skipped."""
    plans = []
    for request in experiment.run:
        try:
            plans.append(runner.plan(request))
        except MissingData as error:
            say(f"Skipped. {error}")
    if not plans:
        raise DasegError("None of the sets that this table needs is here. See `daseg data list`.")
    return plans
