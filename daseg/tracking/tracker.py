"""Keep MLflow in step with the workspace. Each run is tagged with its key, so what is missing is logged once."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from daseg.core.errors import describe
from daseg.core.progress import say
from daseg.tracking.database import local_uri
from daseg.tracking.mirrors import OwnMirror, SharedMirror, without_password
from daseg.workspace.records import JobRecord
from daseg.workspace.store import Store


class Tracker:
    """Used by the parent process only. A tracking fault is reported once, and never stops a run."""

    def __init__(self, store: Store, uri: str | None = None, file_names: Collection[str] = ()) -> None:
        """`file_names` are names in this command's records that were taken from a file or a folder."""
        uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or local_uri(store)
        self._mirror = OwnMirror(store) if uri == local_uri(store) else SharedMirror(store, uri, file_names)
        self._store, self._broken = store, False

    def log_job(self, kind: str, key: str) -> None:
        """As soon as one job is done."""
        record = self._store.cell(key) if kind == "cells" else self._store.model_record(key)
        if record and not self._broken:
            with self._guarded():
                self._mirror.log(record)

    def sync(self, keys: Iterable[str] = ()) -> None:
        """Log what is missing: to a server, of this command's jobs `keys`; to the workspace's database, of all."""
        if not self._broken:
            with self._guarded():
                self._mirror.sync(self._records(keys))

    def _records(self, keys: Iterable[str]) -> Iterator[JobRecord]:
        return (record for key in keys if (record := self._store.cell(key) or self._store.model_record(key)))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._store.lock("mlflow"):
                yield
        except Exception as error:  # MLflow passes on its database's, network's and storage's own
            self._broken = True
            cause = without_password(describe(error))[:200]
            say(f"Not logged to MLflow ({cause}). The results are in the workspace: repeat the command to log them.")
