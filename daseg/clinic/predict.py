"""Masks, a table and a review page for a folder of photographs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from daseg.clinic.inputs import Fingerprints, find_photographs
from daseg.clinic.outputs import OutputFolder
from daseg.clinic.paths import Place, given_path, real, some
from daseg.clinic.pipeline import Pipeline
from daseg.clinic.review import count_statuses
from daseg.clinic.rows import FAILED, Columns, PhotoRow, Records
from daseg.clinic.segment import Extras
from daseg.clinic.sources import ModelMasks, Source
from daseg.core.device import forget_old_shapes, keep_freed_memory
from daseg.core.errors import DasegError
from daseg.core.progress import track


@dataclass
class Outcome:
    rows: list[PhotoRow]
    records: Records
    """The same, as the table has them."""
    remarks: list[str]
    table: Path
    page: Path

    @property
    def failed(self) -> list[PhotoRow]:
        return [row for row in self.rows if row.status == FAILED]

    def summary(self) -> str:
        return "\n".join([count_statuses(self.rows), *self.remarks])


def predict_folder(
    inputs: Sequence[Place],
    output: Place,
    model_name: Place,
    extras: Extras,
    flips: bool = False,
    device: str = "auto",
) -> Outcome:
    output, photographs, others = given_folders(inputs, output)
    return run_folder(
        photographs, others, output, ModelMasks(model_name, extras, flips, device, photographs), Columns()
    )


def given_folders(
    inputs: Sequence[Place], output: Place, masks: Path | None = None
) -> tuple[Path, Fingerprints, list[Path]]:
    """The output folder, the photographs, and the files beside them that are no pictures."""
    paths, output = [given_path(each, "the photographs") for each in inputs], given_path(output, "-o")
    if real(output) in {real(path if path.is_dir() else path.parent) for path in paths}:
        raise DasegError(f"{output} holds the photographs themselves. Give the masks a folder of their own.")
    photographs = find_photographs(paths, masks, "masks")
    return output, Fingerprints(photographs.paths), photographs.others


def run_folder(
    photographs: Fingerprints, others: Sequence[Path], output: Path, source: Source, columns: Columns
) -> Outcome:
    keep_freed_memory()
    forget_old_shapes()
    with OutputFolder.for_writing(output) as folder:
        pipeline = Pipeline(folder, source, columns, photographs)
        pipeline.refuse_namesakes()
        review = pipeline.review
        for card in track(pipeline.cards(), columns.activity, len(photographs.paths)):
            review.add(card)
        earlier = pipeline.earlier_rows()
        tables = [review.write_table(*each) for each in columns.tables([*review.rows, *earlier]).items()]
        page = review.write_page(earlier, source.name, columns.panel, pipeline.draw)
        left = [file for file in folder.reports() if output / file not in (*tables, page)]
    listed = {
        "Skipped, since they are not pictures": [path.name for path in others],
        "Kept from earlier runs, of photographs that are gone or were not given": [row.mask for row in earlier],
        "Left as another command wrote it, and not brought up to date": left,
    }
    counted = {
        "Masks that an earlier run had made already": pipeline.kept,
        "Masks that replace those of another model, other options or an earlier release": pipeline.superseded,
    }
    remarks = [f"{what}: {count} of {len(review.rows)}." for what, count in counted.items() if count]
    remarks += [f"{what}: {some(names)}." for what, names in listed.items() if names]
    return Outcome(review.rows, columns.records(review.rows), remarks, tables[0], page)
