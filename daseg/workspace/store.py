"""The workspace: one folder per finished job, named by a hash of all that decides its result."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from filelock import FileLock, Timeout

from daseg.core.errors import DasegError, check_format
from daseg.core.files import write_atomically
from daseg.core.hashing import digest, make_key
from daseg.core.places import default_workspace
from daseg.core.progress import say
from daseg.workspace.records import RECORD_FORMAT, Cell, JobRecord, ModelRecord

WORKSPACE_FORMAT = 1
MODEL_FILE = "model.safetensors"
HISTOGRAMS_FILE = "histograms.npz"
_RECORD_FILE = "result.json"

Kind = Literal["models", "cells"]
R = TypeVar("R", bound=JobRecord)


def _write_record(folder: Path, record: JobRecord, files: dict[str, str]) -> None:
    stored = record.model_dump(mode="json")
    envelope = {"record": stored, "files": files, "checksum": make_key(stored, files)}
    write_atomically(folder / _RECORD_FILE, json.dumps(envelope))


class Store:
    """Nothing is created until something is written."""

    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root or default_workspace()).expanduser().resolve()
        self.cache = self.root / "cache"
        self.ledger = self.root / "ledger"
        self.selections = self.root / "selections"
        self._marker = self.root / "workspace.json"
        if self.root.exists() and not self.root.is_dir():
            raise DasegError(f"The workspace {self.root} is a file. Name a folder.")
        with suppress(FileNotFoundError, ValueError, KeyError):
            check_format(
                f"The workspace {self.root}", json.loads(self._marker.read_bytes())["format"], WORKSPACE_FORMAT
            )

    def create(self) -> "Store":
        # `daseg clean` empties these, so they must never be someone else's. Looked for before the
        # marker, which another daseg starting at the same moment writes before it makes any of them.
        ours = ("cache", "partial", "failed", "models", "cells", "selections")
        taken = [name for name in ours if (self.root / name).exists()]
        if not self._marker.exists():
            if taken:
                raise DasegError(f"{self.root} is not a workspace, and has a '{taken[0]}' already. Name a new folder.")
            write_atomically(self._marker, json.dumps({"format": WORKSPACE_FORMAT}))
        return self

    def require(self) -> "Store":
        if not self._marker.exists():
            raise DasegError(f"There is no workspace at {self.root}. Run `daseg run` first, or pass --workspace.")
        return self

    def is_writable(self) -> bool:
        return os.access(self.root, os.W_OK) or not self.root.exists()

    def folder(self, kind: Kind, key: str) -> Path:
        return self.root / kind / key

    def keys(self, kind: Kind) -> list[str]:
        return sorted(path.name for path in (self.root / kind).glob("*/"))

    def _envelope(self, kind: Kind, key: str) -> dict[str, Any] | None:
        path = self.folder(kind, key) / _RECORD_FILE
        try:
            envelope = json.loads(path.read_bytes())
            check_format(path, envelope["record"]["format"], RECORD_FORMAT)
            return envelope if envelope["checksum"] == make_key(envelope["record"], envelope["files"]) else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def whole_record(self, kind: Kind, key: str) -> dict[str, Any] | None:
        """As stored, if it and every file that the job wrote are whole."""
        envelope, folder = self._envelope(kind, key), self.folder(kind, key)
        if envelope and all(
            (folder / name).is_file() and digest((folder / name).read_bytes()) == expected
            for name, expected in envelope["files"].items()
        ):
            return envelope["record"]
        return None

    def is_done(self, kind: Kind, key: str) -> bool:
        return self.whole_record(kind, key) is not None

    def model_digest(self, kind: Kind, key: str) -> str | None:
        envelope = self._envelope(kind, key)
        return envelope["files"].get(MODEL_FILE) if envelope else None

    def _read(self, kind: Kind, key: str, record: type[R]) -> R | None:
        envelope = self._envelope(kind, key)
        return None if envelope is None else record(**envelope["record"])

    def cell(self, key: str) -> Cell | None:
        return self._read("cells", key, Cell)

    def model_record(self, key: str) -> ModelRecord | None:
        return self._read("models", key, ModelRecord)

    def cells(self) -> list[Cell]:
        found = {key: self.cell(key) for key in self.keys("cells")}
        if damaged := [key for key, cell in found.items() if cell is None]:
            say(f"{len(damaged)} damaged result(s) left out, such as {damaged[0]}. Run their command again.")
        return [cell for cell in found.values() if cell]

    def lock(self, name: str) -> FileLock:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / f"{name}.lock")

    def is_running(self, key: str) -> bool:
        try:
            with self.lock(key).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def scratch(self, key: str) -> Path:
        """Where an unfinished job keeps its checkpoints, and `output/` until that is committed."""
        return self.root / "partial" / key

    @contextmanager
    def attempt(self, key: str, label: str) -> Iterator[Path]:
        """An empty output folder. The caller holds the job's lock."""
        output = self.scratch(key) / "output"
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir(parents=True)
        write_atomically(self.scratch(key) / "label.txt", label)
        try:
            yield output
        finally:
            shutil.rmtree(output, ignore_errors=True)

    def commit(self, kind: Kind, record: JobRecord, output: Path) -> None:
        """One rename makes the job done."""
        files = {path.name: digest(path.read_bytes()) for path in sorted(output.iterdir())}
        _write_record(output, record, files)
        final = self.folder(kind, record.key)
        final.parent.mkdir(exist_ok=True)
        if final.exists():
            final.rename(output.with_name(f"damaged-{os.getpid()}"))
        output.rename(final)
        self._failure_path(record.key).unlink(missing_ok=True)
        shutil.rmtree(self.scratch(record.key), ignore_errors=True)

    def amend(self, kind: Kind, record: JobRecord) -> None:
        """Replace a finished job's record in one rename. The caller holds the job's lock."""
        envelope = self._envelope(kind, record.key)
        if envelope is None:
            raise DasegError(f"The stored result {record.key} is missing or damaged. Run its command again.")
        _write_record(self.folder(kind, record.key), record, envelope["files"])
        self._failure_path(record.key).unlink(missing_ok=True)

    def _failure_path(self, key: str) -> Path:
        return self.root / "failed" / f"{key}.json"

    def note_failure(self, key: str, label: str, error: str, details: str) -> None:
        with suppress(OSError):  # the cause may be a full disk
            write_atomically(
                self._failure_path(key), json.dumps({"job": label, "error": error, "traceback": details}, indent=1)
            )

    def failures(self) -> dict[str, dict[str, str]]:
        found = {}
        for path in sorted((self.root / "failed").glob("*.json")):
            with suppress(ValueError):
                found[path.stem] = json.loads(path.read_bytes())
        return found

    def unfinished(self) -> dict[str, str]:
        """The label of each job that was started and not committed."""
        labels = sorted((self.root / "partial").glob("*/label.txt"))
        return {path.parent.name: path.read_text(encoding="utf-8") for path in labels}
