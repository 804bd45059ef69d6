"""Keep MLflow in step with the workspace. Each run is tagged with its key, so what is missing is logged once."""

import logging
import os
import platform
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daseg.analysis.trials import Grid, grids
from daseg.core.errors import describe
from daseg.core.files import write_atomically
from daseg.core.hashing import make_key
from daseg.core.progress import say, track
from daseg.tracking.runs import Run, job_run, summary_run
from daseg.tracking.server import local_artifacts, local_database, local_uri, prepare_environment
from daseg.workspace.records import JobRecord
from daseg.workspace.store import Store

EXPERIMENT = "daseg"
_KEY, _SLOT, _WORKSPACE = "daseg.key", "daseg.slot", "daseg.workspace"


class Tracker:
    """Used by the parent process only. A tracking fault is reported once, and never stops a run."""

    def __init__(self, store: Store, uri: str | None = None) -> None:
        self.store = store
        self.uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or local_uri(store)
        self._workspace = make_key(platform.node(), str(store.root))
        self._client: Any = None
        self._experiment, self._experiment_created = "", 0
        self._broken = False
        self._receipts = local_database(store).with_name("logged")
        self._last_sync = self._receipts / "last-sync"

    def log_job(self, kind: str, key: str) -> None:
        """As soon as one job is done."""
        record = self.store.cell(key) if kind == "cells" else self.store.model_record(key)
        if record and not self._broken:
            with self._guarded():
                self._connect()
                if not self._receipt(key).exists():
                    self._log_record(record)

    def _receipt(self, key: str) -> Path:
        """Says that a job is logged, without a search of all runs."""
        return self._receipts / make_key(self.uri, self._experiment_created, key)

    def sync(self) -> None:
        """Log everything in the workspace that is not logged yet."""
        if self._broken or self._is_in_step():
            return
        with self._guarded():
            jobs = self._jobs()  # first: one that another process commits meanwhile must not count as logged
            self._connect()
            cells = self.store.cells()
            models = [model for key in self.store.keys("models") if (model := self.store.model_record(key))]
            unsure = [each for each in (*models, *cells) if not self._receipt(each.key).exists()]
            # A run can lack only its receipt, if the process died between the two.
            logged = self._logged() if unsure else {}
            for record in track(unsure, "logging to MLflow"):
                if record.key in logged:
                    self._receipt(record.key).touch()
                else:
                    self._log_record(record)
            summaries = self._logged("tags.kind = 'summary'")
            for grid in grids(cells):
                for method in grid.trials:
                    self._log_summary(grid, method, summaries)
            write_atomically(self._last_sync, self._state(jobs))

    def _is_in_step(self) -> bool:
        """Known without importing MLflow, which takes seconds. Any database but the workspace's own must be asked."""
        try:
            return self.uri == local_uri(self.store) and self._last_sync.read_text() == self._state(self._jobs())
        except (OSError, ValueError):
            return False

    def _jobs(self) -> list[str]:
        return self.store.keys("models") + self.store.keys("cells")

    def _state(self, jobs: list[str]) -> str:
        """Changes with the jobs, and with any write to the database, such as a user's in MLflow's pages."""
        database = local_database(self.store)
        files = [path.stat() for path in sorted(database.parent.glob(f"{database.name}*"))]
        return make_key(self.uri, jobs, [(file.st_mtime_ns, file.st_size) for file in files])

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self.store.lock("mlflow"):
                yield
        except Exception as error:  # MLflow passes on its database's, network's and storage's own
            self._broken = True
            cause = re.sub(r"://[^/@\s]+@", "://", describe(error))[:200]
            say(f"Not logged to MLflow ({cause}). The results are in the workspace, and the next run will log them.")

    def _connect(self) -> None:
        if self._experiment:
            return
        prepare_environment()
        from mlflow import MlflowClient

        for name in ("mlflow", "alembic", "urllib3"):
            logging.getLogger(name).setLevel(logging.ERROR)
        self._receipts.mkdir(parents=True, exist_ok=True)
        self._client = MlflowClient(self.uri)
        found = self._client.get_experiment_by_name(EXPERIMENT)
        if found and found.lifecycle_stage == "deleted":
            self._client.restore_experiment(found.experiment_id)
        # A server stores artifacts itself; a database would put them under the current folder.
        artifacts = None if self.uri.startswith(("http", "databricks")) else local_artifacts(self.store)
        tags = {"mlflow.experimentKind": "custom_model_development"}
        found = found or self._client.get_experiment(self._client.create_experiment(EXPERIMENT, artifacts, tags))
        self._experiment, self._experiment_created = found.experiment_id, found.creation_time

    def _logged(self, only: str = "") -> dict[str, Any]:
        """Finished runs by key, deleted ones included. One that this workspace left half-written is removed."""
        from mlflow.entities import ViewType

        runs, token = {}, None
        while True:
            page = self._client.search_runs([self._experiment], only, ViewType.ALL, 5000, page_token=token)
            for run in (each for each in page if _KEY in each.data.tags):
                if run.info.status == "FINISHED":
                    runs[run.data.tags[_KEY]] = run
                elif run.info.lifecycle_stage == "active" and run.data.tags.get(_WORKSPACE) == self._workspace:
                    self._client.delete_run(run.info.run_id)
            if not (token := page.token):
                return runs

    def _log_record(self, record: JobRecord) -> None:
        self._write(job_run(record, self.store), {_KEY: record.key})
        self._receipt(record.key).touch()

    def _log_summary(self, grid: Grid, method: str, logged: Mapping[str, Any]) -> None:
        """A summary takes the place of the one that had fewer cells."""
        key = make_key(
            grid.study.identity, sorted(cell.key for trial in grid.trials_of(method) for cell in trial.cells)
        )
        if key in logged:
            return
        slot = make_key(self._workspace, grid.study.identity, method)
        self._write(summary_run(grid, method), {_KEY: key, _SLOT: slot})
        for run in logged.values():
            if run.data.tags.get(_SLOT) == slot and run.info.lifecycle_stage == "active":
                self._client.delete_run(run.info.run_id)

    def _write(self, run: Run, marks: Mapping[str, str]) -> None:
        from mlflow.entities import Metric, Param

        client, now = self._client, int(time.time() * 1000)
        tags = {_WORKSPACE: self._workspace, **marks, **run.tags}
        run_id = client.create_run(self._experiment, tags=tags, run_name=run.name).info.run_id
        # First, because it reads the run back, which is quick while that is empty.
        if run.artifacts:
            client.log_artifacts(run_id, str(run.artifacts))
        points = [(key, 0, value) for key, value in run.metrics.items()]
        points += [(key, step, value) for key, curve in run.curves.items() for step, value in curve]
        client.log_batch(
            run_id,
            [Metric(_safe(key), value, now, step) for key, step, value in points],
            [Param(_safe(key), str(value)) for key, value in run.params.items()],
        )
        client.set_terminated(run_id)


def _safe(key: str) -> str:
    return re.sub(r"[^\w./ -]", "_", key)
