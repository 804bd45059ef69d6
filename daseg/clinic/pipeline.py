"""Each photograph of a run to its files and its row, unless an earlier run has made them."""

import errno
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daseg.clinic.drawn import Drawn
from daseg.clinic.inputs import Fingerprints
from daseg.clinic.outputs import FileState, OutputFolder
from daseg.clinic.paths import printable, real, some
from daseg.clinic.review import Card, Review
from daseg.clinic.rows import FAILED, Columns, PhotoRow
from daseg.clinic.segment import output_files, thumbnail, to_photo
from daseg.clinic.sources import Segmenter, Source
from daseg.core.errors import DasegError, describe
from daseg.core.hashing import digest, make_key
from daseg.core.journal import Entry
from daseg.images.decode import decode, decode_drawing, read_picture
from daseg.images.files import read_bytes
from daseg.images.labels import to_vessels
from daseg.measures.confusion import Confusion

_SAME_EYE = 0.4
"""The Dice between two models' masks of one photograph is far above this, and between two eyes' far below."""


class _Finished(NamedTuple):
    """The files that an earlier run like this one wrote for a photograph."""

    entry: Entry
    changed: list[str]
    """Those that someone has edited since."""
    correction: bytes | None
    """The mask, if it is one of those."""


class _Made(NamedTuple):
    """What a photograph's segmentation leaves to be written."""

    row: PhotoRow
    files: dict[str, bytes]
    """By the ending of each file's name."""
    thumbnail: bytes


class _Renewed(NamedTuple):
    """A new row for files that stay as they are."""

    row: PhotoRow
    finished: _Finished


