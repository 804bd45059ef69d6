"""Masks, a table and a review page for a folder of photographs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from daseg.clinic.inputs import OWN_FOLDER, find_photographs, to_photo
from daseg.clinic.outputs import OutputFolder
from daseg.clinic.segment import Extras, Segmentation, output_files
from daseg.core.device import choose_device, keep_freed_memory
from daseg.core.errors import DasegError, describe
from daseg.core.files import write_atomically
from daseg.core.hashing import digest, make_key
from daseg.core.progress import track
from daseg.core.versions import RESULTS_VERSION
from daseg.images.files import read_bytes
from daseg.images.photo import Photo
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.inference.weights import model_path, open_model
from daseg.reports.html import embedded, render
from daseg.reports.table import as_csv

OK, NOT_RETINA, FAILED = "ok", "not-retina", "failed"
_PICTURED = 100
"""Photographs shown on the review page; the rest are listed."""


@dataclass
class Row:
    file: str
    status: str
    vessel_density: float | None = None
    scale: int | None = None
    confidence: float | None = None
    mask: str = ""
    note: str = ""


@dataclass
class Outcome:
    rows: list[Row]
    table: Path
    page: Path

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row.status == FAILED]

    def counts(self) -> str:
        return _counts(self.rows)


def _counts(rows: Sequence[Row]) -> str:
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
) -> Outcome:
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
            rows = [run.row(name, path) for name, path in track(photographs.items(), "predicting")]
            return run.report(rows, str(model_name))
    except Timeout as error:
        raise DasegError(f"Another daseg is writing to {output}.") from error


class _Run:
    def __init__(
        self, folder: OutputFolder, model: Model, extras: Extras, settings: str, photographs: dict[str, Path]
    ) -> None:
        self.folder, self.model, self.extras, self.settings = folder, model, extras, settings
        self.predictor = Predictor(model)
        self.inputs = {path.resolve() for path in photographs.values()}
        self.claimed: set[str] = set()

    def row(self, name: str, path: Path) -> Row:
        file = (Path(name).parent / path.name).as_posix()
        try:
            data = read_bytes(path)
            key = make_key(self.settings, digest(data))
            stored = self.folder.finished(name, key)
            row = (
                replace(Row(**stored), file=file)
                if stored
                else self._segment(name, file, key, to_photo(data, path, self.model.task))
            )
            self.claimed |= {each.casefold() for each in self.folder.outputs(name)}
            return row
        except (DasegError, MemoryError) as error:
            return Row(file, FAILED, note=describe(error))

    def _segment(self, name: str, file: str, key: str, photo: Photo) -> Row:
        result = Segmentation.of(photo, self.predictor)
        classes, doubts = result.native_classes(), result.doubts()
        files = output_files(result, classes, self.extras, self.predictor)
        base = name
        # `a` and `A`, or `a` and `a.probability`, would meet in one file.
        while any((base + ending).casefold() in self.claimed for ending in files):
            base += "_"
        if clash := [path for ending in files if (path := self.folder.root / (base + ending)).resolve() in self.inputs]:
            raise DasegError(f"{clash[0]} is one of the photographs, and is not overwritten. Choose another -o.")
        row = Row(
            file=file,
            status=NOT_RETINA if doubts else OK,
            vessel_density=round(np.count_nonzero(classes) / np.count_nonzero(photo.fov), 4),
            scale=result.size,
            confidence=round(result.confidence, 4),
            mask=f"{base}.png",
            note="; ".join(doubts),
        )
        self.folder.write(name, {base + ending: data for ending, data in files.items()})
        write_atomically(self._thumbnail(row), result.thumbnail())
        self.folder.finish(name, key, [base + ending for ending in files], asdict(row))
        return row

    def _thumbnail(self, row: Row) -> Path:
        return self.folder.own / "thumbnails" / f"{make_key(row.mask)}.jpg"

    def report(self, rows: list[Row], model_name: str) -> Outcome:
        # With a BOM, Excel reads names in any script.
        table = as_csv([asdict(row) for row in rows]).encode("utf-8-sig", errors="replace")
        ranked = sorted(rows, key=lambda row: ((FAILED, NOT_RETINA, OK).index(row.status), row.confidence or 0))
        thumbnails = [self._thumbnail(row) for row in ranked[:_PICTURED]]
        pictures = [embedded(path.read_bytes(), "image/jpeg") if path.exists() else "" for path in thumbnails]
        cards = zip(ranked, pictures, strict=False)
        page = render("review.html", counts=_counts(rows), model=model_name, cards=cards, rest=ranked[_PICTURED:])
        return Outcome(
            rows, self.folder.write_report("results", ".csv", table), self.folder.write_report("review", ".html", page)
        )
