"""The workspace's own MLflow database, through kills, upgrades, moves and deletions."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from daseg.tracking import database
from daseg.tracking.database import local_database, local_uri
from daseg.tracking.experiment import EXPERIMENT, open_client
from daseg.tracking.tracker import Tracker
from daseg.tracking.views import first_view
from daseg.workspace.choices import Selection, Setting, save_selection
from daseg.workspace.records import AddedMeasure
from daseg.workspace.store import Store

pytestmark = pytest.mark.tracking
STORED = Path(__file__).parents[1] / "formats/1/workspace"
NOTE = "mlflow.note.content"


def runs_of(store):
    client = open_client(local_uri(store))
    return client, client.search_runs([client.get_experiment_by_name(EXPERIMENT).experiment_id])


def names(store):
    return Counter(run.info.run_name for run in runs_of(store)[1])


def first(runs, kind):
    return min((run for run in runs if run.data.tags["kind"] == kind), key=lambda run: run.data.tags["daseg.key"])


def sql(store, statement):
    with closing(sqlite3.connect(local_database(store))) as connection, connection:
        connection.execute(statement)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Mirrored, and then used: a cell has a note, a source model is deleted, and a run is the user's own."""
    store = Store(shutil.copytree(STORED, tmp_path_factory.mktemp("original") / "workspace"))
    Tracker(store).sync()
    client, runs = runs_of(store)
    client.set_tag(first(runs, "cell").info.run_id, NOTE, "worth a look")
    client.delete_run(first(runs, "source model").info.run_id)
    client.create_run(runs[0].info.experiment_id, tags={"kind": "mine"}, run_name="mine")
    return store


@pytest.fixture
def store(original, tmp_path):
    return Store(shutil.copytree(original.root, tmp_path / "workspace"))


@pytest.fixture
def sync(capsys):
    def sync(store):
        Tracker(store).sync()
        said = capsys.readouterr().err
        assert "Not logged" not in said
        return said

    return sync


def half_created(store):
    local_database(store).unlink()
    sql(store, "CREATE TABLE _alembic_tmp_experiments (name)")
    sql(store, "CREATE TABLE experiments (experiment_id INTEGER PRIMARY KEY, name, artifact_location)")


def overwritten(store):
    contents = local_database(store).read_bytes()
    local_database(store).write_bytes(contents[:5000] + b"\xff" * 200_000)


@pytest.mark.parametrize("damage", [half_created, overwritten])
def test_a_broken_database_is_rebuilt_from_the_records(store, sync, damage):
    damage(store)
    broken = local_database(store).read_bytes()
    assert "rebuilt" in sync(store)
    kinds = Counter(run.data.tags["kind"] for run in runs_of(store)[1])
    assert kinds == {"source model": len(store.keys("models")), "cell": 4, "summary": 2}
    assert [path.read_bytes() for path in store.root.glob("mlflow/replaced-*")] == [broken]


def test_an_upgrade_that_was_cut_short_keeps_what_users_added(original, store, sync):
    sql(store, "UPDATE alembic_version SET version_num = '451aebb31d03'")
    assert "rebuilt" in sync(store)
    assert names(store) == names(original) and first(runs_of(store)[1], "cell").data.tags[NOTE] == "worth a look"


def test_a_newer_mlflow_upgrades_a_copy_so_that_a_kill_loses_nothing(original, store, sync, monkeypatch):
    def killed(uri, upgrade):
        Path(uri.removeprefix("sqlite:///")).write_bytes(b"half done")
        raise KeyboardInterrupt

    sync(store)
    for module in ("database", "mirrors"):
        monkeypatch.setattr(f"daseg.tracking.{module}.version", lambda _: "3.99")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(database, "open_client", killed)
        sync(store)
    assert sync(store) == "" and names(store) == names(original)
    assert {path.name for path in (store.root / "mlflow").iterdir()} == {"artifacts", "logged", "mlflow.db"}


