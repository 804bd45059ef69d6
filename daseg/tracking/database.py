"""A workspace's own MLflow database: made, upgraded and mended on a copy, so that a kill never leaves it half done."""

import shutil
import sqlite3
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from daseg.core.progress import say
from daseg.tracking.experiment import EXPERIMENT, open_client
from daseg.tracking.logged import KEY
from daseg.workspace.store import Store

_ARTIFACT_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def local_database(store: Store) -> Path:
    return store.root / "mlflow" / "mlflow.db"


def local_uri(store: Store) -> str:
    return _uri(local_database(store))


def artifacts_of(database: Path) -> str:
    return database.with_name("artifacts").as_uri()


def receipts_of(database: Path) -> Path:
    """A folder of notes on what the database holds, which spare a search of all its runs."""
    return database.with_name("logged")


def _uri(database: Path) -> str:
    # SQLAlchemy decodes the path, and ends it at a question mark.
    return "sqlite:///" + "".join(quote(each) if each in "%?" else each for each in database.as_posix())


def make_ready(database: Path) -> None:
    """Leave a database that the installed MLflow can open, with its artifacts beside it. The caller holds the lock."""
    whole = database.exists() and _is_whole(database)
    if not (whole and _is_stamped(database)):
        _renew(database, whole)
    _relocate(database)


@contextmanager
def _opened(database: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        yield connection


def _is_whole(database: Path) -> bool:
    try:
        with _opened(database) as connection:
            return connection.execute("PRAGMA quick_check").fetchall() == [("ok",)]
    except sqlite3.OperationalError:
        raise  # busy or unreadable, which is no damage
    except sqlite3.DatabaseError:
        return False


def _tables(connection: sqlite3.Connection, schema: str = "main") -> list[str]:
    return [name for (name,) in connection.execute(f"SELECT name FROM {schema}.sqlite_master WHERE type = 'table'")]


def _stamp(connection: sqlite3.Connection) -> int:
    """Stands for this MLflow and the database's schema, once they are known to fit."""
    revisions = connection.execute("SELECT * FROM alembic_version") if "alembic_version" in _tables(connection) else ()
    return zlib.crc32(repr((version("mlflow"), *revisions)).encode()) >> 1


def _is_stamped(database: Path) -> bool:
    with _opened(database) as connection:
        return connection.execute("PRAGMA user_version").fetchone() == (_stamp(connection),)


def _renew(database: Path, whole: bool) -> None:
    staging = database.with_name("staging")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    # MLflow creates the tables only the first time that a process opens an address.
    upgraded, fresh = (staging / f"{uuid.uuid4().hex}.db" for _ in range(2))
    ready = upgraded if whole and _has_runs(database) and _upgrade(database, upgraded) else _rebuild(database, fresh)
    with _opened(ready) as connection:
        connection.execute(f"PRAGMA user_version = {_stamp(connection)}")
    for journal in database.parent.glob(f"{database.name}-*"):
        journal.unlink()
    ready.replace(database)
    shutil.rmtree(staging, ignore_errors=True)


def _has_runs(database: Path) -> bool:
    """If not, its creation may have been cut short."""
    with _opened(database) as connection:
        return "runs" in _tables(connection) and bool(connection.execute("SELECT 1 FROM runs").fetchone())


def _upgrade(database: Path, copy: Path) -> bool:
    with _opened(database) as old, _opened(copy) as new:
        old.backup(new)
    try:
        open_client(_uri(copy), upgrade=True)
    except Exception:  # an earlier upgrade was cut short, or a newer MLflow wrote it
        return False
    return True


def _rebuild(database: Path, fresh: Path) -> Path:
    open_client(_uri(fresh))
    with _opened(fresh) as connection:
        # MLflow's default experiment would keep its artifacts under the current folder.
        connection.execute("UPDATE experiments SET artifact_location = ?", [f"{artifacts_of(database)}/0"])
    shutil.rmtree(receipts_of(database), ignore_errors=True)
    if database.exists():
        aside = shutil.copyfile(database, database.with_name(f"replaced-{time.strftime('%Y%m%d-%H%M%S')}.db"))
        with suppress(sqlite3.DatabaseError):
            _copy_rows(aside, fresh)
        say(f"MLflow could not use its database, so it is rebuilt. The old one is kept as {aside}.")
    return fresh


def _copy_rows(old: Path, new: Path) -> None:
    """All or nothing: users' own runs, notes and deletions are in no record."""
    with _opened(new) as connection:
        connection.execute("ATTACH ? AS old", [str(old)])
        for table in {*_tables(connection)} & {*_tables(connection, "old")} - {"alembic_version"}:
            ours, theirs = (
                {f'"{column[1]}"' for column in connection.execute(f'PRAGMA {schema}.table_info("{table}")')}
                for schema in ("main", "old")
            )
            shared = ", ".join(ours & theirs)
            connection.execute(f'INSERT OR IGNORE INTO main."{table}" ({shared}) SELECT {shared} FROM old."{table}"')


def _relocate(database: Path) -> None:
    """MLflow stores absolute addresses, which a move or a copy of the workspace leaves pointing at the old one."""
    here = artifacts_of(database)
    with _opened(database) as connection:
        former = connection.execute(
            "SELECT DISTINCT artifact_location FROM experiments"
            " WHERE artifact_location LIKE 'file:%/mlflow/artifacts' AND artifact_location != ? AND (name = ?"
            " OR experiment_id IN (SELECT experiment_id FROM runs JOIN tags USING (run_uuid) WHERE key = ?))",
            [here, EXPERIMENT, KEY],
        ).fetchall()
        for (there,) in former:
            for table, column in _ARTIFACT_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:there) + 1)"
                    f" WHERE instr({column} || '/', :there || '/') = 1",
                    {"here": here, "there": there},
                )
