"""An output folder, in which daseg replaces only the files that are still as it wrote them."""

import itertools
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from filelock import FileLock, Timeout

from daseg.core.errors import DasegError
from daseg.core.files import write_atomically
from daseg.core.hashing import digest
from daseg.core.journal import OWN_FOLDER, Entry, Journal

_FIRST_AND_LAST_BYTES = {b"\x89PNG": b"IEND", b"\xff\xd8\xff": b"\xff\xd9"}


class FileState(Enum):
    AS_WRITTEN = auto()
    UNFINISHED = auto()
    """Absent, cut short, or still the one that was to be replaced."""
    CHANGED = auto()


class OutputFolder(Journal):
    @classmethod
    @contextmanager
    def for_writing(cls, root: Path) -> Iterator["OutputFolder"]:
        lock = FileLock(root / OWN_FOLDER / "lock", blocking=False)
        try:
            (root / OWN_FOLDER).mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout as error:
            raise DasegError(f"Another daseg is writing to {root}.") from error
        except OSError as error:
            raise DasegError(f"Cannot write to {root}: {error.strerror}.") from error
        try:
            folder = cls(root)
            folder._remove_hidden_pictures()
            yield folder
        finally:
            lock.release()

    def _remove_hidden_pictures(self) -> None:
        """The thumbnails of format 1, and the overlay or page that a killed run was writing."""
        with suppress(FileNotFoundError):
            shutil.rmtree(self.root / OWN_FOLDER / "thumbnails")
        latest = next(reversed(self.entries.values()), Entry(""))
        for folder in {(self.root / file).parent for file in latest.files}:
            for partial in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
                partial.unlink()

    def read(self, file: str) -> bytes | None:
        try:
            return (self.root / file).read_bytes()
        except FileNotFoundError:
            return None

    def state(self, entry: Entry, file: str) -> FileState:
        data = self.read(file)
        if data and digest(data) == entry.files.get(file):
            return FileState.AS_WRITTEN
        unfinished = not data or entry.wrote(file, data) or _is_cut_short(data)
        return FileState.UNFINISHED if unfinished else FileState.CHANGED

    def is_free(self, file: str, new: bytes = b"") -> bool:
        """Whether nothing is lost if `new` replaces it. A mask that someone has corrected is theirs."""
        if (self.root / file).is_dir():
            return False
        data, owner = self.read(file), self.owner_of(file)
        return data is None or new.startswith(data) or (owner is not None and owner.wrote(file, data))

    def write(self, entry: Entry, files: Mapping[str, bytes], others: Iterable[Entry], spared: Collection[str]) -> None:
        """Write `files` as all that `entry`'s name has. `others` are the same photograph's, and are removed.

        The `spared` files are neither written nor removed, and what daseg once wrote under their names is remembered.
        """
        own = self.entries.get(entry.name)
        old = [file for each in filter(None, [own, *others]) for file in self.present(each) if file not in spared]
        touched = [file for file in [*files, *old] if file not in spared]
        if taken := [file for file in touched if not self.is_free(file, files.get(file, b""))]:
            raise DasegError(
                f"{self.root / taken[0]} exists, and is not as daseg wrote it. Move it, or choose another -o."
            )
        self._replace(entry, files, old, spared)

    def _replace(self, entry: Entry, files: Mapping[str, bytes], old: list[str], spared: Collection[str] = ()) -> None:
        own = self.entries.get(entry.name, entry)
        replaced = {file: own.versions(file) for file in spared}
        replaced |= {file: [digest(self.read(file) or b"")] for file in old if file in own.paths}
        self.record(replace(entry, files={file: digest(data) for file, data in files.items()}, replaced=replaced))
        # The first file is swapped in one step, after the others are gone: two runs' files are never side by side.
        for file in old:
            if file != next(iter(files)):
                (self.root / file).unlink()
        for file, data in files.items():
            if file not in spared:
                write_atomically(self.root / file, data)

    def reports(self) -> list[str]:
        """The tables and pages that are there."""
        entries = (entry for name, entry in self.entries.items() if name.startswith(f"{OWN_FOLDER}/"))
        return [file for entry in entries for file in self.present(entry)]

    def read_report(self, name: str) -> bytes:
        """The latest version, or nothing if it is gone."""
        entry = self.entries.get(f"{OWN_FOLDER}/{name}")
        return b"".join(self.read(file) or b"" for file in self.present(entry)) if entry else b""

    def write_report(self, name: str, data: bytes) -> Path:
        """Under the next free name, if the usual one is someone else's."""
        stem, suffix = name.split(".")
        names = (f"{stem}{f'-{number}' if number > 1 else ''}.{suffix}" for number in itertools.count(1))
        file, entry = next(filter(self.is_free, names)), Entry(f"{OWN_FOLDER}/{name}")
        old = self.present(self.entries.get(entry.name, entry))
        self._replace(entry, {file: data}, [*filter(self.is_free, old)])
        return self.root / file


def _is_cut_short(data: bytes) -> bool:
    return any(
        first.startswith(data[: len(first)]) and last not in data for first, last in _FIRST_AND_LAST_BYTES.items()
    )
