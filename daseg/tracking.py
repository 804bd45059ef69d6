"""MLflow mirrors the workspace: one run per source model and per cell, and a summary per method.

Each run is tagged with its job's key, so whatever is missing can be logged later, once.
"""

import logging
import os
import platform
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

from daseg.errors import describe
from daseg.hashing import make_key
from daseg.progress import say, track
from daseg.reports.trials import Grid, grids
from daseg.results import Cell, Record
from daseg.store import Store

EXPERIMENT = "daseg"
LOOPBACK = "127.0.0.1"
RUNS_PAGE = "#/experiments/1/runs"
"""In a workspace's own database, ours is the first experiment after MLflow's default."""
_KEY, _SLOT, _WORKSPACE = "daseg.key", "daseg.slot", "daseg.workspace"


def _prepare_environment() -> None:
    """MLflow reads these when it is imported."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    # Results are safe in the workspace, so a server that is down should cost seconds, not minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")


def local_uri(store: Store) -> str:
    return f"sqlite:///{(store.root / 'mlflow' / 'mlflow.db').as_posix()}"


def ui_command(store: Store, port: int) -> tuple[list[str], dict[str, str]]:
    """The command that serves this workspace's runs on loopback, and its environment."""
    _prepare_environment()
    (store.root / "mlflow").mkdir(exist_ok=True)
    server = [
        "server",
        "--backend-store-uri",
        local_uri(store),
        "--host",
        LOOPBACK,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    artifacts = ["--artifacts-destination", (store.root / "mlflow" / "artifacts").as_uri()]
    return [sys.executable, "-m", "mlflow", *server, *artifacts], os.environ | {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"
    }


class Tracker:
    """Used by the parent process only. A tracking fault is reported once, and never stops a run."""

    def __init__(self, store: Store, uri: str | None = None) -> None:
        self.store = store
        self.uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or local_uri(store)
        self._workspace = make_key(platform.node(), str(store.root))
        self._client: Any = None
        self._experiment = ""
        self._broken = False

    def log_job(self, kind: str, key: str) -> None:
        """As soon as one job is done."""
        record = self.store.cell(key) if kind == "cells" else self.store.model_record(key)
        if record and not self._broken:
            with self._guarded():
                self._connect()
                if not self._receipt(key).exists():
                    self._log_record(record)

    def _receipt(self, key: str) -> Path:
        """Tells a second command on this workspace that a job is logged, without a search for each."""
        return self.store.root / "mlflow" / "logged" / make_key(self.uri, key)

    def sync(self) -> None:
        """Log everything in the workspace that is not logged yet."""
        if self._broken:
            return
        with self._guarded():
            self._connect()
            logged, cells = self._logged(), self.store.cells()
            models = [record for key in self.store.keys("models") if (record := self.store.model_record(key))]
            for missing in track([each for each in (*models, *cells) if each.key not in logged], "logging to MLflow"):
                self._log_record(missing)
            for grid in grids(cells):
                for method in grid.trials:
                    self._log_summary(grid, method, logged)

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
        _prepare_environment()
        from mlflow import MlflowClient

        for name in ("mlflow", "alembic", "urllib3"):
            logging.getLogger(name).setLevel(logging.ERROR)
        folder = self.store.root / "mlflow"
        (folder / "logged").mkdir(parents=True, exist_ok=True)
        self._client = MlflowClient(self.uri)
        found = self._client.get_experiment_by_name(EXPERIMENT)
        if found and found.lifecycle_stage == "deleted":
            self._client.restore_experiment(found.experiment_id)
        # A server stores artifacts itself; a database would put them under the current folder.
        artifacts = None if self.uri.startswith(("http", "databricks")) else (folder / "artifacts").as_uri()
        tags = {"mlflow.experimentKind": "custom_model_development"}
        self._experiment = found.experiment_id if found else self._client.create_experiment(EXPERIMENT, artifacts, tags)

    def _logged(self) -> dict[str, Any]:
        """Finished runs by key, deleted ones included. One that this workspace left half-written is removed."""
        from mlflow.entities import ViewType

        runs, token = {}, None
        while True:
            page = self._client.search_runs([self._experiment], "", ViewType.ALL, 5000, page_token=token)
            for run in (each for each in page if _KEY in each.data.tags):
                if run.info.status == "FINISHED":
                    runs[run.data.tags[_KEY]] = run
                elif run.info.lifecycle_stage == "active" and run.data.tags.get(_WORKSPACE) == self._workspace:
                    self._client.delete_run(run.info.run_id)
            if not (token := page.token):
                return runs

    def _log_record(self, record: Record) -> None:
        params = _study_params(record) | {"seed": record.seed, "fold": record.fold, "threshold": record.threshold}
        metrics = {f"{phase}_seconds": seconds for phase, seconds in record.seconds.items()}
        tags = {_KEY: record.key, "source_data": record.study.source_data, "kind": "source model"}
        name, folder = (
            f"{record.study.architecture.name} on {record.study.source}",
            self.store.folder("models", record.key),
        )
        if record.provenance:
            tags |= {"command": record.provenance.command, "device": record.provenance.device}
            tags |= {f"version.{package}": version for package, version in record.provenance.versions.items()}
        if isinstance(record, Cell):
            params |= {"target": record.target}
            metrics |= {key: value for key, value in record.scores.items() if value is not None}
            metrics |= record.alarms.model_dump() if record.alarms else {}
            tags |= {
                "kind": "cell",
                "target_data": record.target_data,
                "status": record.status,
                "oracle": str(record.oracle),
            }
            name, folder = record.target, self.store.folder("cells", record.key)
        self._write(f"{record.method_label}: {name}, seed {record.seed}", params, metrics, tags, record.curves, folder)
        self._receipt(record.key).touch()

    def _log_summary(self, grid: Grid, method: str, logged: Mapping[str, Any]) -> None:
        trials = {target: [*by_seed.values()] for target, by_seed in grid.trials[method].items()}
        key = make_key(
            grid.study.identity, sorted(cell.key for each in trials.values() for t in each for cell in t.cells)
        )
        if key in logged:
            return
        metrics: dict[str, float] = {}
        for measure in ("dice", "auc", "mcc"):
            scores = {
                target: [v for trial in each if (v := trial.score(measure)) is not None]
                for target, each in trials.items()
            }
            means = {target: fmean(values) for target, values in scores.items() if values}
            metrics |= {f"{measure}/{target}": value for target, value in means.items()}
            if others := [value for target, value in means.items() if target not in grid.own]:
                metrics[f"mean_{measure}"] = fmean(others)
        slot, sample = make_key(self._workspace, grid.study.identity, method), grid.sample(method)
        seeds = sorted({trial.first.seed for each in trials.values() for trial in each})
        params = _study_params(sample) | {"seeds": seeds, "targets": ",".join(sorted(trials.keys() - grid.own))}
        collapsed = any(trial.status == "collapsed" for each in trials.values() for trial in each)
        tags = {
            _KEY: key,
            _SLOT: slot,
            "kind": "summary",
            "status": "collapsed" if collapsed else "ok",
            "oracle": str(sample.oracle),
        }
        self._write(
            f"{method}: summary, {grid.study.architecture.name} from {grid.study.source}", params, metrics, tags
        )
        for run in logged.values():
            if run.data.tags.get(_SLOT) == slot and run.info.lifecycle_stage == "active":
                self._client.delete_run(run.info.run_id)

    def _write(
        self,
        name: str,
        params: Mapping[str, Any],
        metrics: Mapping[str, float],
        tags: Mapping[str, str],
        curves: Mapping[str, Iterable[tuple[int, float]]] | None = None,
        artifacts: Path | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param

        client, now = self._client, int(time.time() * 1000)
        run = client.create_run(self._experiment, tags={_WORKSPACE: self._workspace, **tags}, run_name=name).info.run_id
        points = [(key, 0, value) for key, value in metrics.items()]
        points += [(key, step, value) for key, curve in (curves or {}).items() for step, value in curve]
        client.log_batch(
            run,
            [Metric(_safe(key), value, now, step) for key, step, value in points],
            [Param(_safe(key), str(value)) for key, value in params.items()],
        )
        if artifacts:
            client.log_artifacts(run, str(artifacts))
        client.set_terminated(run)


def _study_params(record: Record) -> dict[str, Any]:
    study = record.study
    params = {
        "arch": study.architecture.name,
        "method": record.method,
        "source": study.source,
        "recipe": study.recipe.name,
    }
    params |= {"protocol": study.protocol, "precision": study.precision} | (
        {"weights": study.weights} if study.weights else {}
    )
    for component in (study.architecture, study.recipe, *record.methods):
        params |= {f"{component.name}.{name}": value for name, value in component.options.items()}
        if component.code:
            params[f"{component.name}.package"] = f"{component.package} {component.version}".strip()
    return params


def _safe(key: str) -> str:
    return re.sub(r"[^\w./ -]", "_", key)
