"""Masks, a table and a review page for a folder of photographs."""

import errno
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daseg.clinic.doubts import doubts
from daseg.clinic.inputs import find_photographs
from daseg.clinic.outputs import Entry, FileState, OutputFolder
from daseg.clinic.paths import Place, given_path, real
from daseg.clinic.review import FAILED, NOT_RETINA, OK, Card, PhotoRow, Review, count_statuses
from daseg.clinic.segment import Extras, Segmentation, for_folders, output_files, thumbnail, to_photo
from daseg.core.device import choose_device, forget_old_shapes, keep_freed_memory
from daseg.core.errors import DasegError, describe
from daseg.core.hashing import digest, make_key
from daseg.core.progress import track
from daseg.core.registry import METHODS
from daseg.core.versions import RESULTS_VERSION
from daseg.images.decode import decode, read_picture
from daseg.images.files import read_bytes
from daseg.inference.predictor import Predictor
from daseg.inference.weights import model_path, open_model
from daseg.measures.confusion import Confusion

_SAME_EYE = 0.4
"""The Dice between two models' masks of one photograph is far above this, and between two eyes' far below."""


@dataclass
class Predicted:
    rows: list[PhotoRow]
    earlier: list[PhotoRow]
    """The masks in the folder whose photographs are not among this run's."""
    others: list[Path]
    """The files that are no pictures."""
    table: Path
    page: Path

    @property
    def failed(self) -> list[PhotoRow]:
        return [row for row in self.rows if row.status == FAILED]

    def summary(self) -> str:
        lines = [count_statuses(self.rows)]
        if self.others:
            lines.append(f"Skipped, since they are not pictures: {_some([path.name for path in self.others])}.")
        if self.earlier:
            masks = _some([row.mask for row in self.earlier])
            lines.append(f"Kept from earlier runs, of photographs that are gone or were not given: {masks}.")
        return "\n".join(lines)


def _some(names: Sequence[str]) -> str:
    listed = ", ".join(names[:5]) + (", ..." if names[5:] else "")
    return f"{len(names)} file{'s' if names[1:] else ''} ({_printable(listed)})"


def _printable(text: str) -> str:
    """Python keeps the bytes of a name that is not UTF-8 as surrogates, which no table or page can hold."""
    return text.encode(errors="backslashreplace").decode()


def predict_folder(
    inputs: Sequence[Place],
    output: Place,
    model_name: Place,
    extras: Extras,
    flips: bool = False,
    device: str = "auto",
) -> Predicted:
    paths, output = [given_path(each, "the photographs") for each in inputs], given_path(output, "-o")
    if real(output) in {real(path if path.is_dir() else path.parent) for path in paths}:
        raise DasegError(f"{output} holds the photographs themselves. Give the masks a folder of their own.")
    photographs = find_photographs(paths)
    model = for_folders(open_model(model_name, choose_device(device)), flips)
    if extras.stages and len(model.network.stages) < 2:
        raise DasegError(
            f"--stages needs a model with stages, such as three-stage, not '{model.settings.architecture}'."
        )
    keep_freed_memory()
    forget_old_shapes()
    with OutputFolder.for_writing(output) as folder:
        predictor, weights = Predictor(model), digest(read_bytes(model_path(model_name)))
        key = make_key(RESULTS_VERSION, weights, extras, flips, *_method_inputs(predictor, photographs.paths))
        run = _Run(key, predictor, _printable(Path(model_name).name), extras)
        pipeline = _Pipeline(folder, run, photographs.paths)
        pipeline.refuse_namesakes()
        review = pipeline.review
        for card in track(pipeline.cards(), "predicting", len(photographs.paths)):
            review.add(card)
        earlier = pipeline.earlier_rows()
        table, page = review.write_table(earlier), review.write_page(earlier, run.model_name, pipeline.draw)
    return Predicted(review.rows, earlier, photographs.others, table, page)


