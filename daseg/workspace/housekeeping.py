"""What a workspace holds, and what in it can be made again."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from daseg.workspace.choices import stored_selections
from daseg.workspace.store import Kind, Store

_KINDS: tuple[Kind, ...] = ("models", "cells")


def disk_use(path: Path) -> int:
    return sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file())


@dataclass
class Status:
    done: dict[Kind, int]
    selections: int
    running: list[str]
    interrupted: list[str]
    failed: list[str]
    damaged: list[Path]
    disk: dict[str, int]


def status_of(store: Store) -> Status:
    unfinished, failures = store.unfinished(), store.failures()
    running = {key for key in unfinished if store.is_running(key)}
    damaged = _damaged(store)
    return Status(
        done={kind: sum(store.folder(kind, key) not in damaged for key in store.keys(kind)) for kind in _KINDS},
        selections=sum(each is not None for each in stored_selections(store).values()),
        running=[unfinished[key] for key in sorted(running)],
        interrupted=[label for key, label in unfinished.items() if key not in running and key not in failures],
        failed=[f"{each['job']}: {each['error']}" for key, each in failures.items() if key not in running],
        damaged=damaged,
        disk={
            path.name: disk_use(path) for path in sorted(store.root.iterdir()) if path.is_dir() and path.name != "locks"
        },
    )


def _damaged(store: Store) -> list[Path]:
    jobs = [store.folder(kind, key) for kind in _KINDS for key in store.keys(kind) if not store.is_done(kind, key)]
    return jobs + [path for path, selection in stored_selections(store).items() if selection is None]


def removable(store: Store, source_models: bool = False) -> dict[str, list[Path]]:
    """Never a whole result, the MLflow record, or anything of a running job."""
    groups = {
        "checkpoints of interrupted jobs": [
            path for path in (store.root / "partial").glob("*") if not store.is_running(path.name)
        ],
        "notes of failed jobs": [*(store.root / "failed").glob("*.json")],
        "cached FOVs, image checks and predictions": [*store.cache.glob("*.npz")],
        "damaged results": _damaged(store),
        "source models": [store.folder("models", key) for key in store.keys("models")] if source_models else [],
    }
    return {name: paths for name, paths in groups.items() if paths}


def remove(store: Store, paths: list[Path]) -> None:
    for path in paths:
        if not path.is_dir():
            path.unlink(missing_ok=True)
            continue
        try:
            with store.lock(path.name).acquire(blocking=False):
                shutil.rmtree(path)
        except Timeout:
            continue  # a run has taken the job up since it was listed
