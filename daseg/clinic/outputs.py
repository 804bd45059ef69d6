"""An output folder that knows which files are daseg's own, so that it can resume and never overwrites another."""

import itertools
import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from daseg.clinic.inputs import OWN_FOLDER
from daseg.core.errors import DasegError, check_format
from daseg.core.files import write_atomically
from daseg.core.hashing import digest

JOURNAL_FORMAT = 1


class Finished(NamedTuple):
    key: str
    """Of the photograph's contents and the run's settings."""
    outputs: list[str]
    row: dict[str, Any]


class OutputFolder:
    """One journal line claims files before they are written; another, after, finishes their photograph."""

    def __init__(self, root: Path) -> None:
        self.root, self.own = root, root / OWN_FOLDER
        self._journal = self.own / "journal.jsonl"
        self._written: dict[str, set[str]] = defaultdict(set)
        self._finished: dict[str, dict[str, Any]] = {}
        if self._journal.exists():
            with self._journal.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError):  # cut short by a crash
                        self._take(json.loads(line))

    def _take(self, entry: dict[str, Any]) -> None:
        check_format(self._journal, entry["format"], JOURNAL_FORMAT)
        for name, fingerprint in entry.get("files", {}).items():
            self._written[name].add(fingerprint)
        if "row" in entry:
            self._finished[entry["name"]] = entry
        else:
            self._finished.pop(entry["name"], None)

    def _append(self, **entry: Any) -> None:
        entry["format"] = JOURNAL_FORMAT
        with self._journal.open("ab") as journal:
            journal.write(b"\n" + json.dumps(entry).encode())
        self._take(entry)

    def is_free(self, name: str) -> bool:
        """Absent, or exactly as daseg wrote it: a mask that someone has corrected is theirs."""
        path = self.root / name
        return not path.exists() or (path.is_file() and digest(path.read_bytes()) in self._written.get(name, ()))

    def finished(self) -> dict[str, Finished]:
        """By name, the photographs whose files are all there."""
        return {
            name: Finished(entry["key"], entry["outputs"], entry["row"])
            for name, entry in self._finished.items()
            if all((self.root / file).is_file() for file in entry["outputs"])
        }

    def write(self, name: str, files: Mapping[str, bytes]) -> None:
        if taken := [file for file in files if not self.is_free(file)]:
            raise DasegError(
                f"{self.root / taken[0]} exists, and is not as daseg wrote it. Move it, or choose another -o."
            )
        self._append(name=name, files={file: digest(data) for file, data in files.items()})
        for file, data in files.items():
            write_atomically(self.root / file, data)

    def finish(self, name: str, finished: Finished) -> None:
        self._append(name=name, **finished._asdict())

    def write_report(self, stem: str, suffix: str, data: bytes) -> Path:
        """Under the next free name, if the usual one is someone else's."""
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in itertools.count(1))
        name = next(filter(self.is_free, names))
        self.write(f"{OWN_FOLDER}/{name}", {name: data})
        return self.root / name
