"""What is made of a cell's maps besides its protocol's scores: added measures, and saved predictions."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from daseg.core.errors import DasegError, describe
from daseg.core.registry import MEASURES
from daseg.datasets.loading import Sample
from daseg.images.photo import Photo
from daseg.measures.base import Scored, figure_of, numbers_of
from daseg.study.components import instance_of
from daseg.study.inputs import reads_of
from daseg.study.save_predictions import MapFolder
from daseg.workspace.records import AddedMeasure, Cell


class Measuring:
    """One added measure, over one cell's images."""

    def __init__(self, measure: AddedMeasure) -> None:
        self.subject = f"The measure '{measure.label}'"
        self._described, self._measure = measure, instance_of(MEASURES, measure)
        self._numbers: dict[str, list[float | None]] = {}

    def take(self, sample: Sample, photo: Photo, image: Scored) -> None:
        self._numbers[sample.id] = [None if math.isnan(each) else each for each in numbers_of(self._measure, image)]

    def finish(self, cell: Cell) -> Cell:
        """With this measure, in place of any of the same label."""
        described, cell = self._described, cell.model_copy(deep=True)
        for image in cell.images:
            image.summaries[described.label] = self._numbers[image.id]
        cell.scores[described.label] = figure_of(self._measure, [self._numbers[image.id] for image in cell.images])
        if described.code:
            described = described.model_copy(update={"reads": reads_of([(MEASURES, described)], {})})
        cell.measures = [*{each.label: each for each in (*cell.measures, described)}.values()]
        return cell


class Extras:
    """One that fails is set aside, so that it costs neither the cell nor the others.

    Store the cell inside the `with` block: leaving it raises the failure.
    """

    def __init__(self, measures: Sequence[AddedMeasure] = (), folder: MapFolder | None = None) -> None:
        self._folder = folder
        self._extras: list[Measuring | MapFolder] = [*map(Measuring, measures), *([folder] if folder else [])]
        self._faults: dict[str, BaseException] = {}

    def __bool__(self) -> bool:
        return bool(self._extras)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._folder:
            self._folder.close()
        if self._faults and error is None:
            faults = [f"{subject} failed: {describe(fault).rstrip('.')}." for subject, fault in self._faults.items()]
            first = next(iter(self._faults.values()))
            raise DasegError(" ".join([*faults, "The rest of the result is stored."])) from first

    def take(self, sample: Sample, photo: Photo, image: Scored) -> None:
        """In any thread."""
        for extra in self._sound():
            with self._guarded(extra.subject):
                extra.take(sample, photo, image)

    def finish(self, cell: Cell) -> Cell:
        for extra in self._sound():
            with self._guarded(extra.subject):
                cell = extra.finish(cell)
        return cell

    def _sound(self) -> list[Measuring | MapFolder]:
        return [extra for extra in self._extras if extra.subject not in self._faults]

    @contextmanager
    def _guarded(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # a plugin may raise anything
            self._faults.setdefault(subject, error)
