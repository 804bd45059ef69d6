"""Signs, needing no labels, that adaptation went wrong."""

import numpy as np

from daseg.images.photo import Lazy, Photo
from daseg.inference.decisions import decide
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.measures.confusion import Confusion
from daseg.workspace.records import Alarms

_IMAGES = 4


def sound_alarms(before: Model, after: Model, target: Lazy[Photo]) -> Alarms:
    total = np.zeros(4)
    for photo in target.sample(_IMAGES):
        old = _vessels(before, photo)
        total += Confusion.of(old if after is before else _vessels(after, photo), old)
    both = Confusion(*total)
    return Alarms(
        fraction_before=(both.tp + both.fn) / total.sum(),
        fraction_after=(both.tp + both.fp) / total.sum(),
        agreement=np.nan_to_num(both.dice, nan=1.0),
    )


def _vessels(model: Model, photo: Photo) -> np.ndarray:
    maps = Predictor(model.with_prediction(flips=False))(photo)
    return decide(maps, model.settings.threshold)[photo.fov] > 0
