"""A workspace's own MLflow database, and the server that shows it."""

import os
import sys
from pathlib import Path

from daseg.core.places import LOOPBACK
from daseg.workspace.store import Store

RUNS_PAGE = "#/experiments/1/runs"
"""In a workspace's own database, ours is the first experiment after MLflow's default."""


def prepare_environment() -> None:
    """MLflow reads these when it is imported."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    # Results are safe in the workspace, so a server that is down should cost seconds, not minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")


def local_database(store: Store) -> Path:
    return store.root / "mlflow" / "mlflow.db"


def local_uri(store: Store) -> str:
    return f"sqlite:///{local_database(store).as_posix()}"


def local_artifacts(store: Store) -> str:
    return local_database(store).with_name("artifacts").as_uri()


def ui_command(store: Store, port: int) -> tuple[list[str], dict[str, str]]:
    """The command that serves this workspace's runs on loopback, and its environment."""
    prepare_environment()
    local_database(store).parent.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", local_uri(store)]
    command += ["--artifacts-destination", local_artifacts(store)]
    return command, os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
