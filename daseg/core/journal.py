"""Which photograph, and which run, each file in an output folder belongs to.

A journal line describes a photograph's files before they are written, and the latest line for a name holds. Whether
the files are done is read from the files themselves, so no interruption can leave the journal wrong.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from daseg.core.errors import check_format
from daseg.core.hashing import digest

JOURNAL_FORMAT = 3
OWN_FOLDER = ".daseg"
"""Holds the journal: names, figures and fingerprints, but no picture and no path from outside the folder."""


@dataclass(frozen=True)
class Entry:
    """The files of one photograph from one run, or a report's."""

    name: str
    place: str = ""
    """Fingerprint of the photograph's path. Like the next two, it is empty for a report, and in format 1."""
    content: str = ""
    """Fingerprint of the photograph."""
    run: str = ""
    """Fingerprint of the model and the options."""
    basis: str = ""
    """Fingerprint of what else decides the row. It is empty before format 3, so those rows are made again."""
    row: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The fingerprint of each, by its path in the folder."""
    replaced: dict[str, list[str]] = field(default_factory=dict)
    """Likewise, daseg's earlier files that these replace. They are there still if the run was interrupted."""

    @property
    def paths(self) -> list[str]:
        return [*self.replaced | self.files]

    def versions(self, file: str) -> list[str]:
        """The fingerprints of what daseg wrote under this name."""
        return [*filter(None, [self.files.get(file)]), *self.replaced.get(file, ())]

    def wrote(self, file: str, data: bytes) -> bool:
        return digest(data) in self.versions(file)


class Journal:
    def __init__(self, root: Path) -> None:
        self.root, self._journal = root, root / OWN_FOLDER / "journal.jsonl"
        self.entries: dict[str, Entry] = {}
        """By name, the latest last."""
        self._owners: dict[str, str] = {}
        if self._journal.exists():
            with self._journal.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError):  # cut short by a crash
                        self._take(self._parsed(json.loads(line)))

    def _parsed(self, line: dict[str, Any]) -> Entry:
        version = line.pop("format")
        check_format(self._journal, version, JOURNAL_FORMAT)
        if version > 1:
            return Entry(**line)
        # In format 1, one line claimed a photograph's files and the next gave its row. No file was ever removed.
        earlier = self.entries.get(line["name"], Entry(line["name"]))
        if "row" in line:
            return replace(earlier, row=line["row"])
        kept = {file: earlier.versions(file) for file in earlier.files}
        return replace(earlier, files=line["files"], replaced=earlier.replaced | kept)

    def _take(self, entry: Entry) -> None:
        for file in entry.files:
            if (other := self.entries.get(self._owners.get(file.casefold(), ""))) and other.name != entry.name:
                # Its file of this name was deleted, so the name is no longer its own.
                files = {path: each for path, each in other.files.items() if path.casefold() != file.casefold()}
                self.entries[other.name] = replace(other, files=files, run="")
            self._owners[file.casefold()] = entry.name
        self.entries.pop(entry.name, None)
        self.entries[entry.name] = entry

    def record(self, entry: Entry) -> None:
        with self._journal.open("ab") as journal:
            journal.write(b"\n" + json.dumps(asdict(entry) | {"format": JOURNAL_FORMAT}).encode())
        self._take(entry)

    def present(self, entry: Entry) -> list[str]:
        """Those of its files that are there, in any state."""
        owned = (file for file in entry.paths if self._owners.get(file.casefold(), entry.name) == entry.name)
        return [file for file in owned if os.path.isfile(self.root / file)]

    def owner_of(self, file: str) -> Entry | None:
        """Of the file that is there under this name, in capitals or not: the folder may be copied to any system."""
        entry = self.entries.get(self._owners.get(file.casefold(), ""))
        return entry if entry and file.casefold() in map(str.casefold, self.present(entry)) else None
