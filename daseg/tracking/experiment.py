"""daseg's experiment at one tracking address. Only this module imports MLflow, which takes seconds."""

import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from daseg.core.files import write_atomically
from daseg.core.hashing import make_key
from daseg.core.progress import say
from daseg.tracking.runs import Run

EXPERIMENT = "daseg"
KEY = "daseg.key"
_FIGURES, _WORKSPACE = "daseg.figures", "daseg.workspace"

Logged = Any
"""An `mlflow.entities.Run`."""


def prepare_environment() -> None:
    """MLflow reads these when it is imported."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    # Results are safe in the workspace, so a server that is down should cost seconds, not minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    # A connection that is kept would go on writing to a database that has since been replaced.
    os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")


def open_client(uri: str, upgrade: bool = False) -> Any:
    prepare_environment()
    from mlflow import MlflowClient, db

    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    if upgrade:
        db.commands.main(["upgrade", uri], standalone_mode=False)
    return MlflowClient(uri)


class Experiment:
    def __init__(self, uri: str, artifacts: str | None, notes: Path, workspace: str = "") -> None:
        """`notes` is a folder for what must outlast a kill. `workspace` tells our runs from others' that go there."""
        self._client, self._workspace = open_client(uri), workspace
        found = self._client.get_experiment_by_name(EXPERIMENT)
        tags = {"mlflow.experimentKind": "custom_model_development"}
        found = found or self._client.get_experiment(self._client.create_experiment(EXPERIMENT, artifacts, tags))
        self._id, self.created = found.experiment_id, found.creation_time
        self._restore_if_deleted(found.lifecycle_stage == "deleted", notes / f"deleted-{make_key(self.created)}")

    def _restore_if_deleted(self, deleted: bool, note: Path) -> None:
        """Its name stays taken, so it must come back. MLflow brings every run back with it, which is undone here."""
        if deleted:
            write_atomically(note, "\n".join(run.info.run_id for run in self._search()))
            self._client.restore_experiment(self._id)
            say(f"The deleted MLflow experiment '{EXPERIMENT}' is restored for new runs. Its old ones stay deleted.")
        if note.exists():
            were_deleted = set(note.read_text().split())
            for run in [*self._search()]:
                if run.info.run_id in were_deleted:
                    self._delete(run)
            note.unlink()

    def _search(self, only: str = "") -> Iterator[Logged]:
        from mlflow.entities import ViewType

        token = None
        while True:
            page = self._client.search_runs([self._id], only, ViewType.ALL, 5000, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def logged(self, tags: Mapping[str, str]) -> list[Logged]:
        """Our finished runs with these tags, deleted ones included. One that was left half-written is removed."""
        only = " and ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        ours = [run for run in self._search(only) if KEY in run.data.tags]
        for run in ours:
            if run.info.status != "FINISHED" and self._is_ours(run):
                self._delete(run)
        return [run for run in ours if run.info.status == "FINISHED"]

    def _is_ours(self, run: Logged) -> bool:
        return not self._workspace or run.data.tags.get(_WORKSPACE) == self._workspace

    def put(self, run: Run, with_missing_files: bool = False) -> None:
        """Log it once. A job that was made again, with other figures, takes the place of its earlier run."""
        logged = self.logged({KEY: run.key})
        same = [each for each in logged if holds(each, run)]
        earlier = [each for each in logged if not holds(each, run) and is_active(each) and self._is_ours(each)]
        if not same:
            self.write(run, earlier)
        elif with_missing_files and is_active(same[0]):
            run_id = same[0].info.run_id
            present = {each.path for each in self._client.list_artifacts(run_id)}
            self._upload(run_id, [file for file in run.files if file.name not in present])
        for each in earlier:
            self.retire(each)

    def write(self, run: Run, predecessors: Iterable[Logged]) -> None:
        """A user's notes and tags pass on from its `predecessors`."""
        from mlflow.entities import Metric, Param

        client, now = self._client, int(time.time() * 1000)
        tags = {name: value for each in predecessors for name, value in each.data.tags.items()} | run.tags
        tags |= {KEY: run.key, _FIGURES: run.figures, _WORKSPACE: self._workspace, "mlflow.runName": run.name}
        run_id = client.create_run(self._id, tags=tags, run_name=run.name).info.run_id
        # First, because it reads the run back, which is quick while that is empty.
        self._upload(run_id, run.files)
        points = [(key, 0, value) for key, value in run.metrics.items()]
        points += [(key, step, value) for key, curve in run.curves.items() for step, value in curve]
        client.log_batch(
            run_id,
            [Metric(_safe(key), value, now, step) for key, step, value in points],
            [Param(_safe(key), str(value)) for key, value in run.params.items()],
        )
        client.set_terminated(run_id)

    def _upload(self, run_id: str, files: Iterable[Path]) -> None:
        for file in files:
            self._client.log_artifact(run_id, str(file))

    def retire(self, run: Logged) -> None:
        """Delete it without its key: unlike a run that a user deleted, it is logged again if it is wanted again."""
        self._client.set_tag(run.info.run_id, KEY, "superseded")
        self._delete(run)

    def _delete(self, run: Logged) -> None:
        if is_active(run):
            self._client.delete_run(run.info.run_id)


def holds(logged: Logged, run: Run) -> bool:
    """The first release noted no figures, and never made a whole job again."""
    tags = logged.data.tags
    return bool(tags[KEY] == run.key and tags.get(_FIGURES, run.figures) == run.figures)


def is_active(run: Logged) -> bool:
    return bool(run.info.lifecycle_stage == "active")


def _safe(key: str) -> str:
    return re.sub(r"[^\w./ -]", "_", key)
