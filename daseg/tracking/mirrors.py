"""The two places that runs go: the workspace's own database, which gets everything, or a server, which does not."""

import platform
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote

from daseg.analysis.current import Results
from daseg.analysis.stale_measures import without_stale_measures
from daseg.core.files import write_atomically
from daseg.core.hashing import make_key
from daseg.core.progress import say, track
from daseg.tracking.database import artifacts_of, local_database, local_uri, make_ready, receipts_of
from daseg.tracking.experiment import Experiment
from daseg.tracking.runs import SLOT, Run, job_run
from daseg.tracking.sharing import Sharing, pictures_are_wanted
from daseg.tracking.summaries import summary_runs
from daseg.tracking.views import OUR_VIEWS, saved_views
from daseg.workspace.choices import mark_choices, stored_selections
from daseg.workspace.records import Cell, JobRecord
from daseg.workspace.store import Store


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
        self._put(record, job_run(record))

    def _put(self, record: JobRecord, run: Run) -> None:
        receipt = self._receipts / make_key(self._experiment.created, record.key)
        if not receipt.exists() or receipt.read_text() != run.contents:
            run.files = sorted(_folder(self._store, record).iterdir())
            self._experiment.put_job(run)
            receipt.write_text(run.contents)

    def sync(self, of_command: Iterable[JobRecord]) -> None:
        """With nothing to log, MLflow is not even imported."""
        store, last_sync = self._store, self._receipts / "last-sync"
        results = Results.of(store)
        records = [*filter(None, map(store.model_record, store.keys("models"))), *results.cells]
        jobs, summaries = [*map(job_run, records)], summary_runs(results.current)
        views = saved_views(summaries, jobs)
        contents = [*(run.contents for run in jobs + summaries), *views.values()]
        if last_sync.exists() and last_sync.read_text() == self._state(contents):
            return
        for record, run in track([*zip(records, jobs, strict=True)], "logging to MLflow"):
            self._put(record, run)
        self._experiment.put_summaries(summaries, owns=lambda slot: True)
        self._experiment.put_tags(views, OUR_VIEWS)
        write_atomically(last_sync, self._state(contents))

    def _state(self, contents: list[str]) -> str:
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
        run = job_run(self._sharing.record(record))
        if run.contents not in self._sent:
            run.files = self._sharing.files(_folder(self._store, record)) if self._takes_files else []
            self._experiment.put_job(run, with_missing_files=pictures_are_wanted())
            self._sent.add(run.contents)

    def sync(self, of_command: Iterable[JobRecord]) -> None:
        records = [*of_command]
        cells, _ = without_stale_measures([each for each in records if isinstance(each, Cell)], self._store)
        mark_choices(cells, stored_selections(self._store).values())
        for record in track([*(each for each in records if not isinstance(each, Cell)), *cells], "logging to MLflow"):
            self.log(record)
        summaries = summary_runs(map(self._sharing.record, cells), among_others=True)
        for run in summaries:  # another command's summary, of other targets or seeds, keeps its place
            run.tags[SLOT] = make_key(self._workspace, run.tags[SLOT], run.params["targets"], run.params["seeds"])
        self._experiment.put_summaries(summaries, owns={run.tags[SLOT] for run in summaries}.__contains__)


def without_password(text: str) -> str:
    return re.sub(r"://[^/\s]+@", "://", text)


def _folder(store: Store, record: JobRecord) -> Path:
    return store.folder("cells" if isinstance(record, Cell) else "models", record.key)
