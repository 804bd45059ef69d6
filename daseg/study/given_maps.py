"""Score another tool's maps, or a second observer's labels, as if they were a model's."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from daseg.core.errors import DasegError
from daseg.core.hashing import digest, make_key
from daseg.core.progress import track
from daseg.core.tasks import Task
from daseg.core.versions import RESULTS_VERSION
from daseg.datasets.loading import Sample
from daseg.evaluation.protocols import Protocol
from daseg.images.decode import read_probabilities, size_text
from daseg.images.files import read_bytes
from daseg.images.photo import Photo
from daseg.measures.confusion import Confusion
from daseg.measures.histogram import Histogram
from daseg.study.execute import provenance
from daseg.study.jobs import TargetSet
from daseg.study.score_target import score_target
from daseg.workspace.records import EXTERNAL, Cell, Component, Origin, Study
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


def external_cell(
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
    with store.create().lock(key):
        if not store.is_done("cells", key):
            with store.attempt(key, f"score {predictions.name} on {target.name}") as output:
                cell = Cell(
                    key=key,
                    study=study,
                    methods=[Component(name=predictions.name, package=EXTERNAL, code=contents)],
                    seed=0,
                    target=target.name,
                    target_data=target.fingerprint,
                    threshold=predictions.threshold,
                    provenance=provenance(Origin(command=command), torch.device("cpu")),
                    **score_target(predictions.maps, target, predictions.threshold, protocol, output),
                )
                store.commit("cells", cell, output)
    stored = store.cell(key)
    assert stored is not None
    return stored


def every_way(predictions: Predictions, target: TargetSet) -> Iterator[tuple[str, str, str, float, float, float]]:
    """Region, averaging and threshold, then the AUC, Dice and accuracy that each choice gives."""
    regions: dict[str, list[Histogram]] = {"inside the FOV": [], "whole frame": []}
    for sample in track(target.scored, "scoring"):
        photo = sample.photo()
        scores, truth = predictions.frame(sample, photo)[0], sample.labels(photo)[0]
        regions["inside the FOV"].append(Histogram.of(scores, truth, photo.uncrop(photo.fov)))
        regions["whole frame"].append(Histogram.of(scores, truth))
    thresholds: dict[str, Callable[[Histogram], float]] = {
        "fixed": lambda _: predictions.threshold,
        "best (oracle)": Histogram.best_threshold,
    }
    for region, histograms in regions.items():
        for averaging, parts in (("pooled", [sum(histograms, Histogram.empty())]), ("per image", histograms)):
            for name, threshold in thresholds.items():
                confusion = Confusion(*np.array([part.at(threshold(part)) for part in parts]).T)
                auc, dice, accuracy = np.nanmean(
                    [[part.auc() for part in parts], confusion.dice, confusion.accuracy], 1
                )
                yield region, averaging, name, auc, dice, accuracy
