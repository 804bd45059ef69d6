"""The server that shows a workspace's own runs, and opens on the table of methods."""

import os
import sys
from typing import Any
from urllib.parse import urlencode

from daseg.core.places import LOOPBACK
from daseg.tracking.database import artifacts_of, local_database, local_uri
from daseg.tracking.experiment import EXPERIMENT, open_client, prepare_environment
from daseg.tracking.views import first_view
from daseg.workspace.store import Store

# An address can hold a view's filter and order, but its columns last through Back and Reload only in the browser's
# storage. The part after '#' never reaches a server, so the browser must be the one to keep a link's.
_ENTRANCE = """<!doctype html><title>MLflow</title><script>
try {
  const key = {{ key|tojson }};
  localStorage.setItem(key, JSON.stringify({...JSON.parse(localStorage.getItem(key)), ...{{ view|tojson }}}));
  localStorage["mlflow.workflowType_v1"] ??= JSON.stringify("machine_learning");
  localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true"); // its panel would cover the scores
} finally {
  location.replace("?daseg" + (location.hash || {{ page|tojson }}));
}
</script>"""


def ui_command(store: Store, port: int) -> tuple[list[str], dict[str, str]]:
    """The command that serves this workspace's runs on loopback, and its environment."""
    prepare_environment()
    database = local_database(store)
    database.parent.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", local_uri(store), "--artifacts-destination", artifacts_of(database)]
    command += ["--app-name", "daseg"]
    own = {"MLFLOW_TRACKING_URI": local_uri(store), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return command, os.environ | own


def create_app() -> Any:
    """The `mlflow.app` entry point: MLflow's own server, with one page in front of it."""
    from mlflow.server import app
    from mlflow.server.fastapi_app import create_fastapi_app

    app.before_request(_entrance)
    return create_fastapi_app(app)


def _entrance() -> str | None:
    """Answers the plain address. Any other is left to MLflow."""
    from flask import render_template_string, request

    if request.path != "/" or request.query_string:
        return None
    experiment = open_client(os.environ["MLFLOW_TRACKING_URI"]).get_experiment_by_name(EXPERIMENT)
    if not (view := experiment and first_view(experiment.tags)):
        return None
    id = experiment.experiment_id
    rows = urlencode({name: view[name] for name in ("searchFilter", "orderByKey")})
    key = f'MLflowLocalStorage-1.1-ExperimentPage-["{id}"]-ReactComponentState'
    return render_template_string(_ENTRANCE, key=key, view=view, page=f"#/experiments/{id}/runs?{rows}")