@pytest.mark.parametrize("name", ["my%20study", "why? #1 é"])
def test_all_stays_inside_a_workspace_that_was_moved(original, store, sync, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    moved, before = Store(store.root.rename(tmp_path / name)), sorted(original.root.rglob("*"))
    sync(moved)
    client, runs = runs_of(moved)
    assert names(moved) == names(original)
    assert "model.safetensors" in {each.path for each in client.list_artifacts(first(runs, "cell").info.run_id)}
    for experiment in client.search_experiments():
        client.log_text(client.create_run(experiment.experiment_id).info.run_id, "text", "added.txt")
    assert all(run.info.artifact_uri.startswith(moved.root.as_uri()) for run in runs)
    assert len([*moved.root.rglob("added.txt")]) == 2
    assert [path.name for path in tmp_path.iterdir()] == [name] and sorted(original.root.rglob("*")) == before


def test_the_runs_of_a_deleted_experiment_stay_deleted_even_through_a_kill(store, sync, monkeypatch):
    client, runs = runs_of(store)
    new = first(runs, "cell").info
    client.delete_tag(new.run_id, "daseg.key")  # so that its cell is still to be logged
    shutil.rmtree(store.root / "mlflow/logged")
    client.delete_experiment(new.experiment_id)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("mlflow.MlflowClient.delete_run", Mock(side_effect=KeyboardInterrupt))
        sync(store)
    sync(store)
    assert names(store) == {new.run_name: 1}


def test_a_summary_follows_its_cells_and_keeps_its_note(original, store, sync, tmp_path):
    client, runs = runs_of(store)
    for run in runs:
        client.set_tag(run.info.run_id, NOTE, "kept")
    cell = store.folder("cells", store.keys("cells")[0])
    for here, there, scores in ((cell, tmp_path / "aside", 3), (tmp_path / "aside", cell, 4)):
        here.rename(there)
        sync(store)
        summaries = [run.data for run in runs_of(store)[1] if run.data.tags["kind"] == "summary"]
        assert [each.tags[NOTE] for each in summaries] == ["kept"] * 2
        assert sum(name.startswith("dice/") for each in summaries for name in each.metrics) == scores


def test_a_job_that_was_made_again_replaces_its_run(original, store, sync):
    cell = store.cells()[0]
    for dice in (12.0, cell.scores["dice"]):
        with store.attempt(cell.key, "again") as output:
            store.commit("cells", cell.model_copy(update={"scores": cell.scores | {"dice": dice}}), output)
        sync(store)
        metrics = [run.data.metrics for run in runs_of(store)[1] if run.data.tags.get("daseg.key") == cell.key]
        assert [each["dice"] for each in metrics] == [dice] and names(store) == names(original)
        assert any(run.data.metrics.get(f"dice/{cell.target}") == dice for run in runs_of(store)[1])


def test_a_cell_that_gains_a_measure_keeps_its_run_or_stays_deleted(store, sync):
    def by_key():
        return {run.data.tags.get("daseg.key"): run for run in runs_of(store)[1]}

    before, cells = by_key(), store.cells()
    runs_of(store)[0].delete_run(before[cells[0].key].info.run_id)
    for cell in cells:
        cell.measures, cell.scores = [AddedMeasure(name="hd95")], cell.scores | {"hd95": 7.0}
        store.amend("cells", cell)
    sync(store)
    after = by_key()
    assert cells[0].key not in after
    for cell in cells[1:]:
        assert (after[cell.key].info.run_id, after[cell.key].data.metrics["hd95"]) == (before[cell.key].info.run_id, 7)
    assert [run.data.metrics["mean_hd95"] for run in after.values() if run.data.tags["kind"] == "summary"] == [7, 7]


def test_the_runs_follow_a_selection_as_it_changes(original, store, sync):
    def tags_of(kind):
        return [run.data.tags for run in runs_of(store)[1] if run.data.tags["kind"] == kind]

    cells = [cell for cell in store.cells() if not cell.own]
    for chosen in cells:
        settings = [Setting(label=c.method_label, values={"m.x": n}, selected=c is chosen) for n, c in enumerate(cells)]
        save_selection(store, Selection(sweep="m", rule="r", settings=settings, cells=[c.key for c in cells]), chosen)
        sync(store)
        selected = {tags["daseg.key"]: tags["selected"] for tags in tags_of("cell") if "sweep" in tags}
        assert selected == {cell.key: str(cell is chosen) for cell in cells}
        (row,) = [run.data for run in runs_of(store)[1] if run.info.run_name.startswith("m (selected)")]
        assert row.metrics["mean_dice"] == chosen.scores["dice"]
    shutil.rmtree(store.selections)
    sync(store)
    assert names(store) == names(original) and not any("sweep" in tags for tags in tags_of("cell"))


def test_what_the_first_release_logged_is_brought_up_to_date(original, store, sync):
    client, runs = runs_of(store)
    noted, deleted = (run.info for run in runs if run.data.tags["kind"] == "summary")
    client.set_tag(noted.run_id, NOTE, "kept")
    client.delete_run(deleted.run_id)
    shutil.rmtree(store.root / "mlflow/logged")
    for statement in (
        "DELETE FROM tags WHERE key IN ('daseg.contents', 'recalibrated')",
        "DELETE FROM params WHERE key IN ('results_version', 'held_out', 'shots')",
        "DELETE FROM experiment_tags WHERE key LIKE '%View%'",
        "DELETE FROM inputs",
        "UPDATE tags SET value = run_uuid WHERE key IN ('daseg.key', 'daseg.slot')"
        " AND run_uuid IN (SELECT run_uuid FROM tags WHERE value = 'summary')",
        "UPDATE runs SET name = 'old, seed 0', end_time = start_time + 40 WHERE name != 'mine'",
    ):
        sql(store, statement)
    sync(store)
    client, runs = runs_of(store)
    assert names(store) == names(original) - Counter([deleted.run_name])
    assert first(runs, "summary").data.tags[NOTE] == "kept" and first_view(
        client.get_experiment_by_name(EXPERIMENT).tags
    )
    run = first(runs, "cell")
    cell = store.cell(run.data.tags["daseg.key"])
    assert run.info.end_time - run.info.start_time == round(1000 * (cell.seconds["adapt"] + cell.seconds["score"]))
    assert {each.dataset.name for each in run.inputs.dataset_inputs} == {cell.target, cell.study.source}
