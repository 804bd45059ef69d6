"""The baseline for a target of which a few photographs are labelled."""

from pydantic import Field

from daseg.images.photo import Lazy
from daseg.inference.model import Model
from daseg.inference.predictor import Predictor
from daseg.methods.base import Method
from daseg.methods.context import Context
from daseg.training.augment import vary_camera
from daseg.training.source import Labelled, source_canvases, with_threshold


class Finetune(Method):
    """Fine-tune on the few labelled target photographs, and fix the threshold on them."""

    steps: int = Field(600, ge=1)
    """Steps of fine-tuning."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate."""
    images: int = Field(12, ge=1)
    """Target images that the model labels itself, at most. One patch of them in each step curbs overfitting."""

    needs_labels = True

    def adapt(self, model: Model, context: Context) -> Model:
        predictor, examples = Predictor(model), context.labelled
        # Each photograph is a set of its own, since each may call for another scale.
        sets = [
            Labelled(examples[place : place + 1], Lazy([]), predictor.size_for(example.photo), of_target=True)
            for place, example in enumerate(examples)
        ]
        labelled = context.patches(source_canvases(model, sets))
        rest = context.target_patches(model, self.images, pseudolabels=True)
        context.fit(
            model,
            lambda: vary_camera(labelled.draw(context.batch).join(rest.draw(1))),
            steps=self.steps,
            rate=self.rate,
        )
        return with_threshold(model, sets, "dice")