def _method_inputs(predictor: Predictor, photographs: dict[str, Path]) -> list[str]:
    """The code of the methods that a model still runs; and, if it learns from each photograph, all of those."""
    settings, stream = predictor.model.settings, predictor.stream
    inputs = [METHODS.code_fingerprint(method.name) for method in (*settings.added, settings.online) if method]
    for path in photographs.values() if stream and stream.continual else ():
        with suppress(DasegError):  # its own row will say so
            inputs.append(digest(read_bytes(path)))
    return inputs


class _Run(NamedTuple):
    key: str
    """Of all that decides a photograph's files, apart from the photograph."""
    predictor: Predictor
    model_name: str
    """Without its folder, since the outputs are handed on."""
    extras: Extras


class _Made(NamedTuple):
    """What a photograph's segmentation leaves to be written."""

    content: str
    row: PhotoRow
    files: dict[str, bytes]
    """By the ending of each file's name."""
    thumbnail: bytes


class _Pipeline:
    """Threads read and segment the photographs. This one writes, in the photographs' order."""

    def __init__(self, folder: OutputFolder, run: _Run, photographs: dict[str, Path]) -> None:
        self.folder, self.run, self.photographs, self.review = folder, run, photographs, Review(folder, photographs)
        # The threads read this copy, so that what they find does not depend on how far the writing has come.
        self.stored = dict(folder.entries)
        located = {name: real(path) for name, path in photographs.items()}
        self.inputs = {*located.values()}
        self.places = {name: make_key(str(path)) for name, path in located.items()}
        self.replays = False
        """Whether the model must learn again from finished photographs, to go on as an unbroken run would."""
        self.under_other_names: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, entry in self.stored.items():
            if name not in photographs:
                self.under_other_names[entry.place, entry.content].append(name)

    def refuse_namesakes(self) -> None:
        """A photograph is the one that a name's files were made from if it has either its path or its content."""
        taken = []
        for name, path in self.photographs.items():
            entry = self.stored.get(name)
            if not entry or entry.place in ("", self.places[name]) or not (files := self.folder.present(entry)):
                continue
            try:
                taken += files[:1] if digest(read_bytes(path)) != entry.content else []
            except DasegError:
                continue  # its own row will say so
        if taken:
            raise DasegError(
                f"{self.folder.root} holds masks of other photographs with the same names: {_some(taken)}. "
                "Choose another -o, or move those masks away."
            )

    def cards(self) -> Iterator[Card]:
        predictor, names = self.run.predictor, [*self.photographs]
        if stream := predictor.stream:  # `map` would hold every file back until the last was made
            names = stream.order(names)
            self.replays = stream.continual and not all(map(self._is_done, names))
        work = (self._make(predictor, name) for name in names) if stream else predictor.map(self._make, names)
        with closing(work) as outcomes:
            for name, outcome in zip(names, outcomes, strict=True):
                try:
                    yield self._write(name, outcome) if isinstance(outcome, _Made) else self._keep(outcome)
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
        return Card(name, PhotoRow(_printable(self._file(name)), FAILED, note=_printable(note)))

    def _make(self, predictor: Predictor, name: str) -> _Made | Card:
        """A bare card, where there is nothing to write: the photograph is done already, or it failed."""
        path, file = self.photographs[name], self._file(name)
        try:
            if file != _printable(file):
                raise DasegError(f"The name of {path} is not UTF-8 text. Rename it.")
            data = read_bytes(path)
            content = digest(data)
            if (done := self._done(name, content)) and not self.replays:
                return done
            picture = decode(data, str(path))
            result = Segmentation.of(to_photo(picture, predictor.task), predictor)
            if done:
                return done
            reasons = doubts(result, picture)
            row = PhotoRow(
                file=file,
                status=NOT_RETINA if reasons else OK,
                vessel_density=round(np.count_nonzero(result.native_classes) / np.count_nonzero(result.photo.fov), 4),
                scale=result.size,
                confidence=round(result.confidence, 4),
                note="; ".join(reasons),
                model=self.run.model_name,
            )
            small = thumbnail(result.photo, result.mask) if self.review.may_show(row) else b""
            return _Made(content, row, output_files(result, self.run.extras, predictor), small)
        except Exception as error:  # torch, NumPy and OpenCV each have their own for running out of memory
            return self._failure(name, error)

    def _changed_files(self, entry: Entry) -> list[str] | None:
        """Those that someone has edited; or None, unless a run like this one finished them all."""
        if entry.run != self.run.key:
            return None
        states = {file: self.folder.state(entry, file) for file in entry.files}
        if FileState.UNFINISHED in states.values():
            return None
        return [file for file, state in states.items() if state is FileState.CHANGED]

    def _is_done(self, name: str) -> bool:
        try:
            return self._done(name, digest(read_bytes(self.photographs[name]))) is not None
        except DasegError:
            return True  # it teaches nothing

    def _done(self, name: str, content: str) -> Card | None:
        entry = self.stored.get(name)
        if not entry or entry.content != content or (changed := self._changed_files(entry)) is None:
            return None
        row = replace(PhotoRow(**entry.row), file=self._file(name), model=self.run.model_name)
        row = _noted(row, *(f"{file} was changed after daseg wrote it" for file in changed))
        mask = digest(self.folder.read(row.mask) or b"") if row.mask in changed else entry.files[row.mask]
        return Card(name, row, make_key(content, mask))

    def _keep(self, card: Card) -> Card:
        if card.row.status != FAILED:
            entry = self.stored[card.name]
            if entry.place != self.places[card.name]:  # it was moved, and may next be edited where it is now
                self.folder.record(replace(entry, place=self.places[card.name]))
        return card

    def _write(self, name: str, made: _Made) -> Card:
        base = name
        # `a` and `A`, or `a` and `a.probability`, would meet in one file.
        while any((owner := self.folder.owner_of(base + ending)) and owner.name != name for ending in made.files):
            base += "_"
        files, row = {base + ending: data for ending, data in made.files.items()}, replace(made.row, mask=f"{base}.png")
        own = self.folder.present(self.folder.entries.get(name, Entry(name)))
        if clash := [path for file in (*files, *own) if real(path := self.folder.root / file) in self.inputs]:
            raise DasegError(f"{clash[0]} is one of the photographs, and is not overwritten. Choose another -o.")
        if own and not self.stored[name].place:
            self._refuse_other_eye(self.stored[name].paths[0], made.files[".png"])
        others = (self.folder.entries[each] for each in self.under_other_names[self.places[name], made.content])
        stale = [entry for entry in others if self._changed_files(entry) is None]
        self.folder.write(Entry(name, self.places[name], made.content, self.run.key, asdict(row)), files, stale)
        return Card(name, row, make_key(made.content, digest(made.files[".png"])), made.thumbnail)

    def _refuse_other_eye(self, file: str, mask: bytes) -> None:
        """Format 1 did not record the photograph, so only its mask can tell whether this is the same one."""
        stored = self.folder.read(file)
        if not stored or not self.folder.is_free(file):
            return
        old, new = (decode(data, file).max(2) > 0 for data in (stored, mask))
        if old.any() and (old.shape != new.shape or Confusion.of(new, old).dice < _SAME_EYE):
            raise DasegError(
                f"{self.folder.root / file} looks like the mask of another photograph. Move it, or choose another -o."
            )

    def draw(self, card: Card) -> bytes:
        """The thumbnail of a photograph that an earlier run segmented."""
        try:
            photo = to_photo(read_picture(self.photographs[card.name]), self.run.predictor.task)
            mask = read_picture(self.folder.root / card.row.mask)
        except (DasegError, MemoryError):
            return b""
        return thumbnail(photo, mask) if mask.shape[:2] == photo.frame else b""

    def earlier_rows(self) -> list[PhotoRow]:
        note = "from an earlier run: no photograph of this name was given"
        return [
            _noted(replace(PhotoRow(**entry.row), mask=files[0]), note)
            for name, entry in sorted(self.folder.entries.items())
            if entry.row and name not in self.photographs and (files := self.folder.present(entry))
        ]


def _noted(row: PhotoRow, *notes: str) -> PhotoRow:
    return replace(row, note="; ".join(filter(None, (row.note, *notes))))
