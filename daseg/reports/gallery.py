"""What needs the maps themselves, predicted again from the model that each cell keeps."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daseg.analysis.trials import Trial
from daseg.core.device import choose_device
from daseg.core.errors import DasegError
from daseg.core.hashing import make_key
from daseg.core.tasks import TASKS
from daseg.datasets.loading import Sample
from daseg.images.overlay import error_overlay, jpeg
from daseg.images.photo import Example, spread
from daseg.inference.decisions import decide
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.measures.confusion import Confusion
from daseg.measures.histogram import Histogram
from daseg.measures.shape import found_by_width, width_bands
from daseg.reports.html import embedded
from daseg.reports.table import percent
from daseg.workspace.records import ScoredImage
from daseg.workspace.store import MODEL_FILE, Store

RANKS_SAMPLED = 4


class Picture(NamedTuple):
    title: str
    source: str
    caption: str


def image_dice(image: ScoredImage) -> float:
    return float(np.nan_to_num(Confusion(*np.array(image.confusions).T).dice).mean())


def look_again(
    trials: Mapping[str, Trial], ids: list[str], store: Store
) -> tuple[list[Picture], dict[str, np.ndarray]]:
    """Error maps of the last method's best and worst image; and recall by width, on images from worst to best."""
    last = [*trials.values()][-1]
    ranked = spread(sorted(ids, key=lambda each: -image_dice(last.images[each])), RANKS_SAMPLED)
    pictures = []
    widths: dict[str, np.ndarray] = {}
    for name in ranked:
        example = _sample(last.images[name], last, store).example()
        vessels = example.vessels & example.photo.fov
        bands = width_bands(vessels)
        for method, trial in trials.items():
            classes = _predicted(trial, name, example, store)
            widths[method] = widths.get(method, 0) + found_by_width(classes > 0, vessels, bands)
            if name in (ranked[0], ranked[-1]):
                overlay = error_overlay(example.photo.pixels, classes, example.labels, example.photo.fov)
                title = f"{'Best' if name == ranked[0] else 'Worst'}: {name}"
                caption = f"{method}, Dice {percent(image_dice(trial.images[name]))}"
                pictures.append(Picture(title, embedded(jpeg(overlay, 640), "image/jpeg"), caption))
    return pictures, widths


def _sample(image: ScoredImage, trial: Trial, store: Store) -> Sample:
    picture, mask, label = (Path(path) if path else None for path in image.files)
    assert picture is not None
    sample = Sample(
        image.id, image.subject, picture, label, mask, TASKS[trial.first.study.task], image.whole_frame, store.cache
    )
    if make_key(sample.hashes) != image.files_fingerprint:
        raise DasegError(f"{picture} or its label has changed since it was scored.")
    return sample


def _predicted(trial: Trial, name: str, example: Example, store: Store) -> np.ndarray:
    cell = next(cell for cell in trial.cells if any(image.id == name for image in cell.images))
    model = Model.load(store.folder("cells", cell.key) / MODEL_FILE, choose_device())
    maps, otsu = Predictor(model)(example.photo), trial.protocol.otsu
    return decide(
        maps,
        Histogram.of(maps[0], example.vessels, example.photo.fov).otsu_threshold()
        if otsu
        else model.settings.threshold,
    )