class Pipeline:
    """Threads read and segment the photographs. This one writes, in the order in which the source takes them."""

    def __init__(self, folder: OutputFolder, source: Source, columns: Columns, photographs: Fingerprints) -> None:
        self.folder, self.source, self.columns = folder, source, columns
        self.photographs, self.contents = photographs.paths, photographs
        self.review = Review(folder, self.photographs)
        # The threads read this copy, so that what they find does not depend on how far the writing has come.
        self.stored = dict(folder.entries)
        located = {name: real(path) for name, path in self.photographs.items()}
        self.inputs = {*located.values()}
        self.places = {name: make_key(str(path)) for name, path in located.items()}
        self.replays = False
        """Whether the model must learn again from finished photographs, to go on as an unbroken run would."""
        self.kept = 0
        """How many photographs have the files of an earlier run."""
        self.superseded = 0
        """How many had the files of another model, other options or an earlier release, which were replaced."""
        self.under_other_names: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, entry in self.stored.items():
            if name not in self.photographs:
                self.under_other_names[entry.place, entry.content].append(name)

    def refuse_namesakes(self) -> None:
        """A photograph is the one that a name's files were made from if it has either its path or its content."""
        taken = []
        for name in self.photographs:
            entry = self.stored.get(name)
            if not entry or entry.place in ("", self.places[name]) or not (files := self.folder.present(entry)):
                continue
            try:
                taken += files[:1] if self.contents.of(name) != entry.content else []
            except DasegError:
                continue  # its own row will say so
        if taken:
            raise DasegError(
                f"{self.folder.root} holds masks of other photographs with the same names: {some(taken)}. "
                "Choose another -o, or move those masks away."
            )

    def cards(self) -> Iterator[Card]:
        names = [*self.photographs]
        # One that cannot be read teaches nothing.
        self.replays = self.source.learns and not all(map(self._is_done, self.contents.of_readable()))
        with closing(self.source.each(self._make, names)) as outcomes:
            for place, outcome in outcomes:
                name = names[place]
                try:
                    if isinstance(outcome, Card):
                        yield outcome
                    else:
                        yield self._write(name, outcome) if isinstance(outcome, _Made) else self._keep(name, outcome)
                except (DasegError, OSError) as error:
                    if getattr(error, "errno", None) == errno.ENOSPC:
                        raise
                    yield self._failure(name, error)

    def _file(self, name: str) -> str:
        return (Path(name).parent / self.photographs[name].name).as_posix()

    def _failure(self, name: str, error: Exception) -> Card:
        note = describe(error)
        if not isinstance(error, DasegError):
            note = f"{self._file(name)}: {getattr(error, 'strerror', None) or note}"
        # The table is handed on, and a folder's name may be a patient's.
        note = note.replace(str(self.photographs[name]), self._file(name))
        note = note.replace(f"{self.folder.root}{os.sep}", f"{self.folder.root.name}{os.sep}")
        if name in self.stored and (kept := self.folder.present(self.stored[name])):
            note = f"{note.rstrip('.')}. Kept from an earlier run: {', '.join(kept)}."
        return Card(name, PhotoRow(printable(self._file(name)), FAILED, note=printable(note)))

    def _make(self, segment: Segmenter, name: str) -> _Made | _Renewed | Card:
        """A bare card, if the photograph failed."""
        path, file = self.photographs[name], self._file(name)
        try:
            if file != printable(file):
                raise DasegError(f"The name of {path} is not UTF-8 text. Rename it.")
            read = cache(partial(read_bytes, path))
            finished = self._finished(name, self.contents.of(name, read))
            kept = _Renewed(PhotoRow(**finished.entry.row), finished) if finished and self._holds(finished) else None
            if kept and not self.replays:
                return kept
            picture = decode(read(), str(path))
            photo = to_photo(picture, self.source.task)
            result = segment(name, photo)
            if kept:
                return kept
            if finished and finished.correction and self.columns.follows_corrections:
                shown = f"the corrected mask {finished.entry.row['mask']}"
                result = Drawn.read(finished.correction, shown, photo, self.source.task)
            row = replace(self.columns.row(result, picture), file=file, model=self.source.name)
            if finished and finished.changed:  # its thumbnail is drawn later, from the file
                return _Renewed(replace(row, mask=finished.entry.row["mask"]), finished)
            small = thumbnail(photo, result.mask, row.marks, self.columns.panel) if self.review.may_show(row) else b""
            return _Made(row, output_files(result, self.source.extras, row.marks), small)
        except Exception as error:  # torch, NumPy and OpenCV each have their own for running out of memory
            return self._failure(name, error)

    def _changed_files(self, entry: Entry, name: str) -> list[str] | None:
        """Those that someone has edited; or None, unless a run like this one on `name` finished them all."""
        if entry.run != self.source.key(name):
            return None
        states = {file: self.folder.state(entry, file) for file in entry.files}
        if FileState.UNFINISHED in states.values():
            return None
        return [file for file, state in states.items() if state is FileState.CHANGED]

    def _finished(self, name: str, content: str) -> _Finished | None:
        """Under this name; or under the one that it had among other inputs, if its mask was corrected there."""
        own, *others = (
            self._as_finished(self.stored.get(each), name, content)
            for each in (name, *self.under_other_names.get((self.places[name], content), ()))
        )
        return next((each for each in (own, *others) if each and each.correction), own)

    def _as_finished(self, entry: Entry | None, name: str, content: str) -> _Finished | None:
        if not entry or entry.content != content or (changed := self._changed_files(entry, name)) is None:
            return None
        return _Finished(entry, changed, self.folder.read(entry.row["mask"]) if entry.row["mask"] in changed else None)

    def _basis(self, correction: bytes | None = None) -> str:
        followed = digest(correction) if correction and self.columns.follows_corrections else ""
        return make_key(self.columns.key, followed)

    def _holds(self, finished: _Finished) -> bool:
        """Whether the stored row is the one that this run would make."""
        return finished.entry.basis == self._basis(finished.correction)

    def _is_done(self, name: str) -> bool:
        finished = self._finished(name, self.contents.of(name))
        return finished is not None and self._holds(finished)

    def _keep(self, name: str, renewed: _Renewed) -> Card:
        stored, changed, correction = renewed.finished
        # If it was moved, it may next be edited where it is now.
        entry = replace(stored, place=self.places[name], basis=self._basis(correction), row=asdict(renewed.row))
        if (entry.place, entry.basis) != (stored.place, stored.basis):
            self.folder.record(entry)
        self.kept += 1
        row = replace(renewed.row, file=self._file(name), model=self.source.name)
        row = row.noted(*(f"{file} was changed after daseg wrote it" for file in changed))
        if correction and self.columns.follows_corrections:
            row = row.noted("this row describes the changed mask")
        return Card(name, row, _picture_key(entry, digest(correction) if correction else entry.files[row.mask]))

    def _write(self, name: str, made: _Made) -> Card:
        base, content = name, self.contents.of(name)
        # `a` and `A`, or `a` and `a.probability`, would meet in one file.
        while any((owner := self.folder.owner_of(base + ending)) and owner.name != name for ending in made.files):
            base += "_"
        files, row = {base + ending: data for ending, data in made.files.items()}, replace(made.row, mask=f"{base}.png")
        own = self.folder.present(self.folder.entries.get(name, Entry(name)))
        if clash := [path for file in (*files, *own) if real(path := self.folder.root / file) in self.inputs]:
            raise DasegError(f"{clash[0]} is one of the photographs, and is not overwritten. Choose another -o.")
        spared = self._take_over(self.stored[name], made.files[".png"]) if own and not self.stored[name].place else []
        others = (self.folder.entries[each] for each in self.under_other_names[self.places[name], content])
        stale = [entry for entry in others if not self._changed_files(entry, name)]
        entry = Entry(name, self.places[name], content, self.source.key(name), self._basis(), asdict(row))
        self.folder.write(entry, files, stale, spared)
        if spared and (finished := self._as_finished(self.folder.entries[name], name, content)):
            return self._keep(name, _Renewed(row, finished))
        self.superseded += bool(own) and self.stored[name].run != entry.run
        return Card(name, row, _picture_key(entry, digest(made.files[".png"])), made.thumbnail)

    def _take_over(self, entry: Entry, mask: bytes) -> list[str]:
        """What to spare of a format 1 entry: a corrected mask, which stays as if it were a correction of this run's.

        That format recorded neither the run nor the photograph, so only its mask can tell whether this is the same eye.
        """
        file = entry.paths[0]
        stored, corrected = self.folder.read(file), self.folder.state(entry, file) is FileState.CHANGED
        if not stored or not (corrected or self.folder.is_free(file)):
            return []
        old, new = _vessels_in(stored, file, corrected), _vessels_in(mask, file, corrected=False)
        if (corrected or old.any()) and (old.shape != new.shape or Confusion.of(new, old).dice < _SAME_EYE):
            raise DasegError(
                f"{self.folder.root / file} looks like the mask of another photograph. Move it, or choose another -o."
            )
        # Going on with `measure` is a change of command, which fails on a corrected mask in any format.
        return [file] if corrected and not self.columns.follows_corrections else []

    def draw(self, card: Card) -> bytes:
        """The thumbnail of a photograph whose mask was there already."""
        try:
            photo = to_photo(read_picture(self.photographs[card.name]), self.source.task)
            mask = Drawn.read(read_bytes(self.folder.root / card.row.mask), card.name, photo, self.source.task).mask
        except (DasegError, MemoryError):
            return b""
        return thumbnail(photo, mask, card.row.marks, self.columns.panel)

    def earlier_rows(self) -> list[PhotoRow]:
        note = "from an earlier run: no photograph of this name was given"
        given = {(self.places[name], content) for name, content in self.contents.of_readable().items()}
        gone = [
            entry
            for name, entry in sorted(self.folder.entries.items())
            if name not in self.photographs and (entry.place, entry.content) not in given
        ]
        return [
            replace(PhotoRow(**entry.row), mask=files[0]).noted(note)
            for entry in gone
            if entry.row and (files := self.folder.present(entry))
        ]


def _vessels_in(mask: bytes, name: str, corrected: bool) -> np.ndarray:
    """A correction may be saved in any way that a label may."""
    pixels = decode_drawing(mask, name)
    return to_vessels(pixels, np.ones(pixels.shape[:2], bool))[0] if corrected else pixels.max(2) > 0


def _picture_key(entry: Entry, mask: str) -> str:
    return make_key(entry.content, entry.basis, mask)
