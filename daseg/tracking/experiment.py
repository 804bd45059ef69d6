"""daseg's experiment at one tracking address. MLflow is imported only when it is needed, since that takes seconds."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from daseg.core.files import write_atomically
from daseg.core.hashing import make_key
from daseg.core.progress import say
from daseg.tracking.logged import (
    CONTENTS,
    KEY,
    RETIRED,
    WORKSPACE,
    Logged,
    holds,
    is_active,
    is_up_to_date,
    lacks_nothing,
)
from daseg.tracking.runs import CHOICE_TAGS, SLOT, Run

EXPERIMENT = "daseg"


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

    def _logged(self, tags: Mapping[str, str]) -> list[Logged]:
        """Our finished runs with these tags, deleted ones included. One that was left half-written is removed."""
        only = " and ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        ours = [run for run in self._search(only) if KEY in run.data.tags]
        for run in ours:
            if run.info.status != "FINISHED" and self._is_ours(run):
                self._delete(run)
        return [run for run in ours if run.info.status == "FINISHED"]

    def _is_ours(self, run: Logged) -> bool:
        return not self._workspace or run.data.tags.get(WORKSPACE) == self._workspace

    def _stands_for(self, logged: Logged, run: Run) -> bool:
        """Another workspace's run is not ours to bring up to date."""
        return holds(logged, run) and (self._is_ours(logged) or lacks_nothing(logged, run))

    def put_job(self, run: Run, with_missing_files: bool = False) -> None:
        """Log it once, and keep it up to date. A job that was made again, with other scores, gets a new run."""
        logged = self._logged({KEY: run.key})
        same = [each for each in logged if self._stands_for(each, run)]
        earlier = [each for each in logged if not holds(each, run) and is_active(each) and self._is_ours(each)]
        if not same:
            self._write(run, earlier)
        for each in filter(is_active, same):
            if self._is_ours(each) and not is_up_to_date(each, run):
                self._amend(each, run)
            if with_missing_files:
                present = {file.path for file in self._client.list_artifacts(each.info.run_id)}
                self._upload(each.info.run_id, [file for file in run.files if file.name not in present])
        for each in earlier:
            self._retire(each)

    def put_summaries(self, wanted: Sequence[Run], owns: Callable[[str], bool]) -> None:
        """Log those that are missing or out of date, and retire any other in a slot that the caller `owns`."""
        logged = self._logged({"kind": "summary"})
        contents = {run.contents for run in wanted}
        stale = [
            each
            for each in logged
            if is_active(each) and self._is_ours(each) and each.data.tags.get(CONTENTS) not in contents
            if owns(each.data.tags.get(SLOT, "")) or any(holds(each, run) for run in wanted)
        ]
        kept = [each for each in logged if each not in stale]
        for run in wanted:
            if not any(self._stands_for(each, run) for each in kept):
                slot = run.tags[SLOT]
                self._write(run, [each for each in stale if each.data.tags.get(SLOT) == slot or holds(each, run)])
        for each in stale:
            self._retire(each)

    def put_tags(self, tags: Mapping[str, str], prefix: str) -> None:
        """Of the experiment itself, in place of all that start with `prefix`."""
        present = self._client.get_experiment(self._id).tags
        for name in (each for each in present.keys() - tags.keys() if each.startswith(prefix)):
            self._client.delete_experiment_tag(self._id, name)
        for name, value in tags.items() - present.items():
            self._client.set_experiment_tag(self._id, name, value)

    def _write(self, run: Run, predecessors: Iterable[Logged]) -> None:
        """A user's notes and tags pass on from its `predecessors`."""
        tags = {name: value for each in predecessors for name, value in each.data.tags.items()}
        tags = {name: value for name, value in tags.items() if name not in CHOICE_TAGS} | run.tags
        tags |= {KEY: run.key, CONTENTS: run.contents, WORKSPACE: self._workspace, "mlflow.runName": run.name}
        started = _milliseconds((run.finished or time.time()) - run.seconds)
        run_id = self._client.create_run(self._id, started, tags, run.name).info.run_id
        # First, because it reads the run back, which is quick while that is empty.
        self._upload(run_id, run.files)
        self._log(run_id, run.params, {key: [(0, value)] for key, value in run.metrics.items()} | run.curves)
        self._finish(run_id, started, run)

    def _amend(self, logged: Logged, run: Run) -> None:
        """In place, so that links to it hold and its files are not stored twice."""
        client, run_id, data = self._client, logged.info.run_id, logged.data
        if CONTENTS not in data.tags:  # as the first release wrote it
            self._finish(run_id, logged.info.start_time, run)
            if re.search(r", seed \d+$", logged.info.run_name):  # any other name is the user's
                client.update_run(run_id, name=run.name)
        for name in (data.tags.keys() & CHOICE_TAGS) - run.tags.keys():
            client.delete_tag(run_id, name)
        params = {key: value for key, value in run.params.items() if key not in data.params}
        curves = {key: [(0, value)] for key, value in run.metrics.items() if data.metrics.get(key) != value}
        self._log(run_id, params, curves, dict((run.tags | {CONTENTS: run.contents}).items() - data.tags.items()))

    def _log(
        self,
        run_id: str,
        params: Mapping[str, Any],
        curves: Mapping[str, Sequence[tuple[int, float]]],
        tags: Mapping[str, str] | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        now = _milliseconds(time.time())
        self._client.log_batch(
            run_id,
            [Metric(key, value, now, step) for key, curve in curves.items() for step, value in curve],
            [Param(key, str(value)) for key, value in params.items()],
            [RunTag(name, value) for name, value in (tags or {}).items()],
        )

    def _finish(self, run_id: str, started: int, run: Run) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        inputs = [
            DatasetInput(Dataset(name, fingerprint[:8], "daseg", "{}"), [InputTag("mlflow.data.context", role)])
            for name, fingerprint, role in run.data_sets
        ]
        self._client.log_inputs(run_id, inputs)
        self._client.set_terminated(run_id, end_time=started + _milliseconds(run.seconds))

    def _upload(self, run_id: str, files: Iterable[Path]) -> None:
        for file in files:
            self._client.log_artifact(run_id, str(file))

    def _retire(self, run: Logged) -> None:
        """Delete it without its key: unlike a run that a user deleted, it is logged again if it is wanted again."""
        self._client.set_tag(run.info.run_id, KEY, RETIRED)
        self._delete(run)

    def _delete(self, run: Logged) -> None:
        if is_active(run):
            self._client.delete_run(run.info.run_id)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
