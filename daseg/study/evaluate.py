"""Find another tool's predictions for a set, and score them."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from daseg.core.errors import DasegError, unknown_name
from daseg.core.registry import METHODS
from daseg.core.tasks import Task
from daseg.datasets.base import Record
from daseg.datasets.catalog import Catalog
from daseg.datasets.folder import files_for
from daseg.evaluation.protocols import choose_protocol
from daseg.images.files import pictures_under
from daseg.reports.table import Table, percent
from daseg.study.given_maps import Predictions, every_way, external_cell
from daseg.study.sets import Sets
from daseg.tracking.tracker import Tracker
from daseg.workspace.records import ORACLE, Cell
from daseg.workspace.store import Store


@dataclass
class Evaluation:
    catalog: Catalog
    store: Store
    dataset: str
    folder: Path | None = None
    observer: str | None = None
    """Score this observer's labels, in place of a folder."""
    name: str | None = None
    threshold: float = 0.5
    protocol: str | None = None
    test_split: bool = False
    """Score only the set's test split, as for a model that was trained on the rest."""

    def __post_init__(self) -> None:
        if (self.folder is None) == (self.observer is None):
            raise DasegError("Give either a folder of predictions, or --observer.")
        if not 0 < self.threshold < 1:
            raise DasegError(f"The threshold must lie between 0 and 1, not {self.threshold}.")
        sets = Sets(self.catalog, self.store.create().cache)
        self._found = sets.find(self.dataset)
        self._protocol = choose_protocol(self.protocol, self._found.dataset.task)
        scheme = self._protocol.splits
        self._target = (
            sets.held_out(self._found, scheme, own=False) if self.test_split else sets.target(self._found, scheme)
        )
        if not self._target.scored:
            raise DasegError(f"'{self.dataset}' has no labels to score against.")
        name = self.name or (self.folder.resolve().name if self.folder else f"observer-{self.observer}")
        if name in (*METHODS.names(), ORACLE):
            raise DasegError(f"'{name}' is a method of daseg's own. Give these predictions another --name.")
        self._predictions = Predictions(name, self._files(), self.threshold)

    def _files(self) -> dict[str, Path]:
        found = self._found
        if self.folder is None:
            if self.observer not in found.dataset.observers:
                raise unknown_name(f"observer of {self.dataset}", str(self.observer), found.dataset.observers)
            files = {
                record.id: record.labels[self.observer] for record in found.records if self.observer in record.labels
            }
        elif not self.folder.is_dir():
            raise DasegError(f"The folder {self.folder} does not exist.")
        else:
            files = predictions_in(self.folder, found.records, found.dataset.task)
        if missing := [sample.image.name for sample in self._target.scored if sample.id not in files]:
            hint = "" if self.test_split else " If only the test split was predicted, pass --test-split."
            raise DasegError(
                f"There is no prediction for {len(missing)} images, such as {', '.join(missing[:3])}.{hint}"
            )
        return files

    def cell(self) -> Cell:
        words = [str(self.folder)] if self.folder else ["--observer", str(self.observer)]
        words += ["--dataset", self.dataset, "--name", self._predictions.name, "--threshold", str(self.threshold)]
        command = shlex.join(
            ["daseg", "evaluate", *words, "--protocol", self._protocol.name, *["--test-split"] * self.test_split]
        )
        cell = external_cell(
            self._predictions, self._target, self._found.dataset.task, self._protocol, self.store, command
        )
        Tracker(self.store).sync()
        return cell

    def all_protocols(self) -> Table:
        if self._protocol.classes > 1:
            raise DasegError("--all-protocols compares ways to score vessels against background, not several classes.")
        rows = [[*way[:3], *map(percent, way[3:])] for way in every_way(self._predictions, self._target)]
        header = ["region", "averaging", "threshold", "AUC", "Dice", "Acc"]
        return Table(f"The same predictions on {self.dataset}, scored every way (%)", header, rows, text_columns=3)


def predictions_in(folder: Path, records: list[Record], task: Task) -> dict[str, Path]:
    """By record id. A probability map beats a mask beside it, unless it could not tell the classes apart."""
    paths = [path for path in pictures_under(folder) if not path.name.endswith(".overlay.jpg")]
    soft = [path for path in paths if path.name.endswith(".probability.png")]
    return files_for(
        records, folder, soft if soft and task.classes == 1 else [path for path in paths if path not in soft]
    )
