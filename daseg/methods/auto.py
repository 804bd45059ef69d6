"""daseg's own method: choose the scale, adapt at it, and fit the strokes to the camera.

`docs/auto.md` gives the reason for each part, and the ablation.
"""

from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from daseg.core.progress import track
from daseg.core.registry import METHODS
from daseg.images.photo import Photo
from daseg.inference.model import Model, Prediction
from daseg.inference.predictor import Predictor
from daseg.inference.strokes import Habits, Strokes
from daseg.inference.yardstick import own_doubt
from daseg.methods.adabn import AdaBN
from daseg.methods.base import Method
from daseg.methods.clutter import STEPS, Clutter
from daseg.methods.context import Context
from daseg.methods.pseudolabel import self_train
from daseg.methods.rescale import Rescale


def typical_strokes(model: Model, context: Context, images: int) -> Strokes:
    def strokes(predictor: Predictor, load: Callable[[], Photo]) -> Strokes:
        photo = load()
        size = predictor.size_for(photo)
        return Strokes.of(predictor.at_working_scale(photo, size), size, photo.size, predictor.threshold)

    loaders = context.target.sample(images).loaders
    return Strokes.typical(track(Predictor(model.untrimmed()).map(strokes, loaders), "strokes", len(loaders)))


def _learnt_from_labels(model: Model) -> bool:
    return any(METHODS.is_at_hand(name) and METHODS.load(name).needs_labels for name in model.settings.methods)


class AutoFree(Method):
    """The best method that needs no source images: it fits the scale, batch norm, stroke width and threshold."""

    search: bool = True
    """Choose each photograph's scale, and blend four scales around it."""
    trim: float = Field(1.0, ge=0)
    """The share of the distance that it finds by which the vessels' edges are moved."""
    threshold: bool = True
    """Lower the threshold where vessels are faint. An artery/vein model has none."""
    relative: bool = True
    """Before judging faintness, subtract the model's excess doubt on a clear photograph that comes with daseg."""
    images: int = Field(16, ge=1)
    """Target images adapted on, at most."""
    batches: int = Field(20, ge=0)
    """Batches that the statistics are measured on. Angiograms, and networks without batch norm, skip this."""

    habits: ClassVar[Habits] = Habits()

    def change_prediction(self, model: Model, context: Context) -> Prediction:
        return Rescale(images=self.images).change_prediction(model, context) if self.search else model.prediction

    def adapt(self, model: Model, context: Context) -> Model:
        unsure = own_doubt(model) if self.relative else 0.0
        # An angiogram's statistics are those of its capillaries, and following them makes the model mark more of those.
        if self.batches and model.network.batch_norms() and not model.task.grey:
            model = AdaBN(share=0.5, batches=self.batches, images=self.images).adapt(model, context)
        strokes, habits = typical_strokes(model, context, self.images), self.habits
        strokes = strokes._replace(doubt=strokes.doubt - unsure)
        if model.prediction.search:
            zoom = habits.boldness.zoom(strokes.doubt)
            model = model.with_prediction(blend=[zoom * each for each in model.prediction.blend])
        if _learnt_from_labels(model):  # it knows its observer's habits, which beats a guess at them
            return model
        model = model.untrimmed().with_prediction(margin=self.trim * habits.margin(strokes))
        # A threshold that was moved for a target already would be moved twice.
        if self.threshold and model.task.classes == 1 and not model.settings.recalibrated:
            model = model.with_settings(threshold=habits.threshold(strokes, model.settings.threshold))
        return model


class Auto(AutoFree):
    """The best method: `clutter` on the source, once for all targets, and then `auto-free`."""

    clutter_steps: int = Field(STEPS, ge=0)
    """Steps of `clutter`. Where the source's images are not at hand, the default is 0."""
    steps: int = Field(0, ge=0)
    """Steps of self-training beside the source's labels, before `auto-free`."""

    without_source = {"clutter_steps": 0}

    def uses_source(self) -> bool:
        return self.clutter_steps > 0 or self.steps > 0

    def trains_source(self) -> bool:
        return self.clutter_steps > 0

    def train_source(self, model: Model, context: Context) -> Model:
        if model.task.grey:  # the clutter is that of a photograph
            return model
        return Clutter(steps=self.clutter_steps).train_source(model, context)

    def adapt(self, model: Model, context: Context) -> Model:
        if self.steps:
            model = self_train(model, context, self.images, self.steps, rate=1e-3)
        return super().adapt(model, context)
