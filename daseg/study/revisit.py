"""Predict a scored image again, from the model that each cell keeps: the maps themselves are not stored."""

from collections.abc import Mapping
from pathlib import Path

from daseg.analysis.trials import Trial
from daseg.core.device import choose_device
from daseg.core.errors import DasegError
from daseg.core.hashing import make_key
from daseg.core.tasks import TASKS
from daseg.datasets.loading import Sample
from daseg.evaluation.diagnosis import Diagnoser, Diagnosis
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.workspace.records import ScoredImage
from daseg.workspace.store import MODEL_FILE, Store


def revisit(trials: Mapping[str, Trial], image_id: str, store: Store) -> dict[str, Diagnosis]:
    """By method, as `trials` is."""
    last = [*trials.values()][-1]
    example = _sample(last.images[image_id], last, store).example()
    diagnose, diagnoses = Diagnoser(example, last.protocol), {}
    for method, trial in trials.items():
        cell = next(cell for cell in trial.cells if any(image.id == image_id for image in cell.images))
        model = Model.load(store.folder("cells", cell.key) / MODEL_FILE, choose_device())
        diagnoses[method] = diagnose(Predictor(model)(example.photo), model.settings.threshold)
    return diagnoses


def _sample(image: ScoredImage, trial: Trial, store: Store) -> Sample:
    picture, mask, label = (Path(path) if path else None for path in image.files)
    assert picture is not None
    task, cache = TASKS[trial.first.study.task], store.cache if store.is_writable() else None
    sample = Sample(image.id, image.subject, picture, label, mask, task, image.whole_frame, cache)
    if make_key(sample.hashes) != image.files_fingerprint:
        raise DasegError(f"{picture} or its label has changed since it was scored.")
    return sample
