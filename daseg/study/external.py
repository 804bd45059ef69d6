"""Score another tool's predictions, or a second observer's labels, as if they were a model's."""

import shlex
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from daseg.core.errors import DasegError, unknown_name
from daseg.core.hashing import digest, make_key
from daseg.core.parallel import in_threads
from daseg.core.progress import track
from daseg.core.registry import METHODS
from daseg.core.tasks import Task
from daseg.core.versions import RESULTS_VERSION
from daseg.datasets.catalog import Catalog
from daseg.datasets.folder import files_for
from daseg.datasets.loading import Sample
from daseg.datasets.records import Record
from daseg.evaluation.every_way import Way, every_way
from daseg.evaluation.protocols import Protocol, choose_protocol
from daseg.evaluation.scoring import Truth
from daseg.images.decode import read_probabilities, size_text
from daseg.images.files import pictures_under, read_bytes
from daseg.images.photo import Photo
from daseg.study.jobs import TargetSet
from daseg.study.score_target import TargetScorer
from daseg.study.sets import Sets
from daseg.tracking.tracker import Tracker
from daseg.workspace.ledger import note_inputs, sighting
from daseg.workspace.records import EXTERNAL, ORACLE, Cell, Component, Origin, Provenance, Study
from daseg.workspace.store import Store


@dataclass(frozen=True)
class Predictions:
    name: str
    files: Mapping[str, Path]
    """By the id of their image."""
    threshold: float = 0.5

    def frame(self, sample: Sample, photo: Photo) -> np.ndarray:
        """(classes, H, W) over the whole frame."""
        path = self.files[sample.id]
        scores = read_probabilities(path) if sample.task.classes == 1 else None
        if scores is None:
            return replace(sample, label=path).labels(photo).astype(np.float32)
        if scores.shape != photo.frame:
            raise DasegError(
                f"{path} is {size_text(scores.shape)}, but its image {sample.image} is {size_text(photo.frame)}."
            )
        return scores[None]

    def maps(self, sample: Sample, photo: Photo) -> np.ndarray:
        return self.frame(sample, photo)[:, *photo.box]


@dataclass
class ExternalEvaluation:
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
        self._inputs = [*sets.inputs.values()]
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
            files = _predictions_in(self.folder, found.records, found.dataset.task)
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
        cell = _stored_cell(
            self._predictions, self._target, self._found.dataset.task, self._protocol, self.store, command
        )
        if self.store.is_writable():
            # Their folder is often written over, so predictions stand until others are scored under their name.
            subject = f"what was scored as '{self._predictions.name}'"
            scored = sighting(subject, cell.key, role=f"{self._target.name} {self._protocol.name}")
            note_inputs(self.store, [*self._inputs, scored])
            Tracker(self.store, file_names=[] if self.name or self.observer else [cell.method]).sync([cell.key])
        return cell

    def all_protocols(self) -> list[Way]:
        if self._protocol.classes > 1:
            raise DasegError("--all-protocols compares ways to score vessels against background, not several classes.")
        return [*every_way(map(self._beside_truth, track(self._target.scored, "scoring")), self.threshold)]

    def _beside_truth(self, sample: Sample) -> tuple[np.ndarray, Truth]:
        photo = sample.photo()
        return self._predictions.frame(sample, photo)[0], Truth(sample.labels(photo), photo)


def _predictions_in(folder: Path, records: list[Record], task: Task) -> dict[str, Path]:
    """By record id. A probability map beats a mask beside it, unless it could not tell the classes apart."""
    paths = [path for path in pictures_under(folder) if not path.name.endswith(".overlay.jpg")]
    soft = [path for path in paths if path.name.endswith(".probability.png")]
    return files_for(
        records, folder, soft if soft and task.classes == 1 else [path for path in paths if path not in soft]
    )


def _stored_cell(
    predictions: Predictions, target: TargetSet, task: Task, protocol: Protocol, store: Store, command: str
) -> Cell:
    contents = make_key(
        [digest(read_bytes(predictions.files[sample.id])) for sample in target.scored], predictions.threshold
    )
    nothing = Component(name=EXTERNAL)
    study = Study(
        architecture=nothing,
        recipe=nothing,
        source=EXTERNAL,
        source_data="",
        protocol=protocol.name,
        task=task.name,
        precision="",
        results_version=RESULTS_VERSION,
    )
    key = make_key(study.identity, predictions.name, contents, target.name, target.fingerprint)
    with nullcontext() if store.is_done("cells", key) else store.create().lock(key):
        if not store.is_done("cells", key):
            with store.attempt(key, f"score {predictions.name} on {target.name}") as output:
                scorer = TargetScorer(target, predictions.threshold, protocol, output)
                summaries = in_threads(
                    lambda each: scorer.summarise(partial(predictions.maps, each), each), scorer.samples
                )
                cell = Cell(
                    key=key,
                    study=study,
                    methods=[Component(name=predictions.name, package=EXTERNAL, code=contents)],
                    seed=0,
                    target=target.name,
                    target_data=target.fingerprint,
                    inputs=(target.id, key),
                    threshold=predictions.threshold,
                    provenance=Provenance.now(Origin(command=command), "cpu", threads=1),
                    **scorer.outcome(summaries),
                )
                store.commit("cells", cell, output)
    stored = store.cell(key)
    assert stored is not None
    return stored
