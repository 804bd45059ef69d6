"""Masks, a table and a review page for a folder of photographs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from daseg.clinic.inputs import OWN_FOLDER, find_photographs, to_photo
from daseg.clinic.outputs import Finished, OutputFolder
from daseg.clinic.segment import Extras, Segmentation, output_files
from daseg.core.device import choose_device, keep_freed_memory
from daseg.core.errors import DasegError, describe
from daseg.core.files import write_atomically
from daseg.core.hashing import digest, make_key
from daseg.core.progress import track
from daseg.core.versions import RESULTS_VERSION
from daseg.images.files import read_bytes
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.inference.weights import model_path, open_model
from daseg.reports.html import embedded, render
from daseg.reports.table import as_csv

OK, NOT_RETINA, FAILED = "ok", "not-retina", "failed"
_PICTURED = 100
"""Photographs shown on the review page; the rest are listed."""


@dataclass
class PhotoRow:
    file: str
    status: str
    vessel_density: float | None = None
    scale: int | None = None
    confidence: float | None = None
    mask: str = ""
    note: str = ""


@dataclass
class Predicted:
    rows: list[PhotoRow]
    table: Path
    page: Path

    @property
    def failed(self) -> list[PhotoRow]:
        return [row for row in self.rows if row.status == FAILED]

    def counts(self) -> str:
        return _counts(self.rows)


def _counts(rows: Sequence[PhotoRow]) -> str:
    counts = Counter(row.status for row in rows)
    return f"{counts[OK]} segmented, {counts[NOT_RETINA]} flagged as no retina, {counts[FAILED]} failed."


def for_folders(model: Model, flips: bool = False) -> Model:
    """A folder may mix cameras, so each photograph gets its own scale."""
    prediction = model.prediction
    return model.with_prediction(search=True, square=False, flips=flips, blend=prediction.blend if flips else (1.0,))


def predict_folder(
    inputs: Sequence[Path],
    output: Path,
    model_name: str | Path,
    extras: Extras,
    flips: bool = False,
    device: str = "auto",
) -> Predicted:
    if any(output.resolve() == (path if path.is_dir() else path.parent).resolve() for path in inputs):
        raise DasegError(f"{output} holds the photographs themselves. Give the masks a folder of their own.")
    photographs = find_photographs(inputs, ignored=output)
    model = for_folders(open_model(model_name, choose_device(device)), flips)
    if extras.stages and len(model.network.stages) < 2:
        raise DasegError(
            f"--stages needs a model with stages, such as three-stage, not '{model.settings.architecture}'."
        )
    settings = make_key(RESULTS_VERSION, digest(read_bytes(model_path(model_name))), extras, flips)
    keep_freed_memory()
    (output / OWN_FOLDER).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(output / OWN_FOLDER / "lock", blocking=False):
            run = _Run(OutputFolder(output), model, extras, settings, photographs)
            return run.report([*track(run.rows(), "predicting", len(photographs))], str(model_name))
    except Timeout as error:
        raise DasegError(f"Another daseg is writing to {output}.") from error


class _Made(NamedTuple):
    """What a photograph's segmentation leaves to be written."""

    key: str
    row: PhotoRow
    files: dict[str, bytes]
    """By the ending of each file's name."""
    thumbnail: bytes


class _Run:
    """Threads read and segment the photographs. This one writes, in the photographs' order."""

    def __init__(
        self, folder: OutputFolder, model: Model, extras: Extras, settings: str, photographs: dict[str, Path]
    ) -> None:
        self.folder, self.model, self.extras, self.settings = folder, model, extras, settings
        self.photographs, self.finished = photographs, folder.finished()
        self.inputs = {path.resolve() for path in photographs.values()}
        self.claimed: set[str] = set()

    def rows(self) -> Iterator[PhotoRow]:
        with closing(Predictor(self.model).map(self._make, self.photographs)) as outcomes:
            for name, outcome in zip(self.photographs, outcomes, strict=True):
                try:
                    yield self._write(name, outcome) if isinstance(outcome, _Made) else self._keep(name, outcome)
                except DasegError as error:
                    yield self._failure(name, error)

    def _file(self, name: str) -> str:
        return (Path(name).parent / self.photographs[name].name).as_posix()

    def _failure(self, name: str, error: Exception) -> PhotoRow:
        return PhotoRow(self._file(name), FAILED, note=describe(error))

    def _make(self, predictor: Predictor, name: str) -> _Made | PhotoRow:
        """A bare row, where there is nothing to write: the photograph is done already, or it failed."""
        path, file = self.photographs[name], self._file(name)
        try:
            data = read_bytes(path)
            key = make_key(self.settings, digest(data))
            if name in self.finished and self.finished[name].key == key:
                return PhotoRow(**self.finished[name].row | {"file": file})
            result = Segmentation.of(to_photo(data, path, self.model.task), predictor)
            classes, doubts = result.native_classes(), result.doubts()
            row = PhotoRow(
                file=file,
                status=NOT_RETINA if doubts else OK,
                vessel_density=round(np.count_nonzero(classes) / np.count_nonzero(result.photo.fov), 4),
                scale=result.size,
                confidence=round(result.confidence, 4),
                note="; ".join(doubts),
            )
            return _Made(key, row, output_files(result, classes, self.extras, predictor), result.thumbnail())
        except (DasegError, MemoryError) as error:
            return self._failure(name, error)

    def _keep(self, name: str, row: PhotoRow) -> PhotoRow:
        if row.status != FAILED:
            self.claimed |= {file.casefold() for file in self.finished[name].outputs}
        return row

    def _write(self, name: str, made: _Made) -> PhotoRow:
        base = name
        # `a` and `A`, or `a` and `a.probability`, would meet in one file.
        while any((base + ending).casefold() in self.claimed for ending in made.files):
            base += "_"
        files, row = {base + ending: data for ending, data in made.files.items()}, replace(made.row, mask=f"{base}.png")
        if clash := [path for file in files if (path := self.folder.root / file).resolve() in self.inputs]:
            raise DasegError(f"{clash[0]} is one of the photographs, and is not overwritten. Choose another -o.")
        self.folder.write(name, files)
        write_atomically(self._thumbnail(row), made.thumbnail)
        self.folder.finish(name, Finished(made.key, [*files], asdict(row)))
        self.claimed |= {file.casefold() for file in files}
        return row

    def _thumbnail(self, row: PhotoRow) -> Path:
        return self.folder.own / "thumbnails" / f"{make_key(row.mask)}.jpg"

    def report(self, rows: list[PhotoRow], model_name: str) -> Predicted:
        # With a BOM, Excel reads names in any script.
        table = as_csv([asdict(row) for row in rows]).encode("utf-8-sig", errors="replace")
        ranked = sorted(rows, key=lambda row: ((FAILED, NOT_RETINA, OK).index(row.status), row.confidence or 0))
        thumbnails = [self._thumbnail(row) for row in ranked[:_PICTURED]]
        pictures = [embedded(path.read_bytes(), "image/jpeg") if path.exists() else "" for path in thumbnails]
        cards = zip(ranked, pictures, strict=False)
        page = render(
            "review.html", "daseg.clinic", counts=_counts(rows), model=model_name, cards=cards, rest=ranked[_PICTURED:]
        )
        return Predicted(
            rows, self.folder.write_report("results", ".csv", table), self.folder.write_report("review", ".html", page)
        )
