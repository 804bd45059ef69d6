"""The two places that runs go: the workspace's own database, which gets everything, or a server, which does not."""

import platform
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote

from daseg.analysis.arrangement import grids
from daseg.analysis.current import Results
from daseg.analysis.grid import Grid
from daseg.core.files import write_atomically
from daseg.core.hashing import make_key
from daseg.core.progress import say, track
from daseg.tracking.database import artifacts_of, local_database, local_uri, make_ready, receipts_of
from daseg.tracking.experiment import Experiment, holds, is_active
from daseg.tracking.runs import Run, job_run, summary_run
from daseg.tracking.sharing import Sharing, pictures_are_wanted
from daseg.workspace.records import Cell, JobRecord
from daseg.workspace.store import Store

_SLOT = "daseg.slot"
"""A summary takes the place of the one with the same slot."""


class OwnMirror:
    """Every job of the workspace, with all its files, and summaries of the current results."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, local_database(store)
        self._receipts = receipts_of(self._database)

    @cached_property
    def _experiment(self) -> Experiment:
        make_ready(self._database)
        self._receipts.mkdir(exist_ok=True)
        return Experiment(local_uri(self._store), artifacts_of(self._database), self._receipts)

    def log(self, record: JobRecord) -> None:
        run, receipt = job_run(record), self._receipts / make_key(self._experiment.created, record.key)
        if not receipt.exists() or receipt.read_text() != run.figures:
            run.files = sorted(_folder(self._store, record).iterdir())
            self._experiment.put(run)
            receipt.write_text(run.figures)

    def sync(self, of_command: Iterable[JobRecord]) -> None:
        """With nothing to log, MLflow is not even imported."""
        store, last_sync = self._store, self._receipts / "last-sync"
        results = Results.of(store)
        records = [*filter(None, map(store.model_record, store.keys("models"))), *results.cells]
        summaries = _summaries(grids(results.current), lambda grid, method, run: make_key(grid.study.title, method))
        contents = [(run.key, run.figures) for run in (*map(job_run, records), *summaries)]
        if last_sync.exists() and last_sync.read_text() == self._state(contents):
            return
        for record in track(records, "logging to MLflow"):
            self.log(record)
        _replace_summaries(self._experiment, summaries, lambda slot: True)
        write_atomically(last_sync, self._state(contents))

    def _state(self, contents: list[tuple[str, str]]) -> str:
        """Changes too with any write to the database, such as a user's in MLflow's pages."""
        files = [path.stat() for path in sorted(self._database.parent.glob(f"{self._database.name}*"))]
        stamps = [(file.st_mtime_ns, file.st_size) for file in files]
        return make_key(local_uri(self._store), version("mlflow"), contents, stamps)


class SharedMirror:
    """One command's jobs, and only what `Sharing` lets go of them."""

    def __init__(self, store: Store, uri: str, file_names: Collection[str]) -> None:
        self._store, self._uri = store, uri
        self._workspace = make_key(platform.node(), str(store.root))
        self._sharing = Sharing(str(store.root), file_names)
        self._sent: set[str] = set()
        # A database that is reached directly has no place for files, unless it is one itself.
        self._takes_files = not uri.startswith(("postgresql", "mysql", "mssql"))

    @cached_property
    def _experiment(self) -> Experiment:
        # A server has a place of its own. A database would note the current folder.
        artifacts = None if self._takes_files else "mlflow-artifacts:/daseg"
        if self._uri.startswith("sqlite:///"):
            database = Path(unquote(self._uri.removeprefix("sqlite:///").partition("?")[0]))
            artifacts = database.resolve().with_name("daseg-artifacts").as_uri()
        experiment = Experiment(self._uri, artifacts, receipts_of(local_database(self._store)), self._workspace)
        say(f"This command's runs go to {without_password(self._uri)}, since MLFLOW_TRACKING_URI is set.")
        return experiment

    def log(self, record: JobRecord) -> None:
        if record.key not in self._sent:
            run = job_run(self._sharing.record(record))
            run.files = self._sharing.files(_folder(self._store, record)) if self._takes_files else []
            self._experiment.put(run, with_missing_files=pictures_are_wanted())
            self._sent.add(record.key)

    def sync(self, of_command: Iterable[JobRecord]) -> None:
        records = [*of_command]
        for record in track(records, "logging to MLflow"):
            self.log(record)

        def slot(grid: Grid, method: str, run: Run) -> str:
            return make_key(self._workspace, grid.study.title, method, run.params["targets"], run.params["seeds"])

        summaries = _summaries(grids(self._sharing.record(each) for each in records if isinstance(each, Cell)), slot)
        slots = {run.tags[_SLOT] for run in summaries}
        _replace_summaries(self._experiment, summaries, slots.__contains__)


def without_password(text: str) -> str:
    return re.sub(r"://[^/\s]+@", "://", text)


def _folder(store: Store, record: JobRecord) -> Path:
    return store.folder("cells" if isinstance(record, Cell) else "models", record.key)


def _summaries(studies: Iterable[Grid], slot: Callable[[Grid, str, Run], str]) -> list[Run]:
    runs = []
    for grid in studies:
        for method in grid.trials:
            runs.append(run := summary_run(grid, method))
            run.tags[_SLOT] = slot(grid, method, run)
    return runs


def _replace_summaries(experiment: Experiment, wanted: Sequence[Run], owns: Callable[[str], bool]) -> None:
    """Log those that are missing, and retire any other whose slot this mirror `owns`."""
    logged = experiment.logged({"kind": "summary"})
    ours = [each for each in logged if is_active(each) and _SLOT in each.data.tags and owns(each.data.tags[_SLOT])]
    stale = [each for each in ours if not any(holds(each, run) for run in wanted)]
    for run in wanted:
        if not any(holds(each, run) for each in logged):
            experiment.write(run, [each for each in stale if each.data.tags[_SLOT] == run.tags[_SLOT]])
    for each in stale:
        experiment.retire(each)
