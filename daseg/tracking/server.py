"""The server that shows a workspace's own runs."""

import os
import sys

from daseg.core.places import LOOPBACK
from daseg.tracking.database import artifacts_of, local_database, local_uri
from daseg.tracking.experiment import prepare_environment
from daseg.workspace.store import Store

RUNS_PAGE = "#/experiments/1/runs"
"""In a workspace's own database, ours is the first experiment after MLflow's default."""


def ui_command(store: Store, port: int) -> tuple[list[str], dict[str, str]]:
    """The command that serves this workspace's runs on loopback, and its environment."""
    prepare_environment()
    database = local_database(store)
    database.parent.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", local_uri(store), "--artifacts-destination", artifacts_of(database)]
    own = {"MLFLOW_TRACKING_URI": local_uri(store), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return command, os.environ | own
