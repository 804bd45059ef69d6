"""A model's own doubt, told from a camera's faintness by showing every model the same clear photograph.

One that learnt from loose labels, or from several observers, doubts more on every camera.
"""

from pathlib import Path

from daseg.images.decode import read_picture
from daseg.images.photo import Photo
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor

PHOTOGRAPH = Path(__file__).with_suffix(".jpg")
"""A healthy eye, by Mikael Häggström (2014), who put it in the public domain."""
SIZE = 640
_USUAL = 0.26
"""The most doubt on it of the models that the constants for faintness were chosen with."""


def own_doubt(model: Model) -> float:
    """By how much more than usual the model doubts. A photograph says nothing of a model for angiograms."""
    if model.task.grey:
        return 0.0
    plain = model.untrimmed().with_prediction(flips=False, blend=(1.0,))
    working = Predictor(plain).at_working_scale(Photo.crop(read_picture(PHOTOGRAPH)), SIZE)
    return max(0.0, working.doubt - _USUAL)
