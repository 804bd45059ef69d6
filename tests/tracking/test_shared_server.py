"""What reaches a tracking address that the environment names."""

import getpass
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Literal

import pytest

from daseg import Method
from daseg.architectures.unet import LittleUNet
from daseg.tracking.server import ui_command
from daseg.workspace.store import Store
from tests.support.commands import background, free_port, wait_until
from tests.tracking.test_tracking import is_up, logged

pytestmark = pytest.mark.tracking
FEW = ("--set", "fast.steps=2", "--set", "fast.patch=32", "--set", "fast.vessel_width=2.5")
METHOD, ARCHITECTURE = f"{__name__}:Configured", f"{__name__}:Pretrained"


class Configured(Method):
    mode: Literal["soft", "hard"] = "soft"
    style: str = "plain"
    share: float = 0.5
    table: Path | None = None
    left_out: list[str] = []


class Pretrained(LittleUNet):
    start: str = ""


@pytest.fixture
def patients(cli, run, phantom_folders, tmp_path):
    """The set `ward`, in which each name is a secret."""
    root = tmp_path / "secret-folder"
    rows = ["image,label,subject"]
    for kind in ("images", "labels"):
        (root / kind).mkdir(parents=True)
        for number in (1, 2):
            shutil.copy(phantom_folders["away"] / kind / f"0{number}.png", root / kind / f"secret-eye-{number}.png")
    for labels in (root / "labels", phantom_folders["home"] / "labels"):
        shutil.copytree(labels, root / "secret-region", dirs_exist_ok=True)
    rows += [f"images/secret-eye-{n}.png,labels/secret-eye-{n}.png,secret-patient-{n}" for n in (1, 2)]
    (root / "secret.csv").write_text("\n".join(rows))
    cli("data", "add", "ward", root / "secret.csv")
    return root


def everything_in(server):
    """As text: each value in its database, and each file's name and contents."""
    with closing(sqlite3.connect(server.root / "mlflow/mlflow.db")) as connection:
        rows = [line for line in connection.iterdump() if line.startswith("INSERT")]
    files = [path for path in (server.root / "mlflow/artifacts").rglob("*") if path.is_file()]
    return "\n".join([*rows, *(path.name + path.read_bytes()[:20_000].decode("latin-1") for path in files)])


def test_a_server_gets_this_commands_runs_and_nothing_private(cli, run, patients, model_file, tmp_path, monkeypatch):
    def kinds_and_files():
        client, runs = logged(uri)
        files = [each.path for found in runs for each in client.list_artifacts(found.info.run_id)]
        return Counter(found.data.tags["kind"] for found in runs), Counter(files)

    port, server = free_port(), Store(tmp_path / "server").create()
    uri = f"http://127.0.0.1:{port}"
    for name, value in {"MLFLOW_TRACKING_URI": uri, "NO_PROXY": "127.0.0.1", "LOGNAME": "secret-user"}.items():
        monkeypatch.setenv(name, value)
    assert getpass.getuser() == "secret-user"
    weights = shutil.copy(model_file, tmp_path / "secret-weights.safetensors")
    options = ("mode=hard", "share=0.25", f"table={patients}/secret.csv", 'left_out=["secret-patient-1"]')
    words = ["run", "--weights", weights, "--source", "home", "--targets", "ward", "--method", METHOD]
    words += ["--region", patients / "secret-region"]
    words += [word for option in options for word in ("--set", f"{METHOD}.{option}")]
    command, environment = ui_command(server, port)
    assert run(*FEW, quick=False).err.count("Not logged to MLflow") == 1 and len(Store().cells()) == 2
    assert cli(*words).err.count("Not logged to MLflow") == 1
    with background(*command, env=environment, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until(lambda: is_up(port))
        for _ in range(2):
            assert f"runs go to {uri}" in cli(*words).err
        kinds = {"source model": 1, "cell": 4, "summary": 2}
        assert kinds_and_files() == (kinds, {"model.safetensors": 5})
        (cell,) = [each.data for each in logged(uri)[1] if each.info.run_name.startswith(f"ward s0 {METHOD}")]
        shown = {name.rpartition(".")[2]: value for name, value in cell.params.items()}
        assert (shown["mode"], shown["style"], shown["share"]) == ("hard", "plain", "0.25")

        monkeypatch.setenv("DASEG_MLFLOW_PICTURES", "1")
        cli(*words)
        again, files = kinds_and_files()
        assert again == kinds and (files["model.safetensors"], files["errors-1.jpg"]) == (5, 4)
        monkeypatch.delenv("DASEG_MLFLOW_PICTURES")

        cli("evaluate", shutil.copytree(patients / "labels", tmp_path / "secret-masks"), "--dataset", "ward")
        run(*FEW, "--arch", ARCHITECTURE, "--set", f"{ARCHITECTURE}.start={weights}", quick=False)
        kinds, files = kinds_and_files()
        assert kinds == {"source model": 2, "cell": 7, "summary": 4} and files["model.safetensors"] == 5
        cli("run", "--weights", weights, "--source", "home", "--targets", patients / "secret.csv")
        run(*FEW, "--source", patients / "secret.csv", quick=False)
        assert kinds_and_files()[0]["source model"] == 3
    sent = everything_in(server)
    assert "source/loss" in sent and "ward" in sent
    assert [line for line in sent.splitlines() if "secret" in line or str(tmp_path) in line] == []
